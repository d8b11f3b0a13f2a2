"""`seams case`: working on one seam, from its frozen audit to its verdict."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.cli.auditing import checkpoint_option
from workbench.cli.common import Console, command, epilog, table

if TYPE_CHECKING:
    from ledger.cases import Case

_case_argument = click.argument("number", type=int, required=False, metavar="[CASE]")


@click.group("case", epilog=epilog("seams case open legal_refusal stock_refusal", "seams case reaudit"))
def case() -> None:
    """Open, re-audit, export and close cases. CASE is by default the newest open one."""


@command("open", example="seams case open legal_refusal stock_refusal", group=case)
@click.argument("source")
@click.argument("target")
@click.option("--head", metavar="H", help="Where the labels do not tell.")
@checkpoint_option
@click.option("--raw", is_flag=True, help="Audit the head's own output, without blend or decoder.")
def open_(console: Console, source: str, target: str, raw: bool, **options: Any) -> None:
    """Freeze a seam's audit. One end may be `none`."""
    from pipelines.cases.cases import open_case

    opened = open_case(
        console.workspace, source, target, decoded=not raw, progress=console.progress, **options
    )
    console.show(opened, _headline(opened))


@command("list", example="seams case list --status open", group=case)
@click.option("--status", type=click.Choice(["open", "closed", "dropped"]))
def list_(console: Console, status: str | None) -> None:
    """List the cases."""
    from ledger.cases import list_cases

    cases = list_cases(console.workspace, status=status)
    lines = [vars(each) | {"misses": len(each.misses)} for each in cases]
    columns = ["id", "status", "source", "target", "misses", "checkpoint", "diagnosis"]
    console.show(
        {"cases": cases}, table(lines, columns) if cases else "No case. `seams case open` starts one."
    )


@command("show", example="seams case show 2", group=case)
@_case_argument
def show(console: Console, number: int | None) -> None:
    """Show a case's misses, evidence, notes and tranches."""
    from ledger.cases import get_case
    from pipelines.cases.cases import case_tranches

    found = get_case(console.workspace, number)
    tranches = case_tranches(console.workspace, found.id)
    lines = [_headline(found), "Misses: " + " ".join(id[:12] for id in found.misses)]
    if found.entries:
        lines.append(table(map(vars, found.entries), ["when", "who", "kind", "text"], width=400))
    if len(tranches):
        lines.append(table(tranches.to_dict("records"), ["id", "kind", "rows", "reason", "reverted"]))
    console.show(vars(found) | {"tranches": tranches}, "\n\n".join(lines))


@command("add", example="seams case add --type support_gap --note 'no short legal refusals'", group=case)
@_case_argument
@click.option("--note", metavar="TEXT")
@click.option("--type", "diagnosis", metavar="TYPE", help="label_bug, mixed_row, support_gap or decoder.")
@click.option("--tranche", type=int, help="Link a tranche.")
def add(console: Console, number: int | None, **parts: Any) -> None:
    """Add a note, name the failure type, or link a tranche."""
    from pipelines.cases.cases import update_case

    found = update_case(console.workspace, number, **parts)
    console.show(found, f"Added to case {found.id}.")


@command("evidence", example="seams case evidence 2", group=case)
@_case_argument
def evidence(console: Console, number: int | None) -> None:
    """Gather the seam's diagnosis, attractors and ablation, and keep them with the case."""
    from pipelines.cases.evidence import gather_evidence

    kept = gather_evidence(console.workspace, number, progress=console.progress)
    console.show(kept, kept.summary)


@command("reaudit", example="seams case reaudit 2 --checkpoint c4", group=case)
@_case_argument
@checkpoint_option
def reaudit(console: Console, number: int | None, checkpoint: str | None) -> None:
    """Rerun the frozen audit, and split the change among val edits, decoder and model."""
    from pipelines.cases.reaudit import reaudit

    done = reaudit(console.workspace, number, checkpoint=checkpoint, progress=console.progress)
    lines = [f"Case {done.case} on {done.checkpoint}: {done.verdict}. {done.summary}"]
    lines.append(table(done.steps.to_dict("records"), list(done.steps.columns)))
    if len(done.grown):
        lines.append(
            "Other seams that grew:\n" + table(done.grown.to_dict("records"), list(done.grown.columns))
        )
    console.show(done, "\n\n".join(lines))


@command("export", example="seams case export case.html", group=case)
@click.argument("path", type=click.Path(path_type=Path), metavar="FILE")
@_case_argument
@checkpoint_option
def export(console: Console, path: Path, number: int | None, checkpoint: str | None) -> None:
    """Write a case as one .html or .md report."""
    from pipelines.cases.report import export_case

    export_case(console.workspace, path, case=number, checkpoint=checkpoint, progress=console.progress)
    console.show({"path": path}, f"Wrote {path}.")


@command("close", example="seams case close 2", group=case)
@_case_argument
@checkpoint_option
@click.option("--reason", default="", help="Needed to drop a case whose seam is not closed.")
def close(console: Console, number: int | None, **options: Any) -> None:
    """End a case, so that it gates no further release."""
    from pipelines.cases.cases import close_case

    ended = close_case(console.workspace, number, progress=console.progress, **options)
    console.show(ended, f"{ended.title}\n{ended.entries[-1].text}")


def _headline(found: "Case") -> str:
    return (
        f"{found.title} ({found.status}). Misses: {len(found.misses):,}, with a loss of {found.loss:.1f}, "
        f"frozen on checkpoint {found.checkpoint} and build {found.build}."
    )
