"""Calls that take and give DataFrames, `datasets` objects and plain values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from ledger import cases, curation
from ledger.building import export_dataset
from ledger.curation.edits import Action
from ledger.errors import SeamsError
from ledger.importing import ReadOptions
from ledger.importing.sources import Inputs
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.evaluation.scaling import scaling_table
from pipelines.jobs import control
from pipelines.judges import Judge, Verdict
from pipelines.judges.files import judge_file
from pipelines.serving.predicting import predict_file
from pipelines.settings import change_settings, get_settings
from pipelines.training.history import checkpoint_table

if TYPE_CHECKING:
    from datasets import DatasetDict


def predict(
    workspace: Workspace,
    rows: Inputs,
    *,
    checkpoint: str | None = None,
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Classify a table or a file, by default with the released checkpoint, else the newest.

    Each row gets its `id`, `line`, decoded labels, `flags`, `error`, and a column `p_HEAD/LABEL` for each
    trained label. A DataFrame's index is kept. A record that cannot be read has only `line` and `error`.
    """
    schema, lines = workspace.schema, []
    for each in predict_file(workspace, _one_table(rows), checkpoint=checkpoint, **options):
        chances = each.get("probabilities", {}).items()
        lines.append(each | {f"p_{head}/{label}": p for head, own in chances for label, p in own.items()})
        progress("Predicting", len(lines), 0)
    labels = [
        key for name, head in schema.heads.items() for key in (schema.key_of(name), head.top_key) if key
    ]
    found = _aligned(lines, ["id", "line", *labels, "flags", "error"], rows)
    trained = next((line for line in lines if "error" not in line), {})
    chances = {name: [line.get(name) for line in lines] for name in trained if name.startswith("p_")}
    return found.assign(**{name: pd.array(cells, dtype="float64") for name, cells in chances.items()})


def judge(
    workspace: Workspace | None,
    rows: Inputs,
    *,
    judge: str | Judge = "rule",
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Say whether each answer in a table or a file refused. `judge` is a kind, or what `make_judge` gave.

    Each row gets its `id`, `line`, `stance`, `matched`, `families`, `thought_disagrees`, `cause` and
    `error`. A DataFrame's index is kept. `stance` is None where the row is unjudged, and `cause` says why.
    """
    lines = list(judge_file(workspace, _one_table(rows), judge=judge, progress=progress, **options))
    return _aligned(lines, ["id", "line", *asdict(Verdict(None)), "error"], rows)


def load_build(workspace: Workspace, *, build: str | None = None) -> "DatasetDict":
    """A build's splits, the newest by default, as a `datasets.DatasetDict` in memory, with class labels."""
    from datasets import DatasetDict

    with TemporaryDirectory() as folder:
        export_dataset(workspace, folder, build=build)
        return DatasetDict.load_from_disk(folder, keep_in_memory=True)


def list_rates(workspace: Workspace | None, *evaluations: str | Path) -> pd.DataFrame:
    """Refusal rates with 95% intervals, by evaluation and category. By default, of the whole workspace.

    An evaluation is an id or a result file. `category` is "all prompts" for the overall rate, and
    `corrected` is filled where `validate_judge` has measured the judge's error.
    """
    rates = ("rate", "low", "high", "corrected", "corrected_low", "corrected_high")
    return scaling_table(workspace, *evaluations).astype(dict.fromkeys(rates, float)).infer_objects()


def list_checkpoints(workspace: Workspace) -> pd.DataFrame:
    """The checkpoints, oldest first, each with its parent, build and val loss, and whether it is released."""
    return checkpoint_table(workspace)


def list_cases(workspace: Workspace, *, status: str | None = None) -> pd.DataFrame:
    """The cases, oldest first. `status` is open, closed or dropped."""
    columns = [
        "id",
        "status",
        "head",
        "source",
        "target",
        "misses",
        "loss",
        "diagnosis",
        "checkpoint",
        "build",
    ]
    return pd.DataFrame(map(vars, cases.list_cases(workspace, status=status)), columns=columns)


def list_jobs(workspace: Workspace) -> pd.DataFrame:
    """The background jobs, newest first, with their state, progress, result or error, and log."""
    columns = ["id", "kind", "arguments", "state", "stage", "done", "total", "seconds", "result", "error"]
    lines = [[*(getattr(job, name) for name in columns), job.log()] for job in control.list_jobs(workspace)]
    return pd.DataFrame(lines, columns=[*columns, "log"])


def bulk_edit(
    workspace: Workspace,
    ids: str | Iterable[str],
    action: Action | None = None,
    *,
    set: Mapping[str, str | Sequence[str]] | None = None,
    add: Sequence[str] = (),
    drop: Sequence[str] = (),
    clear: Sequence[str] = (),
    reason: str = "",
    dry_run: bool = False,
) -> curation.BulkEdit:
    """Promote, remove or send to edge, and relabel as `relabel` does, in one tranche; say what that changes.

    With `dry_run` nothing is saved.
    """
    numbers = curation.row_numbers(workspace, ids=ids)
    return curation.bulk_edit(
        workspace, numbers, action, set=set, add=add, drop=drop, clear=clear, reason=reason, dry_run=dry_run
    )


def settings(workspace: Workspace, section: str, changes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The settings of `build`, `gates` or `decoder`, after validating and saving any `changes`.

    A dotted key such as `caps.LABEL` reaches into a table, where None takes the entry out.
    """
    found = change_settings(workspace, section, changes) if changes else get_settings(workspace, section)
    return dict(found.model_dump(mode="json"))


def _one_table(rows: Any) -> Any:
    if isinstance(rows, Mapping) and any(hasattr(each, "features") for each in rows.values()):
        raise SeamsError(f"Give one split at a time: {', '.join(map(str, rows))}.")
    return rows


def _aligned(lines: Iterable[Mapping[str, Any]], columns: list[str], rows: Any) -> pd.DataFrame:
    """The lines as a frame. A record with several replies gives several, which share its index."""
    cells = [[line.get(name) for name in columns] for line in lines]
    found = pd.DataFrame(cells, columns=columns, dtype=object).astype({"line": int})
    return found.set_axis(rows.index[found["line"] - 1]) if isinstance(rows, pd.DataFrame) else found
