"""Training and scoring from a pack or a build folder. It needs neither DuckDB nor Streamlit."""

import shutil
import uuid
from contextlib import chdir, suppress
from pathlib import Path

from ledger.building.folder import read_manifest
from ledger.checkpoints import RECORD, Checkpoint, read_record, write_record
from ledger.errors import SeamsError
from ledger.files import read_yaml
from ledger.progress import Progress, silent
from pipelines.remote.pack import BASE, CHECKPOINT, PARENT, ROWS, SCORES, PackedOrder, away, read_order
from pipelines.remote.scorer import Scorer
from pipelines.remote.shards import read_logits, read_shard, write_logits
from pipelines.training.config import default_profile, resolve_config
from pipelines.training.run import Run
from pipelines.training.team import ALONE, Team


def train_folder(
    folder: Path,
    out: Path,
    cache: Path,
    *,
    profile: str | None = None,
    config: Path | None = None,
    start_from: Path | None = None,
    team: Team = ALONE,
    progress: Progress = silent,
) -> Checkpoint | None:
    """Write a checkpoint and its val scores to `out`. Paths are absolute. Only a leader gets the record."""
    read_manifest(folder)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SeamsError(f"{out} exists and is not an empty folder. Choose another with --out.")
    order = read_order(folder)
    if order and profile not in (None, order.profile):
        raise SeamsError(f"This pack is for the profile {order.profile}. Pack again, or use --config.")
    start_from = start_from or (folder / PARENT if order and order.has_parent else None)
    parent = read_record(start_from) if start_from else None
    order = _configured(order or _plain_order(profile, parent), config)
    if parent and parent.base.get("name") != order.config.model.name:
        raise SeamsError(f"{parent.id} is not built on {order.config.model.name}.")

    name, draft = f"remote-{uuid.uuid4().hex[:12]}", out.with_name(f".{out.name}.draft")
    if team.leads:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
    run = Run(folder, order.profile, order.config, cache, parent, order.renames, team)
    with chdir(folder):  # A packed base model is named by its relative path.
        val = run.execute(draft, progress, id=name, origin=name, **order.about)
    if not team.leads:
        return None
    if order.base_home and order.config.model.name == BASE:
        write_record(draft, away(read_record(draft), order.base_home))
    write_logits(draft / SCORES / "val.parquet", name, val.ids, val.logits, val.path)
    with suppress(FileNotFoundError):
        out.rmdir()
    return read_record(draft.rename(out))


def score_folder(
    folder: Path,
    out: Path,
    *,
    checkpoint: Path | None = None,
    splits: tuple[str, ...] = (),
    team: Team = ALONE,
    progress: Progress = silent,
) -> int:
    """Score a pack's rows, or splits of a build, into `out`. Returns how many shards were still to do.

    The checkpoint is by default the pack's own, else the one that was trained into `out`.
    """
    if "test" in splits:
        raise SeamsError("The test split is sealed. `seams export predictions` scores it, and logs that.")
    shards = [folder / f"{split}.parquet" for split in splits] or sorted((folder / ROWS).glob("*.parquet"))
    if not shards:
        raise SeamsError(f"{folder} holds no packed rows. Name a build's split with --split.")
    checkpoint = checkpoint or next((x for x in (folder / CHECKPOINT, out) if (x / RECORD).exists()), None)
    if checkpoint is None:
        raise SeamsError("There is no checkpoint to score with. Train first, or name one with --checkpoint.")
    name, scorer = read_record(checkpoint).id, Scorer(checkpoint)
    left = [shard for shard in team.share(shards) if not _is_scored(shard, out / SCORES / shard.name, name)]
    with chdir(folder):
        for done, shard in enumerate(left):
            progress("Scoring", done, len(left))
            scorer(shard, out / SCORES / shard.name)
    return len(left)


def _is_scored(shard: Path, scores: Path, checkpoint: str) -> bool:
    ids = read_shard(shard, ["id"])[0]["id"].to_pylist()
    with suppress(SeamsError):
        return read_logits(scores)[:2] == (checkpoint, ids)
    return False


def _plain_order(profile: str | None, parent: Checkpoint | None) -> PackedOrder:
    profile = profile or default_profile()
    base = {"model.name": parent.base["name"]} if parent and parent.base else None
    return PackedOrder(profile=profile, config=resolve_config(profile, base))


def _configured(order: PackedOrder, config: Path | None) -> PackedOrder:
    """The order with a config file laid over it, and recorded as a later retrain needs it."""
    if config is None:
        return order
    settings = resolve_config(order.profile, order.config.model_dump(), config)
    if settings.model.name != order.config.model.name and (local := Path(settings.model.name)).is_dir():
        settings = resolve_config(order.profile, settings.model_dump(), {"model.name": str(local.resolve())})
    overrides = dict(order.about.get("overrides", {}))
    for key, value in read_yaml(config).items():
        earlier = overrides.pop(key, None)  # Later keys win, so it moves to the end.
        overrides[key] = earlier | (value or {}) if isinstance(earlier, dict) else value
    return order.model_copy(update={"config": settings, "about": order.about | {"overrides": overrides}})
