"""Keeping a seam's evidence with its case, since a fix changes the data that it was drawn from."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ledger.cases import add_entry, get_case
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.forensics.attractors import attractors
from pipelines.forensics.diagnosis import diagnose
from pipelines.forensics.pooled_ablation import ablate_seam

_ROWS, _CHARACTERS = 12, 200


@dataclass(frozen=True)
class KeptEvidence:
    case: int
    kept: list[str]
    summary: str


def gather_evidence(
    workspace: Workspace, case: int | None = None, *, progress: Progress = silent
) -> KeptEvidence:
    """Run the diagnosis, the attractors and the ablation on a case's frozen misses, and keep the results."""
    found = get_case(workspace, case)
    seam = (workspace, found.source, found.target)
    options: Any = {
        "head": found.head,
        "checkpoint": found.checkpoint,
        "ids": found.misses,
        "progress": progress,
    }

    def diagnosis() -> tuple[str, pd.DataFrame]:
        made = diagnose(*seam, **options)
        rows = pd.DataFrame(map(vars, made.rows), columns=["id", "failure", "where", "evidence"])
        return " ".join([made.summary, *made.evidence]), rows

    def pull() -> tuple[str, pd.DataFrame]:
        made = attractors(*seam, **options)
        return made.summary, made.rows.drop(columns="pools")

    def ablation() -> tuple[str, pd.DataFrame]:
        rows = ablate_seam(*seam, **options).rows
        text = f"Removing one span takes {rows['crosses'].sum()} of {len(rows)} misses across the seam."
        return text, rows[["id", "field", "kind", "text", "change", "crosses"]]

    kept, lines = [], []
    for name, run in {"diagnosis": diagnosis, "attractors": pull, "ablation": ablation}.items():
        try:
            text, table = run()
        except SeamsError as error:
            lines.append(f"No {name}: {error}")
            continue
        keep_evidence(workspace, found.id, name, text, table)
        kept.append(name)
        lines.append(text)
    if not kept:
        raise SeamsError(lines[0])
    return KeptEvidence(found.id, kept, "\n".join([f"Kept with case {found.id}: {', '.join(kept)}.", *lines]))


def keep_evidence(
    workspace: Workspace, case: int, name: str, text: str, table: pd.DataFrame | None = None
) -> None:
    """Store a finding and the top of its table. The report shows the newest under each name."""

    def short(column: str, value: Any) -> Any:
        if column == "id" or not isinstance(value, str):
            return value[:12] if isinstance(value, str) else value
        return value if len(value) <= _CHARACTERS else value[:_CHARACTERS] + "…"

    lines = [] if table is None else json.loads(table[:_ROWS].to_json(orient="records"))
    shown = [{column: short(column, value) for column, value in line.items()} for line in lines]
    add_entry(workspace, get_case(workspace, case).id, "evidence", text, name=name, table=shown)
