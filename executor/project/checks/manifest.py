"""What a manifest or lock file says, sorted by what a change to it could do."""

from dataclasses import dataclass, field

from executor.project.documents import Table

INSTALL_SCRIPT = "An install script changed."
BUILD = "The build backend or a build hook changed."
PLUGIN = "An entry point that plugs into the test runner changed."
SETTINGS = "The package manager's configuration changed."
OVERRIDE = "An override or a patch of a dependency changed."


@dataclass
class Manifest:
    """One version of a manifest or lock file, in a form that can be compared with another.

    Dependencies from the index and harmless metadata are left out, so a change to them does not show.
    """

    install: dict[str, list[object]] = field(default_factory=dict)
    """What decides the code that set-up runs, under the reason to give if it changes."""
    sources: set[str] = field(default_factory=set)
    """The dependencies that come from a path, a repository or a URL, or that are aliases."""
    members: set[str] = field(default_factory=set)
    """The names of packages that it expects to find in this repository."""
    hosts: set[tuple[str, str]] = field(default_factory=set)
    """Where a lock file's packages come from: a role such as "index", and a host that has it."""
    pinned: Table = field(default_factory=dict)
    """Facts about one release of a package. They may come and go, but cannot honestly change."""
    rest: object = field(default_factory=dict)
    """Everything else, which may decide how tests run."""

    def take(self, reason: str, holder: Table, *keys: str) -> None:
        """Move these keys of a table into `install`."""
        for key in keys:
            if key in holder:
                self.install.setdefault(reason, []).append((key, holder.pop(key)))


def drop(holder: Table, *keys: str) -> None:
    for key in keys:
        holder.pop(key, None)


def without_empty_tables(holder: Table) -> Table:
    """Remove the tables that held nothing but what was taken out of them."""
    items = ((k, without_empty_tables(v) if isinstance(v, dict) else v) for k, v in holder.items())
    return {key: value for key, value in items if value != {}}
