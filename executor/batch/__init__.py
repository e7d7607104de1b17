"""One chain on many repositories, on this machine or on a Dask cluster."""
