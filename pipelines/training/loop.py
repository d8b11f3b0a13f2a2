"""The training loop. Every step is seeded by its number, so a resumed run equals an unbroken one."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from pipelines.audit.metrics import epoch_metrics
from pipelines.model.modeling import SeamClassifier
from pipelines.training.config import TrainingOptions
from pipelines.training.examples import Examples
from pipelines.training.frozen import FrozenLayers
from pipelines.training.gradient import Gradient
from pipelines.training.heads import fit_heads, shift_heads
from pipelines.training.optimizer import make_optimizer, schedule
from pipelines.training.plan import Plan
from pipelines.training.team import ALONE, Team

_CURVE_POINTS = 200
_CENTRE_ROWS = 32
_CENTRE_PACE = 0.1  # How fast the centre follows the batches' means while new heads settle.
_FEWEST_FOR_MEAN = 8
_FEWEST_TO_CHOOSE = 50  # With fewer val rows, their loss says little, and the last epoch is kept.
_HEAD_SCALE = 0.3  # Fitted heads are shrunk before tuning: at full size they magnify every step's noise.


@dataclass
class Trainer:
    """Trains the parameters of `model` that require a gradient."""

    model: SeamClassifier
    frozen: FrozenLayers
    train: Examples
    val: Examples
    options: TrainingOptions
    plan: Plan
    fit: bool  # Whether the heads are fitted afresh before the first step.
    state_file: Path  # Where the run is saved now and then, and resumed from.
    log: Callable[[dict[str, Any]], None] = lambda values: None
    team: Team = ALONE
    losses: list[float] = field(default_factory=list)  # One for each finished step.
    epochs: list[dict[str, Any]] = field(default_factory=list)
    val_logits: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.tuned = {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}
        self.optimizer = make_optimizer(self.model, self.options)
        self.centres: dict[str, torch.Tensor] = {}
        self.best: dict[str, Any] = {}  # The epoch with the lowest val loss so far.
        self.gradient = Gradient(self.model, self.frozen, self.train, self._classify, self.team)
        self.at_once = self.options.per_device_train_batch_size  # Rows in a pass through the encoder.

    def run(self, progress: Progress = silent) -> None:
        """Go through the plan's epochs, from wherever `resume` left off."""
        epochs, pace = self.plan.epochs, self.plan.pace
        steps = sum(map(len, epochs))
        if not self.losses:
            self._prepare_heads(progress)
        saved, step = time.monotonic(), 0
        for number, batches in enumerate(epochs, 1):
            for batch in batches:
                if step == len(self.losses):
                    self.step(batch, pace * schedule(self.options, step, steps))
                    self.log({"step": step + 1, "train/loss": self.losses[-1]})
                    if self.team.leads and time.monotonic() - saved >= self.options.save_seconds:
                        self._save()
                        saved = time.monotonic()
                    progress("Training", step + 1, steps)
                step += 1
            if number > len(self.epochs):
                self.evaluate(float(np.mean(self.losses[step - len(batches) : step])))
        if not epochs:
            self.evaluate(None)
        if self.best:
            self._restore(self.best)
            self.val_logits = self.best["val_logits"].cpu().numpy()
        self.epochs[self.best["index"] if self.best else -1]["kept"] = True
        shift_heads(self.model, self.centres, -1)

    def _prepare_heads(self, progress: Progress) -> None:
        sample = self.train if self.fit else self.train.first(_CENTRE_ROWS)
        pooled = sample.all_pooled(self.model, self.frozen, progress if self.fit else silent, self.team)
        if self.fit:
            scale = _HEAD_SCALE if self.plan.epochs else 1.0
            fit_heads(self.model, pooled, sample.targets, self.options.head_l2, scale)
            # A line search can end elsewhere on another processor.
            fitted = {name: each.cpu() for name, each in self.model.heads.state_dict().items()}
            self.model.heads.load_state_dict(self.team.leaders(fitted))
        self.centres = {name: vectors.mean(0) for name, vectors in pooled.items()}
        shift_heads(self.model, self.centres, 1)

    def _classify(self, pooled: dict[str, torch.Tensor]) -> torch.Tensor:
        """The logits, from each stream's vectors less their mean.

        Pooled vectors share an offset four times their spread. Left in, it draws most of each step, and
        the loss spikes. So the heads see centred vectors, and the encoder gets no gradient for the mean.
        """
        centred = {}
        for name, vectors in pooled.items():
            if self.model.training and len(vectors) >= _FEWEST_FOR_MEAN:
                mean = vectors.mean(0)
                vectors = vectors - (mean - mean.detach())
                if self.fit:
                    self.centres[name] = self.centres[name].lerp(mean.detach(), _CENTRE_PACE)
            centred[name] = vectors - self.centres[name]
        return self.model.classify(centred)

    def step(self, batch: Sequence[int], rate: float) -> None:
        self.model.train()
        centres = self.centres
        while (total := self._attempt(batch, centres)) is None:
            self.at_once = -(-min(self.at_once, -(-len(batch) // self.team.size)) // 2)
        norm = torch.nn.utils.clip_grad_norm_(self.tuned.values(), self.options.max_grad_norm).item()
        self._require_finite("the loss", total)
        self._require_finite("the gradient", norm)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * rate
        self.optimizer.step()
        self.losses.append(total)

    def _attempt(self, batch: Sequence[int], centres: dict[str, torch.Tensor]) -> float | None:
        """The batch's loss, with its gradient in place. None if it needs smaller passes."""
        self.optimizer.zero_grad()
        self.centres = dict(centres)
        try:
            return self.gradient.accumulate(
                batch, self.at_once, self.options.seed * 1_000_003 + len(self.losses)
            )
        except torch.OutOfMemoryError:
            if self.at_once == 1:
                raise
            return None

    def evaluate(self, train_loss: float | None) -> None:
        self.model.eval()
        with torch.no_grad():
            pooled = self.val.all_pooled(self.model, self.frozen, team=self.team)
            self.val_logits = self._classify(pooled).cpu().numpy()
        self._require_finite("an output on the val rows", float(self.val_logits.sum()))
        epoch: dict[str, Any] = {
            "epoch": len(self.epochs) + (train_loss is not None),
            "step": len(self.losses),
            "train_loss": train_loss,
            **epoch_metrics(self.model.layout, self.val_logits, self.val.targets),
        }
        heads = epoch.pop("heads")
        if self.options.load_best_model_at_end and len(self.val) >= _FEWEST_TO_CHOOSE:
            earlier = [each["val_loss"] for each in self.epochs]
            if all(epoch["val_loss"] <= loss for loss in earlier):
                logits = torch.from_numpy(self.val_logits)
                self.best = deepcopy(self._weights()) | {"index": len(self.epochs), "val_logits": logits}
        self.epochs.append(epoch | {"heads": heads})
        self.log(epoch | {f"val/{name}/{key}": value for name in heads for key, value in heads[name].items()})

    def curve(self) -> list[dict[str, float]]:
        """The training loss, averaged down to a few hundred points."""
        stride = -(-len(self.losses) // _CURVE_POINTS) or 1
        return [
            {
                "step": min(at + stride, len(self.losses)),
                "loss": round(float(np.mean(self.losses[at : at + stride])), 5),
            }
            for at in range(0, len(self.losses), stride)
        ]

    def resume(self) -> int:
        """Take up a saved run, if there is one. Returns the number of steps already done."""
        found = self.team.leads and self.state_file.exists()
        saved = torch.load(self.state_file, map_location="cpu", weights_only=True) if found else None
        if state := self.team.leaders(saved):
            self._restore(state)
            self.optimizer.load_state_dict(state["optimizer"])
            self.losses, self.epochs, self.best = state["losses"], state["epochs"], state["best"]
        return len(self.losses)

    def _weights(self) -> dict[str, Any]:
        return {
            "weights": {name: each.detach() for name, each in self.tuned.items()},
            "centres": self.centres,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["weights"], strict=False)
        self.centres = {name: each.to(self.model.device) for name, each in state["centres"].items()}

    def _save(self) -> None:
        state = self._weights() | {
            "optimizer": self.optimizer.state_dict(),
            "losses": self.losses,
            "epochs": self.epochs,
            "best": self.best,
        }
        self.state_file.parent.mkdir(parents=True, exist_ok=True)
        draft = self.state_file.with_suffix(".draft")
        torch.save(state, draft)
        draft.replace(self.state_file)

    def _require_finite(self, what: str, value: float) -> None:
        if not np.isfinite(value):
            self.state_file.unlink(missing_ok=True)
            raise SeamsError(
                f"Training stopped at step {len(self.losses) + 1}: {what} is not finite ({value}). "
                "Lower training.learning_rate, or turn training.bf16 off. Earlier checkpoints are untouched."
            )
