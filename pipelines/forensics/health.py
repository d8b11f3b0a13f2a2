"""Whether the base model's MLM head still means anything on a tuned encoder."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.cache import Arrays, cached
from pipelines.forensics.vectors import require_model

_HEALTH_ROWS = 32
_MASKED_SHARE = 0.15
_SOUND, _MEANINGLESS = 0.8, 0.5  # Shares of the base's top-5 accuracy that the tuned encoder keeps.
_LEAST_ACCURACY = 0.2  # Top-5. Guessing the commonest tokens comes close to this.


@dataclass(frozen=True)
class MlmHealth:
    """How well each encoder fills masks in val text under the base model's head."""

    checkpoint: str
    tokens: int  # How many were masked.
    base_top1: float
    base_top5: float
    tuned_top1: float
    tuned_top5: float
    agreement: float  # The share of masks at which both give the same first token.
    verdict: Literal["sound", "degraded", "meaningless"]

    @property
    def summary(self) -> str:
        return (
            f"The MLM head is {self.verdict} on this encoder: the masked token is among its first five for "
            f"{self.tuned_top5:.0%} of {self.tokens:,} masks in val text, "
            f"against {self.base_top5:.0%} for the base."
        )


def mlm_health(
    workspace: Workspace, *, checkpoint: str | None = None, progress: Progress = silent
) -> MlmHealth:
    """Check that fine-tuning has left the base's MLM head meaningful, on a seeded sample of val text."""
    model = get_checkpoint(workspace, checkpoint)
    require_model(model)
    val = read_split(get_build(workspace).folder, "val", columns=["id", "prompt", "response", "thought"])
    if val.empty:
        raise SeamsError("The build has no val rows to check the MLM head on.")
    sample = val[:_HEALTH_ROWS]  # Ordered by id, which is a hash: a random sample that edits hardly change.
    key = ["health", list(sample["id"])]
    found = cached(workspace, model, key, lambda: _fill_masks(model, sample.to_dict("records"), progress))
    base, tuned = (found[name] == found["truth"][:, None] for name in ("base", "tuned"))
    before, after = float(base.any(1).mean()), float(tuned.any(1).mean())
    useless = after < max(_LEAST_ACCURACY, _MEANINGLESS * before)
    return MlmHealth(
        checkpoint=model.id,
        tokens=len(base),
        base_top1=float(base[:, 0].mean()),
        base_top5=before,
        tuned_top1=float(tuned[:, 0].mean()),
        tuned_top5=after,
        agreement=float((found["base"][:, 0] == found["tuned"][:, 0]).mean()),
        verdict="meaningless" if useless else "sound" if after >= _SOUND * before else "degraded",
    )


def _fill_masks(checkpoint: Checkpoint, rows: list[Any], progress: Progress) -> Arrays:
    from pipelines.forensics.mlm import MaskedModel
    from pipelines.model.streams import encode_stream

    masked = MaskedModel.of(checkpoint)
    model, tokenizer = masked.classifier.model, masked.classifier.tokenizer
    random, special = np.random.default_rng(0), set(tokenizer.all_special_ids)
    inputs, truth = [], []
    for ids in encode_stream(tokenizer, rows, model.layout.streams[0], min(128, model.config.token_limit)):
        words = [at for at, token in enumerate(ids) if token not in special]
        places = sorted(random.permutation(words)[: max(1, round(_MASKED_SHARE * len(words)))].tolist())
        truth += [ids[at] for at in places]
        inputs.append(([tokenizer.mask_token_id if at in places else t for at, t in enumerate(ids)], places))
    if not truth:
        raise SeamsError("The val rows have no text to mask.")
    states = masked.states(inputs, progress=progress)
    tops = {name: masked.probabilities(each[0]).topk(5).indices.numpy() for name, each in states.items()}
    return tops | {"truth": np.array(truth)}
