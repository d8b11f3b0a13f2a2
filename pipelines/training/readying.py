"""Pooling a checkpoint's training rows ahead of time, which is most of the work of its first small fix."""

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.checkpoints import get_checkpoint
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.model.loading import load_classifier
from pipelines.training.config import resolve_config
from pipelines.training.examples import Examples
from pipelines.training.frozen import FrozenLayers, frozen_depth, trains_in_bf16


def ready_for_fixes(workspace: Workspace, progress: Progress = silent) -> None:
    """For the newest checkpoint and build. It only fills the cache."""
    checkpoint = get_checkpoint(workspace)
    config = resolve_config(checkpoint.profile or "quick", checkpoint.config)
    if config.training.small_fix != "heads":
        return
    classifier = load_classifier(checkpoint)
    encoder, folder = classifier.model.encoder, get_build(workspace).folder
    depth = frozen_depth(len(encoder.layers), config.model.tuned_layers)
    frozen = FrozenLayers(encoder, depth, trains_in_bf16(checkpoint.config, encoder.device), workspace.cache)
    for split in ("train", "val"):
        frozen.vectors(Examples.of(classifier, read_split(folder, split)).sequences, progress)
