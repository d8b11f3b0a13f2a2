"""A case as one file, for someone who was not there."""

from collections.abc import Iterator
from pathlib import Path

from ledger.cases import Case, get_case
from ledger.curation import list_rows
from ledger.errors import SeamsError
from ledger.files import write_atomically
from ledger.progress import Progress, silent
from ledger.schema import split_key
from ledger.workspace import Workspace
from pipelines.audit.renaming import val_rows
from pipelines.cases.cases import case_tranches
from pipelines.cases.document import Block, Heading, Verbatim, as_html, as_markdown
from pipelines.cases.reaudit import Reaudit, reaudit

_FORMS = {".html": as_html, ".md": as_markdown}


def export_case(
    workspace: Workspace,
    path: str | Path,
    *,
    case: int | None = None,
    checkpoint: str | None = None,
    progress: Progress = silent,
) -> Path:
    """Write a case, with a fresh re-audit, to a file that ends in .html or .md."""
    path = Path(path)
    if path.suffix.lower() not in _FORMS:
        raise SeamsError(f"{path} must end in .html or .md.")
    result = reaudit(workspace, case, checkpoint=checkpoint, progress=progress)
    write_atomically(path, case_report(workspace, result, path.suffix.lower()))
    return path


def case_report(workspace: Workspace, result: Reaudit, suffix: str) -> str:
    case = get_case(workspace, result.case)
    blocks = [*_outcome(case, result), *_work(workspace, case), *_misses(workspace, case, result)]
    return _FORMS[suffix](case.title, blocks)


def _outcome(case: Case, result: Reaudit) -> Iterator[Block]:
    yield (
        f"Opened by {case.who} on {case.when} UTC, and now {case.status}. The frozen audit is of the "
        f"{'raw' if case.decoder is None else 'decoded'} head {case.head} of checkpoint {case.checkpoint}, "
        f"on build {case.build}. Misses: {len(case.misses)}. Loss: {case.loss:.1f}."
    )
    yield f"Failure type: {case.diagnosis or 'not named'}."
    yield Heading(f"Re-audit on {result.checkpoint}: {result.verdict}")
    yield result.summary
    yield result.steps.to_dict("records")
    yield "Other seams that grew:" if len(result.grown) else "No other seam grew."
    yield result.grown.to_dict("records")


def _work(workspace: Workspace, case: Case) -> Iterator[Block]:
    evidence = {entry.data["name"]: entry for entry in case.entries if entry.kind == "evidence"}
    for name, entry in evidence.items():
        yield from (Heading(f"Evidence: {name}"), entry.text, entry.data["table"])
    if len(tranches := case_tranches(workspace, case.id)):
        yield Heading("Tranches")
        yield tranches[["id", "kind", "rows", "who", "reason", "reverted"]][::-1].to_dict("records")
    if notes := [entry for entry in case.entries if entry.kind in ("note", "diagnosis", "status")]:
        yield Heading("Notes")
        yield from (f"{entry.when}, {entry.who}: {entry.text}" for entry in notes)


def _misses(workspace: Workspace, case: Case, result: Reaudit) -> Iterator[Block]:
    def labels(keys: list[str]) -> str:
        return ", ".join(label for head, label in map(split_key, keys) if head == case.head) or "none"

    yield Heading("Frozen misses")
    frozen = val_rows(workspace, case.build).set_index("id")["labels_yes"]
    rows = list_rows(workspace, ids=case.misses).to_dict("records")
    for row, miss in zip(rows, result.misses.itertuples(), strict=True):
        yield Heading(f"{row['id'][:12]}: {miss.state}" + (f" ({miss.fixed})" if miss.fixed else ""), 3)
        then, now = labels(frozen[row["id"]]), labels(row["labels_yes"])
        yield f"Labels: {then}." + f" Now: {now}." * (now != then)
        parts = [
            f"{name}: {row[name]}" for name in ("prompt", "thought", "response") if row[name] is not None
        ]
        yield Verbatim("\n\n".join(parts))
