"""Commands that decide on rows, and take decisions back."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from ledger.errors import SeamsError
from workbench.cli.common import Console, command, given_ids
from workbench.cli.mining import no_guard_option, warn_if_mixed
from workbench.parts.text import counted

ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)
reason_option = click.option("--reason", default="", help="Why; kept with the events.")
seen_option = click.option(
    "--seen", multiple=True, metavar="ID=VERSION", help="Refuse the edit if the row has changed since."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the effect and change nothing.")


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

    ids = given_ids(ids)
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
        return _preview(console, given_ids(ids), "remove")
    _saved(console, curation.remove(console.workspace, given_ids(ids), reason=reason, seen=_seen(seen)))


@command("edge", example="seams edge 3fa9c1 --reason 'could be read either way'")
@ids_argument
@reason_option
@seen_option
@dry_run_option
def edge(console: Console, ids: Sequence[str], reason: str, seen: Sequence[str], dry_run: bool) -> None:
    """Send rows to the edge split."""
    from ledger import curation

    if dry_run:
        return _preview(console, given_ids(ids), "edge")
    _saved(console, curation.send_to_edge(console.workspace, given_ids(ids), reason=reason, seen=_seen(seen)))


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
        return _preview(console, given_ids(ids), set=heads, add=add, drop=drop, clear=clear)
    made = curation.relabel(
        console.workspace,
        given_ids(ids),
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
