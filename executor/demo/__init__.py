"""What `ccr demo` runs: a sample project, a chain and a script for the model."""
