"""Opening a case, adding to it, and ending it."""

from typing import get_args

import pandas as pd

from ledger.building import get_build
from ledger.cases import Case, add_case, add_entry, get_case, linked_tranches, list_cases
from ledger.checkpoints import get_checkpoint
from ledger.curation import list_tranches
from ledger.errors import SeamsError, unknown
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.audit import audit_val
from pipelines.audit.decoder import load_decoder
from pipelines.audit.seams import Seam, find_seam
from pipelines.cases.reaudit import reaudit
from pipelines.forensics.diagnosis import Failure

FAILURE_TYPES: tuple[str, ...] = get_args(Failure)


def seam_of(case: Case) -> Seam:
    return Seam(case.head, case.source, case.target)


def open_case(
    workspace: Workspace,
    source: str,
    target: str,
    *,
    head: str | None = None,
    checkpoint: str | None = None,
    decoded: bool = True,
    progress: Progress = silent,
) -> Case:
    """Freeze a seam's audit on the newest build. A seam that has an open case gets that one back."""
    seam = find_seam(workspace.schema, source, target, head=head)
    for case in list_cases(workspace, status="open"):
        if seam_of(case) == seam:
            return case
    model, build = get_checkpoint(workspace, checkpoint), get_build(workspace)
    decoder = load_decoder(workspace) if decoded else None
    result = audit_val(workspace, model, build, decoder, progress=progress)
    misses = result.seam_rows(*seam)
    if misses.empty:
        raise SeamsError(f"No val row is on {seam} for checkpoint {model.id}. `seams audit` lists the seams.")
    frozen = (decoder.as_data() if decoder else None, list(misses["id"]), float(misses["loss"].sum()))
    return get_case(workspace, add_case(workspace, seam, model.id, build.id, *frozen))


def update_case(
    workspace: Workspace,
    case: int | None = None,
    *,
    note: str | None = None,
    diagnosis: str | None = None,
    tranche: int | None = None,
) -> Case:
    """Add a note, name the failure type (its first word will do), or link a tranche."""
    id = get_case(workspace, case).id
    if not ((note or "").strip() or diagnosis or tranche is not None):
        raise SeamsError("Nothing to add: give a note, a failure type or a tranche.")
    if diagnosis:
        start = diagnosis.lower().replace("_", " ").replace("-", " ")
        if not (named := [each for each in FAILURE_TYPES if each.startswith(start)]):
            raise unknown("failure type", diagnosis, FAILURE_TYPES)
        diagnosis = named[0]
    if tranche is not None:
        add_entry(workspace, id, "tranche", f"Linked tranche {tranche}.", tranche=tranche)
    if diagnosis:
        add_entry(workspace, id, "diagnosis", f"Failure type: {diagnosis}.", type=diagnosis)
    if note and note.strip():
        add_entry(workspace, id, "note", note.strip())
    return get_case(workspace, id)


def close_case(
    workspace: Workspace,
    case: int | None = None,
    *,
    reason: str = "",
    checkpoint: str | None = None,
    progress: Progress = silent,
) -> Case:
    """End a case, so that it gates no release. If its seam is not closed, it is dropped, with a reason."""
    found = get_case(workspace, case)
    if found.status != "open":
        raise SeamsError(f"Case {found.id} is {found.status} already.")
    try:
        result = reaudit(workspace, found.id, checkpoint=checkpoint, progress=progress)
        closed, outcome = result.verdict == "closed", f"On {result.checkpoint}: {result.summary}"
    except SeamsError as error:  # A case whose checkpoint was deleted can still be dropped.
        if checkpoint:
            raise
        closed, outcome = False, f"It cannot be re-audited: {error}"
    if not (closed or reason.strip()):
        raise SeamsError(f"The seam is not shown to be closed. {outcome} Give a reason to drop the case.")
    status = "closed" if closed else "dropped"
    add_entry(
        workspace, found.id, "status", f"{status.capitalize()}. {outcome} {reason}".strip(), status=status
    )
    return get_case(workspace, found.id)


def case_tranches(workspace: Workspace, case: int | None = None) -> pd.DataFrame:
    """The lines of `list_tranches` that belong to a case."""
    every = list_tranches(workspace)
    return every[every["id"].isin(linked_tranches(workspace, get_case(workspace, case)))].reset_index(
        drop=True
    )
