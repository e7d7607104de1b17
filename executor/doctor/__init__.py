"""The checks of `ccr doctor`."""
