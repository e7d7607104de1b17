"""`ccr chain schema`."""

import json

import click


@click.command()
def schema() -> None:
    """Print the chain file's JSON Schema, for editors."""
    from executor.chain.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
