"""Figures for a split. This is the only way to the sealed test split, and each use is logged."""

from dataclasses import dataclass
from pathlib import Path

from ledger.building import get_build
from ledger.checkpoints import get_checkpoint, model_in_use
from ledger.curation.labels import head_values
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.scores import list_test_looks, log_test_look
from ledger.workspace import Workspace
from pipelines.audit.audit import metrics_by_head
from pipelines.audit.decoder import load_decoder
from pipelines.audit.metrics import Metrics
from pipelines.audit.scoring import Scored, score_split
from pipelines.model.decoding import as_predictions


@dataclass(frozen=True)
class SplitMetrics:
    checkpoint: str
    build: str
    split: str
    rows: int
    left_out: int
    metrics: dict[str, Metrics]  # By head.
    test_looks: int  # How often this workspace's test split has been used, this time included.


def split_metrics(
    workspace: Workspace,
    *,
    split: str = "val",
    checkpoint: str | None = None,
    decoded: bool = True,
    progress: Progress = silent,
) -> SplitMetrics:
    """Accuracy, F1, kappa and calibration error by head, on a split of the newest build."""
    scored, build = _look(workspace, split, checkpoint, "evaluate", progress)
    metrics = metrics_by_head(scored.read(load_decoder(workspace) if decoded else None), scored.targets)
    looks = len(list_test_looks(workspace))
    return SplitMetrics(scored.checkpoint.id, build, split, len(scored.rows), scored.left_out, metrics, looks)


def export_predictions(
    workspace: Workspace,
    path: str | Path,
    *,
    split: str = "test",
    checkpoint: str | None = None,
    progress: Progress = silent,
) -> int:
    """Write a split's rows with labels and probabilities, as JSONL or Parquet. Returns how many."""
    path = Path(path)
    if path.suffix not in (".jsonl", ".parquet"):
        raise SeamsError(f"{path} must end in .jsonl or .parquet.")
    scored, _ = _look(workspace, split, model_in_use(workspace, checkpoint).id, "export", progress)
    rows = scored.rows.to_dict("records")
    predictions = as_predictions(scored.layout, scored.logits, rows, load_decoder(workspace).as_data())
    table = scored.rows[["id", "prompt", "response", "thought"]].assign(
        labels=[head_values(workspace.schema, row["labels_yes"], row["labels_no"]) for row in rows],
        predicted=[{key: each[key] for key in each["raw"]} for each in predictions],
        probabilities=[{head: p for head, p in each["probabilities"].items() if p} for each in predictions],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        table.to_parquet(path, index=False)
    else:
        table.to_json(path, orient="records", lines=True)
    return len(table)


def _look(
    workspace: Workspace, split: str, checkpoint: str | None, kind: str, progress: Progress
) -> tuple[Scored, str]:
    build = get_build(workspace)
    scored = score_split(workspace, get_checkpoint(workspace, checkpoint), build, split, progress)
    if split == "test":
        log_test_look(workspace, scored.checkpoint.id, build.id, kind)
    return scored, build.id
