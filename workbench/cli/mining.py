"""Commands that mine the pools, and guard a promotion."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ledger.errors import SeamsError
from workbench.cli.auditing import checkpoint_option
from workbench.cli.common import Console, command, table
from workbench.cli.rollouts import cluster_options

if TYPE_CHECKING:
    import pandas as pd

no_guard_option = click.option("--no-guard", is_flag=True, help="Do not check a large tranche for a mix.")


@command("mine", example="seams mine legal_refusal stock_refusal --pool rollouts --count 20")
@click.argument("seam", nargs=-1, metavar="[SOURCE TARGET]")
@click.option("--case", type=int, metavar="N", help="Anchors for this case. Default: the newest open one.")
@click.option("--unsure", is_flag=True, help="Instead, rows that the model is unsure of.")
@click.option(
    "--disputed", is_flag=True, help="Instead, rows on which the classifier and the rules disagree."
)
@click.option("--text", help="Instead, rows that hold these words.")
@click.option("--regex", help="Instead, rows that match this regular expression.")
@click.option("--like", metavar="ID", help="Instead, the rows most like this one.")
@click.option("--pool", "pools", multiple=True, metavar="NAME", help="Default: all.")
@click.option("--head", metavar="H", help="For a seam, --unsure or --like.")
@checkpoint_option
@click.option("--count", "--top", type=click.IntRange(1), default=30, show_default=True)
@click.option("--reads", type=click.IntRange(0), help="Rows of a large pool to score. Default: 4%, or 2,000.")
@click.option("--accept", is_flag=True, help="Promote the rows unread, with the suggested labels.")
def mine(
    console: Console,
    seam: tuple[str, ...],
    case: int | None,
    unsure: bool,
    disputed: bool,
    text: str | None,
    regex: str | None,
    like: str | None,
    head: str | None,
    reads: int | None,
    accept: bool,
    **options: Any,
) -> None:
    """Find a seam's anchors in the pools, or other candidates worth a review."""
    from ledger.cases import get_case
    from pipelines.mining import finding
    from pipelines.mining.anchors import mine_anchors
    from pipelines.mining.suggesting import accept_rows

    workspace, progress = console.workspace, console.progress
    searches = [unsure, disputed, text is not None, regex is not None, like is not None]
    if len(seam) not in (0, 2) or sum([*searches, bool(seam), case is not None]) > 1:
        raise SeamsError("Give one of: SOURCE TARGET, --case, --unsure, --disputed, --text, --regex, --like.")
    about, reason = dict[str, Any](), "Mined"
    if unsure:
        queue = finding.find_unsure(workspace, head=head, reads=reads, progress=progress, **options)
    elif disputed:
        queue = finding.find_disputed(workspace, reads=reads, progress=progress, **options)
    elif like is not None:
        queue = finding.find_similar(workspace, like, head=head, progress=progress, **options)
    elif any(searches):
        queue = finding.find_text(workspace, text or regex or "", regex=regex is not None, **options)
    else:
        if not seam:
            found = get_case(workspace, case)
            seam, head, options["misses"] = (found.source, found.target), found.head, found.misses
        anchors = mine_anchors(
            workspace, seam[0], seam[1], head=head, reads=reads, progress=progress, **options
        )
        queue, reason = anchors.queue, f"Anchors for {anchors.seam}"
        about = {name: value for name, value in vars(anchors).items() if name != "queue"}
    lines = [about.get("summary", f"Found {len(queue):,}."), *[_queue_text(queue)] * bool(len(queue))]
    if accept and len(queue):
        labels = dict(zip(queue["id"], queue["suggested"], strict=True))
        made = accept_rows(workspace, labels, anchor=not any(searches), reason=reason, origin="model")
        about |= vars(made)
        lines.append(f"Promoted them in tranche {made.tranche}. `seams revert {made.tranche}` takes it back.")
    console.show({"rows": queue} | about, "\n".join(lines))


