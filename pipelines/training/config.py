"""The training config: a profile, with the workspace's settings and the user's file laid over it."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ledger.errors import SeamsError, unknown
from ledger.files import Settings, read_yaml, validated

_PROFILES = Path(__file__).with_name("profiles")
PROFILES = tuple(sorted(path.stem for path in _PROFILES.glob("*.yaml")))


class ModelOptions(Settings):
    name: str = "answerdotai/ModernBERT-base"
    max_length: int = Field(default=2048, ge=16)
    layers: int | None = Field(default=None, ge=1)  # How many of the encoder's layers to keep. None: all.
    # The top ones that train. None: all, and the embeddings.
    tuned_layers: int | None = Field(default=None, ge=0)


class TrainingOptions(Settings):
    num_train_epochs: float = Field(default=3, ge=0, le=10_000)
    min_steps: int = Field(default=0, ge=0)
    per_device_train_batch_size: int = Field(default=16, ge=1)
    learning_rate: float = Field(default=5e-5, gt=0, allow_inf_nan=False)
    head_learning_rate: float = Field(default=1e-3, gt=0, allow_inf_nan=False)
    lr_scheduler_type: Literal["cosine", "linear", "constant", "constant_with_warmup"] = "cosine"
    warmup_ratio: float = Field(default=0.1, ge=0, le=1)
    optim: Literal["adamw_torch", "adamw_torch_fused", "adamw_bnb_8bit"] = "adamw_torch_fused"
    weight_decay: float = Field(default=0.01, ge=0)
    max_grad_norm: float = Field(default=1.0, gt=0)
    head_l2: float = Field(default=0.02, gt=0)
    small_fix: Literal["heads", "layers"] = "layers"
    replay_rows: int | None = Field(default=None, ge=0)
    load_best_model_at_end: bool = True
    torch_compile: bool = False
    bf16: bool | None = None  # None: where the hardware has it.
    seed: int = Field(default=0, ge=0, lt=2**31)
    save_seconds: float = Field(default=120, ge=0)
    report_to: Literal["none", "wandb"] = "none"


class TrainConfig(Settings):
    model: ModelOptions = ModelOptions()
    training: TrainingOptions = TrainingOptions()

    def recipe(self) -> dict[str, Any]:
        """Everything that can change the weights."""
        return self.model_dump(mode="json", exclude={"training": {"save_seconds", "report_to"}})


def default_profile() -> str:
    """`full` on a GPU that torch can use, and `quick` elsewhere."""
    if not shutil.which("nvidia-smi"):  # Spares loading torch just to learn that no run is needed.
        return "quick"
    import torch

    return "full" if torch.cuda.is_available() else "quick"


def resolve_config(profile: str, *layers: str | Path | Mapping[str, Any] | None) -> TrainConfig:
    """The profile with each layer, a YAML file or a mapping, laid over it in turn."""
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    merged: dict[str, Any] = {}
    config = TrainConfig()
    for layer in (_PROFILES / f"{profile}.yaml", *layers):
        if layer is None:
            continue
        source = "training config" if isinstance(layer, Mapping) else layer
        for key, value in (layer if isinstance(layer, Mapping) else read_yaml(Path(layer))).items():
            section, dot, option = ("training.bf16" if key == "bf16" else str(key)).partition(".")
            options = {option: value} if dot else value or {}
            if section not in TrainConfig.model_fields:
                raise SeamsError(f"{source}: unknown key '{key}'.")
            if not isinstance(options, Mapping):
                raise SeamsError(f"{source}: '{key}' must hold keys and values.")
            merged[section] = merged.get(section, {}) | dict(options)
        config = validated(TrainConfig, merged, source)
    return config
