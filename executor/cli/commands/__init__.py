"""One module for each command. `executor.cli.command_names` lists them."""
