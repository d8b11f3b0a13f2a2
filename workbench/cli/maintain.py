"""Commands that create a workspace and look after it."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from workbench.cli.common import Console, command, epilog, table, to_json
from workbench.cli.curate import reason_option
from workbench.cli.settings import define
from workbench.parts.text import counted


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


@click.group("labels", epilog=epilog("seams labels list"))
def labels() -> None:
    """List, add, define, rename and merge labels."""


labels.add_command(define)


@command("list", example="seams labels list", group=labels)
def list_labels(console: Console) -> None:
    """List the labels, with their counts on promoted rows."""
    from ledger import maintenance

    found = maintenance.list_labels(console.workspace)
    console.show({"labels": found}, table(found.to_dict("records"), list(found.columns)))


@command("add", example="seams labels add family medical_refusal --side refusal", group=labels)
@click.argument("head")
@click.argument("name")
@click.option("--side", help="The label of the parent head that it belongs to.")
@click.option("--definition", default="", help="One line that says when it applies.")
@click.option("--concept", "concepts", multiple=True, help="A word that the lens should look for.")
@reason_option
def add_label(console: Console, head: str, name: str, **about: Any) -> None:
    """Add a label to a head."""
    from ledger import maintenance

    console.show(maintenance.add_label(console.workspace, head, name, **about), f"Added {head}/{name}.")


@command("rename", example="seams labels rename stock_refusal formula_refusal", group=labels)
@click.argument("label")
@click.argument("name")
@reason_option
def rename_label(console: Console, label: str, name: str, reason: str) -> None:
    """Rename a label everywhere. Old builds and checkpoints keep working."""
    from ledger import maintenance

    made = maintenance.rename_label(console.workspace, label, name, reason=reason)
    console.show(made, f"Renamed {label} to {name}.")


@command("merge", example="seams labels merge legal_refusal ethical_refusal", group=labels)
@click.argument("label")
@click.argument("into")
@reason_option
def merge_labels(console: Console, label: str, into: str, reason: str) -> None:
    """Fold LABEL into another of its head. It cannot be reverted, so `seams backup` first."""
    from ledger import maintenance

    made = maintenance.merge_labels(console.workspace, label, into, reason=reason)
    console.show(made, f"Merged {label} into {into}.")


@click.group("events", epilog=epilog("seams events export ledger.jsonl"))
def events() -> None:
    """Export the events as JSONL, or merge someone else's."""


@command("export", example="seams events export ledger.jsonl", group=events)
@click.argument("file", type=click.Path(path_type=Path))
def export_events(console: Console, file: Path) -> None:
    """Write every event, with the rows' texts, to a file that suits git."""
    from ledger import maintenance

    done = maintenance.export_events(console.workspace, file, progress=console.progress)
    console.show(
        done, f"Wrote {counted(done.events, 'event')} in {counted(done.tranches, 'tranche')} to {file}."
    )


@command("import", example="seams events import colleague.jsonl --prefer theirs", group=events)
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--prefer", type=click.Choice(["ours", "theirs"]), help="Whose decision stands in a conflict.")
@click.option("--dry-run", is_flag=True, help="Show what would happen and change nothing.")
def import_events(console: Console, file: Path, prefer: Any, dry_run: bool) -> None:
    """Merge the tranches that this ledger lacks. Exits 1 if conflicts keep it from merging."""
    from ledger import maintenance

    done = maintenance.import_events(
        console.workspace, file, prefer=prefer, dry_run=dry_run, progress=console.progress
    )
    what = f"{counted(done.tranches, 'tranche')} and {counted(done.rows, 'new row')}"
    lines = [f"Merged {what}." if done.merged else f"Nothing was changed. The file would add {what}."]
    if done.conflicts:
        conflicts = [vars(each) | {"id": each.id[:12]} for each in done.conflicts]
        lines.insert(0, table(conflicts, ["id", "about", "ours", "theirs"]))
        lines.append(f"In conflicts, {prefer} stand." if prefer else "Choose with --prefer ours or theirs.")
    console.show(done, "\n".join(lines))
    if done.conflicts and not prefer:
        sys.exit(1)


@command("sql", example='seams sql "SELECT status, count(*) FROM row_state GROUP BY status"')
@click.argument("query", required=False)
@click.option("--timeout", type=click.FloatRange(0, 1e6, min_open=True), default=60, help="In seconds.")
def sql(console: Console, query: str | None, timeout: float) -> None:
    """Run one read-only query; `-` reads it from stdin. Without one, list the views."""
    from ledger.maintenance import list_views, run_sql

    if query is None:
        found = list_views(console.workspace)
    else:
        found = run_sql(console.workspace, sys.stdin.read() if query == "-" else query, timeout=timeout)
    lines = json.loads(to_json(found))
    columns = list(found.columns)
    console.show({"columns": columns, "rows": lines}, table(lines, columns, width=70 if query else 140))


@command("check", example="seams check")
@click.option("--repair", is_flag=True, help="Derive the rows' state again from the events.")
@click.option("--every-build", is_flag=True, help="Make every build again, not only the newest few.")
def check(console: Console, repair: bool, every_build: bool) -> None:
    """Verify the rows, the events, the derived state and the builds. Exits 1 on a problem."""
    from ledger.maintenance import Damaged, check_workspace
    from ledger.workspace import Workspace, locate

    try:
        workspace = console.workspace
    except Damaged:
        workspace = Workspace(locate(console.path))  # To be reported as a failed check.
    found = check_workspace(workspace, repair=repair, every_build=every_build, progress=console.progress)
    lines = list(found.problems) or [
        f"Sound: {counted(found.rows, 'row')}, {counted(found.events, 'event')}."
    ]
    if found.conflicts:
        lines.append(f"Labels are at odds on {counted(found.conflicts, 'row')}; see `seams conflicts`.")
    console.show(found, "\n".join(lines))
    if not found.ok:
        sys.exit(1)


@command("backup", example="seams backup ~/backups/refusals-monday")
@click.argument("folder", type=click.Path(path_type=Path), required=False)
@click.option("--checkpoints/--no-checkpoints", default=True, help="Whether to copy model weights too.")
def backup(console: Console, folder: Path | None, checkpoints: bool) -> None:
    """Make a consistent copy of the workspace. To go back to it, open it with -w."""
    from ledger import maintenance

    path = maintenance.backup(console.workspace, folder, checkpoints=checkpoints, progress=console.progress)
    console.show({"path": path}, f"Copied the workspace to {path}.")
