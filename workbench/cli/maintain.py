"""Commands that create a workspace and look after it."""

import click

from workbench.cli.common import Console, command


@command("init", example="seams init --starter")
@click.option("--starter", is_flag=True, help="Also import and promote the starter corpus.")
@click.option("--schema", metavar="FILE", help="A label schema: a YAML file, or the name of a shipped one.")
def init(console: Console, starter: bool, schema: str | None) -> None:
    """Create a workspace. One that is already there is left as it is."""
    from ledger.curation import count_rows
    from ledger.workspace import init_workspace

    workspace = init_workspace(console.path, schema=schema)
    if starter:
        from ledger.starter import import_starter

        import_starter(workspace)
    rows = count_rows(workspace)
    result = {"workspace": workspace.root, "schema": workspace.schema.name, "rows": rows}
    step = "`seams build` comes next." if rows else "`seams import FILE` adds some."
    console.show(result, f"The workspace at {workspace.root} has {rows:,} rows. {step}")
