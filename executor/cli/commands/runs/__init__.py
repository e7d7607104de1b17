"""`ccr runs`, with one module for each subcommand."""
