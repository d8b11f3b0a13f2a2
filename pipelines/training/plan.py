"""Which rows a run trains on, and in what order."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelines.training.config import TrainingOptions

_SMALL_FIX = 0.25  # Up to this share of the training rows changed, replay stands in for the rest.
FIX_REPEATS = 4  # How often a changed row is shown during a small fix.
_WARM_PACE = 0.5  # A model that has settled needs less than the peak learning rate.


@dataclass(frozen=True)
class Plan:
    rows: np.ndarray  # The positions in the training set of the rows that are used.
    epochs: list[list[list[int]]]  # Batches of indices into `rows`.
    is_fix: bool = False  # A short run on changed rows and replay, as against the configured epochs.
    note: str | None = None
    refit: int | None = None  # Set if the heads alone are refitted: how many of the first rows changed.

    @property
    def pace(self) -> float:
        return _WARM_PACE if self.is_fix else 1.0


def label_hashes(rows: pd.DataFrame) -> list[str]:
    pairs = zip(rows["labels_yes"], rows["labels_no"], strict=True)
    return [hashlib.sha256(f"{' '.join(yes)}|{' '.join(no)}".encode()).hexdigest()[:12] for yes, no in pairs]


def changed_rows(train: pd.DataFrame, seen: pd.DataFrame) -> np.ndarray:
    """For each training row, whether it is new to a checkpoint that has `seen` these, or relabelled."""
    learnt = dict(zip(seen["id"], seen["labels"], strict=True))
    pairs = zip(train["id"], label_hashes(train), strict=True)
    return np.array([learnt.get(id) != labels for id, labels in pairs], dtype=bool)


def whole_plan(count: int, options: TrainingOptions) -> Plan:
    """The configured epochs over every row; more of them if the set is too small for `min_steps`."""
    size = options.per_device_train_batch_size
    per_epoch = math.ceil(count / size)
    steps = math.ceil(options.num_train_epochs * per_epoch)
    steps = max(steps, options.min_steps) if steps else 0
    random = np.random.default_rng(options.seed)
    epochs = [_batches(random.permutation(count), size)[: steps - at] for at in range(0, steps, per_epoch)]
    return Plan(np.arange(count), epochs)


def fix_plan(train: pd.DataFrame, seen: pd.DataFrame, options: TrainingOptions) -> Plan:
    """The plan for carrying on from a checkpoint of the same recipe, which has learnt the rows in `seen`."""
    is_changed = changed_rows(train, seen)
    changed, rest = is_changed.nonzero()[0], (~is_changed).nonzero()[0]
    if len(changed) > _SMALL_FIX * len(train) or not options.num_train_epochs:
        return whole_plan(len(train), options)
    random = np.random.default_rng(options.seed)
    replay = rest
    if options.replay_rows is not None:
        # An id is a hash, so this is a random sample, and much the same one as the last fix has cached.
        by_id = rest[np.argsort(train["id"].to_numpy()[rest])]
        replay = by_id[: max(options.replay_rows, 2 * FIX_REPEATS * len(changed))]
    rows = np.concatenate([changed, replay])
    what = f"the {len(changed):,} new or relabelled rows and {len(replay):,} replayed ones"
    if options.small_fix == "heads":
        note = f"Refitted the heads on {what}. A fresh start would tune the layers on them too."
        return Plan(rows, [], True, note, len(changed))
    shown = np.concatenate([np.arange(len(rows)), np.tile(np.arange(len(changed)), FIX_REPEATS - 1)])
    batches = _batches(random.permutation(shown), options.per_device_train_batch_size)
    return Plan(rows, [batches], True, f"Trained on {what}.")


def _batches(order: np.ndarray, size: int) -> list[list[int]]:
    return [batch.tolist() for batch in np.array_split(order, math.ceil(len(order) / size))]