@command("score", example="seams score starter-unreviewed")
@click.argument("pool", required=False)
@checkpoint_option
@cluster_options
@click.option("--pack", metavar="DIR", type=Path, help="Instead, pack the work for another machine.")
@click.option("--unpack", metavar="DIR", type=Path, help="Instead, take in that machine's result.")
def score(
    console: Console,
    pool: str | None,
    checkpoint: str | None,
    pack: Path | None,
    unpack: Path | None,
    **where: Any,
) -> None:
    """Score a pool's candidates, so that mining it is quick."""
    from pipelines.mining.readings import score_pool
    from pipelines.remote import packing, unpacking

    done: Any
    if sum(map(bool, (pack, unpack, where["cluster"]))) > 1:
        raise SeamsError("Give at most one of --cluster, --pack and --unpack.")
    if unpack:
        done = unpacking.unpack(console.workspace, unpack, progress=console.progress)
    elif pool is None:
        raise SeamsError("Name the pool to score. `seams pools` lists them.")
    elif pack:
        done = packing.pack_scoring(console.workspace, pool, pack, checkpoint=checkpoint)
    else:
        done = score_pool(console.workspace, pool, checkpoint=checkpoint, progress=console.progress, **where)
    console.show(done, done.summary)


@command("guard", example="seams guard --pool legal-tails --split --mend")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--pool", metavar="NAME", help="Check a pool.")
@click.option("--tranche", type=int, help="Check a tranche.")
@checkpoint_option
@click.option(
    "--split", is_flag=True, help="Promote each part that is not suspect, and hold back the others."
)
@click.option("--keep", multiple=True, metavar="PART", help="Split, and promote these parts instead.")
@click.option("--mend", is_flag=True, help="Split, and give a rule's part the label that it lacks.")
def guard(
    console: Console, ids: tuple[str, ...], split: bool, keep: tuple[str, ...], mend: bool, **which: Any
) -> None:
    """Say whether rows are a mix, and split them. Exits 1 if they are mixed and left so."""
    from pipelines.mining.guard import guard, split_tranche

    given = [row for word in ids for row in (sys.stdin.read().split() if word == "-" else [word])]
    checked = guard(console.workspace, given if ids else None, progress=console.progress, **which)
    parts = [{"part": x.name, "rows": len(x.ids), "suspect": "yes" * x.suspect} for x in checked.parts]
    lines = [*(checked.warnings or [f"No mix was found in {checked.rows:,} rows."]), ""]
    lines.append(table(parts, ["part", "rows", "suspect"], 80))
    if split or keep or mend:
        made = split_tranche(console.workspace, checked, keep=keep or None, mend=mend)
        lines += ["", *(f"Tranche {each.tranche}, {name}." for name, each in made.items())]
        console.show(vars(checked) | {"tranches": made}, "\n".join(lines))
        return
    lines += ["\n`--split` promotes the parts one by one, and holds back the suspect ones."] * checked.mixed
    console.show(checked, "\n".join(lines))
    sys.exit(1 if checked.mixed else 0)


def warn_if_mixed(
    console: Console, rows: int, *, ids: Sequence[str] | None = None, tranche: int | None = None
) -> bool:
    """Print the guard's warnings about a promotion of so many rows, and say whether there were any."""
    from pipelines.mining.guard_rules import guard_settings

    try:
        if rows < guard_settings(console.workspace).large:
            return False
        from pipelines.mining.guard import quick_guard  # Slow to import, so a small promotion skips it.

        warnings = quick_guard(console.workspace, ids, tranche=tranche, progress=console.progress)
    except SeamsError as error:  # The promotion does not depend on it, and reports its own errors.
        console.note(f"The guard did not run: {error}")
        return False
    for warning in warnings:
        console.note(f"Warning: {warning}")
    if warnings:
        named = "ID..." if tranche is None else f"--tranche {tranche}"
        console.note(f"A mixed tranche can widen a seam. `seams guard {named} --split` splits it.")
    return bool(warnings)


def _queue_text(queue: "pd.DataFrame") -> str:
    lines = [
        row | {"id": row["id"][:12], "suggested": [x for labels in row["suggested"].values() for x in labels]}
        for row in queue.to_dict("records")
    ]
    return table(lines, ["id", "why", "suggested", "prompt", "response"], width=44)
