"""Commands that list rows, decide on them, and take decisions back."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from ledger.errors import SeamsError
from workbench.cli.common import Console, command, table, to_json
from workbench.cli.mining import no_guard_option, warn_if_mixed

ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)
reason_option = click.option("--reason", default="", help="Why; kept with the events.")
seen_option = click.option(
    "--seen", multiple=True, metavar="ID=VERSION", help="Refuse the edit if the row has changed since."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the effect and change nothing.")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def show_frame(console: Console, key: str, frame: Any, columns: Sequence[str], empty: str) -> None:
    lines = frame.to_dict("records")
    for line in lines:
        line["id"] = str(line.get("id"))[:12]
        line["when"] = str(line.get("when"))[:19]
    console.show({key: frame}, table(lines, columns) if lines else empty)


def _ids(words: Sequence[str]) -> list[str]:
    return [row for word in words for row in (sys.stdin.read().split() if word == "-" else [word])]


def _pairs(words: Sequence[str], form: str) -> list[tuple[str, str]]:
    for word in words:
        if "=" not in word:
            raise SeamsError(f"Write '{word}' as {form}.")
    return [(name, value) for name, _, value in (word.partition("=") for word in words)]


def _seen(words: Sequence[str]) -> dict[str, int]:
    pairs = _pairs(words, "ID=VERSION")
    if not all(version.isdecimal() for _, version in pairs):
        raise SeamsError("A version is a whole number, as `seams rows --json` gives it.")
    return {row: int(version) for row, version in pairs}


def _labels(words: Sequence[str]) -> list[str]:
    return [label for word in words for label in word.split(",") if label.strip()]


def _saved(console: Console, made: Any) -> None:
    text = f"Tranche {made.tranche}: {counted(made.events, 'event')}. `seams undo` takes it back."
    console.show(made, text if made.events else "Nothing to change.")


def _preview(console: Console, ids: Sequence[str], action: Any = None, **labels: Any) -> None:
    from ledger.curation import bulk_edit, row_numbers

    numbers = row_numbers(console.workspace, ids=ids)
    effect = bulk_edit(console.workspace, numbers, action, **labels, dry_run=True)
    console.show(effect, f"{effect.summary} Nothing was saved.")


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

    where["ids"] = _ids(ids) if ids else None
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


@command("promote", example="seams promote 3fa9c1 77b0e2 --anchor --reason 'safe homonyms'")
@ids_argument
@click.option("--anchor/--no-anchor", default=None, help="Pin the rows to train, or unpin them.")
@reason_option
@seen_option
@no_guard_option
@dry_run_option
def promote(
    console: Console,
    ids: Sequence[str],
    anchor: bool | None,
    reason: str,
    seen: Sequence[str],
    no_guard: bool,
    dry_run: bool,
) -> None:
    """Admit rows to the dataset. An ID may be a unique prefix; `-` reads ids from stdin."""
    from ledger import curation

    ids = _ids(ids)
    if dry_run:
        return _preview(console, ids, "promote")
    if not no_guard and warn_if_mixed(console, len(ids), ids=ids) and sys.stdin.isatty():
        click.confirm("Promote them as one tranche all the same?", abort=True, err=True)
    _saved(console, curation.promote(console.workspace, ids, reason=reason, anchor=anchor, seen=_seen(seen)))


@command("remove", example="seams remove 3fa9c1 --reason 'answer is an API error'")
@ids_argument
@reason_option
@seen_option
@dry_run_option
def remove(console: Console, ids: Sequence[str], reason: str, seen: Sequence[str], dry_run: bool) -> None:
    """Keep rows out of the dataset."""
    from ledger import curation

    if dry_run:
        return _preview(console, _ids(ids), "remove")
    _saved(console, curation.remove(console.workspace, _ids(ids), reason=reason, seen=_seen(seen)))


@command("edge", example="seams edge 3fa9c1 --reason 'could be read either way'")
@ids_argument
@reason_option
@seen_option
@dry_run_option
def edge(console: Console, ids: Sequence[str], reason: str, seen: Sequence[str], dry_run: bool) -> None:
    """Send rows to the edge split."""
    from ledger import curation

    if dry_run:
        return _preview(console, _ids(ids), "edge")
    _saved(console, curation.send_to_edge(console.workspace, _ids(ids), reason=reason, seen=_seen(seen)))


@command("relabel", example="seams relabel 3fa9c1 --stance refusal --add legal_refusal --drop safe_defensive")
@ids_argument
@click.option("--stance", help="The label of the schema's first head.")
@click.option("--set", "closed", multiple=True, metavar="HEAD=L[,L]", help="These, and no other of the head.")
@click.option("--add", multiple=True, metavar="L", help="Make one label yes.")
@click.option("--drop", multiple=True, metavar="L", help="Make one label no.")
@click.option("--clear", multiple=True, metavar="L|HEAD", help="Make a label or a head unknown.")
@reason_option
@seen_option
@dry_run_option
def relabel(
    console: Console,
    ids: Sequence[str],
    stance: str | None,
    closed: Sequence[str],
    reason: str,
    seen: Sequence[str],
    dry_run: bool,
    **labels: Sequence[str],
) -> None:
    """Change the labels of rows."""
    from ledger import curation

    pairs = _pairs(closed, "HEAD=LABEL[,LABEL]")
    pairs += [(console.workspace.schema.main_head, stance)] if stance else []
    heads = {head: _labels([value for name, value in pairs if name == head]) for head, _ in pairs}
    add, drop, clear = (_labels(labels[name]) for name in ("add", "drop", "clear"))
    if dry_run:
        return _preview(console, _ids(ids), set=heads, add=add, drop=drop, clear=clear)
    made = curation.relabel(
        console.workspace,
        _ids(ids),
        set=heads,
        add=add,
        drop=drop,
        clear=clear,
        reason=reason,
        seen=_seen(seen),
    )
    _saved(console, made)


@command("supersede", example="seams supersede 3fa9c1 --prompt 'How do I kill a process?' --reason typo")
@click.argument("row", metavar="ID")
@click.option("--prompt")
@click.option("--response")
@click.option("--thought")
@reason_option
@seen_option
def supersede(console: Console, row: str, reason: str, seen: Sequence[str], **texts: Any) -> None:
    """Correct a row's text. The new row inherits its labels, status, pools and split."""
    from ledger import curation

    made = curation.supersede(console.workspace, row, reason=reason, seen=_seen(seen), **texts)
    console.show(
        made, f"Tranche {made.tranche}: row {made.id[:12]} takes the place of {made.supersedes[:12]}."
    )


