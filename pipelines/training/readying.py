"""Pooling a checkpoint's training rows ahead of time, which is most of the work of its first small fix."""

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.checkpoints import get_checkpoint
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.model.loading import load_classifier
from pipelines.training.config import resolve_config
from pipelines.training.examples import Examples
from pipelines.training.frozen import FrozenLayers, frozen_depth
from pipelines.training.optimizer import honoured


def ready_for_fixes(workspace: Workspace, progress: Progress = silent) -> None:
    """For the newest checkpoint and build. It only fills the cache."""
    checkpoint = get_checkpoint(workspace)
    config = resolve_config(checkpoint.profile or "quick", checkpoint.config)
    if config.training.small_fix != "heads":
        return
    classifier = load_classifier(checkpoint)
    encoder, (options, _) = classifier.model.encoder, honoured(config.training, classifier.model.device)
    depth = frozen_depth(len(encoder.layers), config.model.tuned_layers)
    frozen = FrozenLayers(encoder, depth, bool(options.bf16), workspace.cache)
    for split in ("train", "val"):
        frozen.vectors(
            Examples.of(classifier, read_split(get_build(workspace).folder, split)).sequences, progress
        )
