"""`ccr runs cache`."""

import click

from executor.cli import options
from executor.escaping import one_line
from profiles.locations import ccr_home


@click.command()
@click.option("--clean", is_flag=True, help="Delete them. One that an unfinished run uses stays for now.")
@options.json_option
def cache(clean: bool, as_json: bool) -> None:
    """List the stored set-ups, the most recently used first."""
    from executor.cli.terminal.output import print_json
    from executor.run.record.state import now
    from executor.run.setup.store import SetupStore, size_limit
    from executor.wording import duration, size

    store, limit = SetupStore(ccr_home()), size_limit()
    before = sum(entry.facts.bytes for entry in store.entries())
    store.tidy(0 if clean else limit)
    entries = store.entries()
    if as_json:
        print_json(
            [
                {
                    "id": entry.folder.name,
                    "source": entry.facts.source,
                    "command": entry.facts.command,
                    "created": entry.facts.created.isoformat(),
                    "bytes": entry.facts.bytes,
                    "hosts": [f"{each.host}:{each.port}" for each in entry.facts.network.hosts],
                    "runs": sorted(store.users(entry.folder)),
                }
                for entry in entries
            ]
        )
        return
    for entry in entries:
        age = duration((now() - entry.facts.created).total_seconds())
        users = ", ".join(store.users(entry.folder))
        line = f"{entry.folder.name[:8]}  {age:>7}  {size(entry.facts.bytes):>7}  {entry.facts.source}"
        click.echo(one_line(line + (f"  (used by {users})" if users else "")))
    total = sum(entry.facts.bytes for entry in entries)
    freed = f"Deleted {size(before - total)}. " if clean else ""
    click.echo(one_line(f"{freed}{store.folder} holds {size(total)}, of at most {size(limit)}."))
