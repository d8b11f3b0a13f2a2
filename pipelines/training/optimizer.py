"""The optimizer, the schedule, and what the machine makes of the options."""

import importlib.util
import math
from typing import Any

import torch

from pipelines.model.modeling import SeamClassifier
from pipelines.model.packed import has_fast_bf16
from pipelines.training.config import TrainingOptions


def honoured(options: TrainingOptions, device: torch.device) -> tuple[TrainingOptions, list[str]]:
    """The options as this machine will run them, and a note for each that it cannot honour."""
    cuda, fast = device.type == "cuda", has_fast_bf16(device.type)
    changes: dict[str, Any] = {"bf16": fast and options.bf16 is not False}
    notes = []
    if options.bf16 and not fast:
        notes.append("bf16 is not used: this processor would emulate it, more slowly than fp32.")
    if options.optim == "adamw_bnb_8bit" and not (cuda and importlib.util.find_spec("bitsandbytes")):
        changes["optim"] = "adamw_torch_fused"
        notes.append("optim adamw_bnb_8bit is not used: it needs a CUDA GPU and bitsandbytes. AdamW is used.")
    if options.torch_compile and not (cuda and importlib.util.find_spec("triton")):
        changes["torch_compile"] = False
        notes.append("torch_compile is not used: it needs a CUDA GPU and Triton.")
    if options.report_to == "wandb" and not importlib.util.find_spec("wandb"):
        changes["report_to"] = "none"
        notes.append("report_to wandb is not used: install the `wandb` extra.")
    return options.model_copy(update=changes), notes


def make_optimizer(model: SeamClassifier, options: TrainingOptions) -> torch.optim.Optimizer:
    tuned = [weight for weight in model.encoder.parameters() if weight.requires_grad]
    groups = [
        {"params": [weight for weight in tuned if weight.ndim > 1], "weight_decay": options.weight_decay},
        {"params": [weight for weight in tuned if weight.ndim == 1], "weight_decay": 0.0},
        {"params": list(model.heads.parameters()), "weight_decay": 0.0, "lr": options.head_learning_rate},
    ]
    if options.optim == "adamw_bnb_8bit":
        optimizer = importlib.import_module("bitsandbytes").optim.AdamW8bit(groups, lr=options.learning_rate)
    else:
        optimizer = torch.optim.AdamW(groups, lr=options.learning_rate, fused=options.optim.endswith("fused"))
    for group in optimizer.param_groups:
        group["peak_lr"] = group["lr"]
    return optimizer


def schedule(options: TrainingOptions, step: int, steps: int) -> float:
    """The share of the peak learning rate at `step`, counted from 0."""
    warmup = 0 if options.lr_scheduler_type == "constant" else math.ceil(steps * options.warmup_ratio)
    if step < warmup:
        return (step + 1) / warmup
    gone = (step - warmup) / max(1, steps - warmup)
    return {"cosine": (1 + math.cos(math.pi * gone)) / 2, "linear": 1 - gone}.get(
        options.lr_scheduler_type, 1.0
    )
