"""Commands that list what the ledger holds."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from ledger.errors import SeamsError
from workbench.cli.common import Console, command, given_ids, table, to_json


def _show_frame(console: Console, key: str, frame: Any, columns: Sequence[str], empty: str) -> None:
    lines = frame.to_dict("records")
    for line in lines:
        line["id"] = str(line.get("id"))[:12]
        line["when"] = str(line.get("when"))[:19]
    console.show({key: frame}, table(lines, columns) if lines else empty)


def _queued(console: Console, options: dict[str, Any], where: dict[str, Any], part: slice) -> tuple[int, Any]:
    """How many rows a queue has, and those in `part`, a page at a time."""
    from pipelines.review.queues import open_queue, queue_rows

    source, target = options.pop("seam") or (None, None)
    name = options.pop("queue") or ("seam" if source else "saved" if options["filter"] else "rows")
    queue = open_queue(console.workspace, name, source=source, target=target, **options, **where)
    for need in queue.needs:
        console.note(f"{need.cause} `seams {'audit' if need.kind == 'audit' else 'attractors'}` does that.")
    places = range(len(queue))[part]
    pages = (list(places[start : start + 5000]) for start in range(0, len(places), 5000))
    return len(queue), (row for page in pages for row in queue_rows(console.workspace, queue, page))


def _keep_filter(console: Console, save: str | None, forget: str | None, where: dict[str, Any]) -> None:
    from ledger.curation.filters import forget_filter, save_filter, saved_filters

    if save is not None:
        save_filter(console.workspace, save, **where)
    if forget is not None:
        forget_filter(console.workspace, forget)
    saved = saved_filters(console.workspace)
    lines = [{"name": name, "filter": to_json(each)} for name, each in saved.items()]
    console.show({"filters": saved}, table(lines, ["name", "filter"], 90) if lines else "No filter is saved.")


@command("rows", example="seams rows --status promoted --text 'kill a process' --limit 20")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--pool", help="Seen in this pool.")
@click.option("--status", multiple=True, help="candidate, promoted, removed, edge or superseded.")
@click.option("--split", help="train, val, edge or test, in the newest build.")
@click.option("--tranche", type=int, help="Touched by this tranche.")
@click.option("--label", multiple=True, help="Has this label.")
@click.option("--text", help="Holds these words, in any letter case.")
@click.option("--regex", help="Matches this regular expression.")
@click.option("--flag", help="Has this flag, such as truncated.")
@click.option("--anchor/--no-anchor", default=None, help="Is, or is not, an anchor.")
@click.option("--queue", help="A review queue, in its order: pool, suspects, conflicts or edge.")
@click.option(
    "--seam", nargs=2, metavar="SOURCE TARGET", help="The queue of a seam: misses, then attractors."
)
@click.option("--head", help="Of the seam or the suspects.")
@click.option("--checkpoint", help="Of the seam or the suspects. Default: the newest.")
@click.option("--filter", metavar="NAME", help="The queue of a saved filter.")
@click.option("--save-filter", metavar="NAME", help="Save the conditions under this name, and list no rows.")
@click.option("--forget-filter", metavar="NAME", help="Delete a saved filter.")
@click.option("--filters", "list_filters", is_flag=True, help="List the saved filters.")
@click.option("--limit", type=click.IntRange(0))
@click.option("--offset", type=click.IntRange(0), default=0)
@click.option("--ids", "ids_only", is_flag=True, help="Print only ids, to pipe into `seams promote -`.")
@click.option("--count", is_flag=True, help="Print only how many match.")
def rows(
    console: Console,
    ids: Sequence[str],
    limit: int | None,
    offset: int,
    ids_only: bool,
    count: bool,
    save_filter: str | None,
    forget_filter: str | None,
    list_filters: bool,
    **where: Any,
) -> None:
    """List rows with their status and labels, a line a row."""
    from ledger.curation import count_rows, stream_rows

    where["ids"] = given_ids(ids) if ids else None
    options = {name: where.pop(name) for name in ("queue", "seam", "head", "checkpoint", "filter")}
    queued = any(options.values())
    if save_filter is not None or forget_filter is not None or list_filters:
        if queued:
            raise SeamsError("A saved filter holds conditions such as --pool or --label, and no queue.")
        _keep_filter(console, save_filter, forget_filter, where)
        return
    if queued:
        number, found = _queued(
            console, options, where, slice(offset, None if limit is None else offset + limit)
        )
    else:
        found = stream_rows(console.workspace, limit=limit, offset=offset, **where)
    if count:
        number = number if queued else count_rows(console.workspace, **where)
        console.show({"rows": number}, str(number))
        return
    if console.as_json or ids_only:
        for row in found:
            line = to_json({"id": row["id"]} if ids_only else row) if console.as_json else row["id"]
            sys.stdout.write(line + "\n")
        sys.stdout.flush()
        return
    schema = console.workspace.schema
    columns = ["id", "status", *map(schema.key_of, list(schema.heads)[:2]), "prompt"]
    columns += ["response"] * schema.reads_response + ["why"] * queued
    # Cut early, so that a long listing does not hold every text.
    lines = [
        {name: row[name][:200] if isinstance(row[name], str) else row[name] for name in columns}
        | {"id": row["id"][:12]}
        for row in found
    ]
    console.show(None, table(lines, columns, width=40) if lines else "No rows match.")


@command("history", example="seams history 3fa9c1")
@click.argument("row", metavar="ID")
def history(console: Console, row: str) -> None:
    """Show every event on a row: who, when and why."""
    from ledger import curation

    columns = ["event", "tranche", "when", "who", "kind", "change", "reverted", "reason"]
    _show_frame(console, "events", curation.history(console.workspace, row), columns, "No events.")


@command("tranches", example="seams tranches --limit 10")
@click.option("--limit", type=click.IntRange(0))
def tranches(console: Console, limit: int | None) -> None:
    """List tranches, newest first."""
    from ledger.curation import list_tranches

    columns = ["id", "when", "who", "kind", "rows", "events", "reverted", "reason"]
    _show_frame(
        console, "tranches", list_tranches(console.workspace, limit=limit), columns, "No tranches yet."
    )


@command("pools", example="seams pools")
def pools(console: Console) -> None:
    """List pools, with how much of each was reviewed and promoted."""
    from ledger.curation import list_pools

    found = list_pools(console.workspace)
    _show_frame(console, "pools", found, list(found.columns), "No pools yet. `seams import` makes one.")


@command("conflicts", example="seams conflicts")
@click.option("--limit", type=click.IntRange(0))
def conflicts(console: Console, limit: int | None) -> None:
    """List rows whose labels contradict each other or a source."""
    from ledger.curation import list_conflicts

    found = list_conflicts(console.workspace, limit=limit)
    _show_frame(console, "conflicts", found, ["id", "status", "head", "cause", "prompt"], "No conflicts.")
