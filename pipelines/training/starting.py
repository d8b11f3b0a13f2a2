"""Which checkpoint a run starts from."""

from ledger.building import Build
from ledger.building.folder import read_fates, read_split
from ledger.checkpoints import Checkpoint, current_model, lineage, newest_model
from ledger.errors import SeamsError
from ledger.workspace import Workspace
from pipelines.training.config import TrainConfig
from pipelines.training.plan import changed_rows


def starting_point(
    workspace: Workspace, build: Build, settings: TrainConfig, chosen: Checkpoint | None, notes: list[str]
) -> Checkpoint | None:
    """The checkpoint to warm-start from, or None for the base model."""
    if chosen:
        if chosen.kind == "predictions":
            raise SeamsError(f"Checkpoint {chosen.id} holds imported predictions and no model to start from.")
        if chosen.base["name"] != settings.model.name:
            raise SeamsError(f"{chosen.id} is built on {chosen.base['name']}, not on {settings.model.name}.")
        if withdrawn := _withdrawn(workspace, build, chosen):
            notes.append(f"{chosen.id} learnt from {withdrawn:,} rows that were taken out since; that stays.")
        return chosen

    current = current_model(workspace)
    if current is None or current.kind == "rough":
        return None

    def fits(model: Checkpoint) -> bool:
        same_layers = model.kind == "imported" or model.config["model"]["layers"] == settings.model.layers
        return model.kind != "rough" and model.base["name"] == settings.model.name and same_layers

    def unspoilt(model: Checkpoint) -> list[Checkpoint]:
        """A row that is taken out gives no gradient, so what it taught would survive a warm start."""
        line = lineage(workspace, model) if fits(model) else []
        return [each for each in line if not _withdrawn(workspace, build, each)]

    # Failing the released line, a newer one spares a second run from the base model.
    clean = unspoilt(current) or unspoilt(newest_model(workspace) or current)
    if not clean or clean[0] is not current:
        why = "learnt from rows that were taken out since" if fits(current) else "has another encoder shape"
        notes.append(f"Started from {clean[0].id if clean else 'the base model'}: {current.id} {why}.")
    if not clean:
        return None
    # Labels that were put back are best unlearnt by an ancestor that never learnt the others.
    rows = read_split(build.folder, "train", columns=["id", "labels_yes", "labels_no"])
    alike = [each for each in clean if each.config == clean[0].config]
    nearest = min(alike, key=lambda each: changed_rows(rows, each.seen()).sum()) if alike[1:] else clean[0]
    if nearest is not clean[0]:
        notes.append(f"Started from {nearest.id}: it has less to unlearn than {clean[0].id}.")
    return nearest


def _withdrawn(workspace: Workspace, build: Build, checkpoint: Checkpoint) -> int:
    """How many rows the lineage trained on that a decision has since taken out. A cap is no decision."""
    fates, seen = read_fates(build.folder), set(checkpoint.seen()["id"])
    taken_out = set(fates[fates["reason"].isin(("removed", "superseded", "sent_to_edge"))]["row_id"])
    unpromoted = seen - set(fates["row_id"])
    if (root := lineage(workspace, checkpoint)[-1]).kind == "imported":
        unpromoted -= set(root.seen()["id"])  # Those were never promoted here.
    return len(seen & taken_out | unpromoted)
