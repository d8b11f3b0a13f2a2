"""Carrying a checkpoint's weights into a new run, whose labels and shape may differ."""

from collections.abc import Mapping
from typing import Any

from ledger.checkpoints import Checkpoint
from pipelines.model.base import find_base
from pipelines.model.loading import Classifier, copy_heads, new_classifier, read_classifier, with_schema
from pipelines.training.config import ModelOptions


def continued(
    parent: Checkpoint, schema: Mapping[str, Any], options: ModelOptions, renames: Mapping[str, str]
) -> Classifier:
    """The parent's encoder and, label by label, its heads. Layers that it lacks come from its base."""
    old = read_classifier(parent.folder)
    if parent.kind == "imported" or options.layers == parent.config["model"]["layers"]:
        new = with_schema(old, schema, renames)
        new.model.config.token_limit = options.max_length
    else:
        base = find_base(parent.base["name"], parent.base["revision"])
        new = new_classifier(base, schema, options.layers, options.max_length)
        weights = {name: each for name, each in old.model.state_dict().items() if name.startswith("encoder.")}
        new.model.load_state_dict(weights, strict=False)
        copy_heads(old.model, new.model, renames)
    new.own = {name for name in new.model.state_dict() if name in old.own or name.startswith("heads.")}
    return new