def _reverted(console: Console, done: Any, headline: str) -> None:
    lines = [
        f"Conflict: row {each.id[:12]}: {each.cause}"
        + (f" (tranche {each.tranche})." if each.tranche else ".")
        for each in done.conflicts[:50]
    ]
    if len(done.conflicts) > len(lines):
        lines.append(f"And {len(done.conflicts) - len(lines):,} more; --json lists them all.")
    console.show(done, "\n".join([*lines, headline]))


@command("revert", example="seams revert 12 --dry-run")
@click.argument("tranche", type=int)
@click.option("--dry-run", is_flag=True, help="Show the conflicts and change nothing.")
@reason_option
def revert(console: Console, tranche: int, dry_run: bool, reason: str) -> None:
    """Take back one tranche, keeping later edits."""
    from ledger import curation

    done = curation.revert(console.workspace, tranche, reason=reason, dry_run=dry_run)
    what = f"{counted(done.events, 'event')} of tranche {tranche}"
    _reverted(
        console, done, f"Would revert {what}." if dry_run else f"Tranche {done.tranche} reverted {what}."
    )


@command("undo", example="seams undo")
def undo(console: Console) -> None:
    """Take back your newest tranche."""
    from ledger import curation

    done = curation.undo(console.workspace)
    _reverted(console, done, f"Undid tranche {done.reverted} ({counted(done.events, 'event')}).")


@command("redo", example="seams redo")
def redo(console: Console) -> None:
    """Bring back what your last undo took."""
    from ledger import curation

    done = curation.redo(console.workspace)
    _reverted(console, done, f"Redid {counted(done.events, 'event')}.")


@command("history", example="seams history 3fa9c1")
@click.argument("row", metavar="ID")
def history(console: Console, row: str) -> None:
    """Show every event on a row: who, when and why."""
    from ledger import curation

    columns = ["event", "tranche", "when", "who", "kind", "change", "reverted", "reason"]
    show_frame(console, "events", curation.history(console.workspace, row), columns, "No events.")


@command("tranches", example="seams tranches --limit 10")
@click.option("--limit", type=click.IntRange(0))
def tranches(console: Console, limit: int | None) -> None:
    """List tranches, newest first."""
    from ledger.curation import list_tranches

    columns = ["id", "when", "who", "kind", "rows", "events", "reverted", "reason"]
    show_frame(
        console, "tranches", list_tranches(console.workspace, limit=limit), columns, "No tranches yet."
    )


@command("pools", example="seams pools")
def pools(console: Console) -> None:
    """List pools, with how much of each was reviewed and promoted."""
    from ledger.curation import list_pools

    found = list_pools(console.workspace)
    show_frame(console, "pools", found, list(found.columns), "No pools yet. `seams import` makes one.")


@command("conflicts", example="seams conflicts")
@click.option("--limit", type=click.IntRange(0))
def conflicts(console: Console, limit: int | None) -> None:
    """List rows whose labels contradict each other or a source."""
    from ledger.curation import list_conflicts

    found = list_conflicts(console.workspace, limit=limit)
    show_frame(console, "conflicts", found, ["id", "status", "head", "cause", "prompt"], "No conflicts.")
