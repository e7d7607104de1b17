"""The names of ccr's commands. Any other first word is the name of a profile."""

# Each command's module in executor.cli.commands, and its summary. Help and Tab import none of the modules.
COMMANDS = {
    "run": ("run", "Carry out a task in this repository, with no chain file."),
    "chain": ("chain", "Run a chain of segments, or write a chain file."),
    "runs": ("runs.group", "List, inspect, resume, merge or discard runs."),
    "batch": ("batch", "Run one chain on many repositories."),
    "demo": ("demo", "Watch a chain run, with no key and no model."),
    "guard": ("guard", "Ask the guard what it makes of a command."),
    "devcontainer": ("devcontainer", "Write a dev container that holds the guard."),
    "doctor": ("doctor", "Check this machine and the profiles' providers."),
    "profile": ("profile", "Add a profile."),
    "ls": ("ls", "List the profiles."),
    "show": ("show", "Show a profile, with its keys masked."),
    "edit": ("edit", "Open a profile in your editor."),
    "alias": ("alias", "List the aliases, or set one."),
    "unalias": ("unalias", "Remove an alias."),
    "default": ("default", "Show or set the default profile."),
    "completion": ("completion", "Print or install Tab completion."),
    "version": ("version", "Show ccr's version."),
}
RESERVED = {
    "init": "Write a chain file with `ccr chain init`.",
    "help": "See `ccr --help`.",
    "config": "Add a profile with `ccr profile add NAME`, or change one with `ccr edit NAME`.",
}


def is_command(word: str) -> bool:
    """Whether `ccr WORD` can never mean a profile."""
    return word in COMMANDS or word in RESERVED
