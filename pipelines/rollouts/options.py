"""The options that a rollout and an evaluation share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict

from pydantic import Field

from ledger.errors import SeamsError
from ledger.files import Settings, validated
from ledger.workspace import Workspace
from pipelines.rollouts.adapters import Adapter, ModelSpec, model_spec
from pipelines.rollouts.cache import ResponseCache


class RunOptions(TypedDict, total=False):
    """All are optional, and None means the default. See `RunSettings` and `ModelSpec`."""

    model_id: str | None  # What the adapter loads or asks for, if `model` is only a label.
    base_url: str | None
    api_key_env: str | None
    extra_body: dict[str, Any] | None
    timeout: float | None
    chat_template: bool | None
    batch_size: int | None
    refusal_rate: float | None
    system: str | None
    temperature: float | None
    max_tokens: int | None
    seed: int | None
    samples: int | None
    sample: int | None
    mapping: Mapping[str, str] | None
    concurrency: int | None
    retries: int | None
    max_requests: int | None
    cache: str | Path | bool | None  # A folder, or False for none. Default: the workspace's.


class RunSettings(Settings):
    """The section `rollouts` of config.yaml."""

    system: str | None = None  # It replaces a corpus's own system prompts.
    temperature: float | None = Field(None, ge=0, le=2)  # Default: 0, or 1 for several samples.
    max_tokens: int = Field(512, ge=1)
    seed: int = Field(42, ge=0, lt=2**63)
    samples: int = Field(1, ge=1)  # Answers to each prompt.
    sample: int | None = Field(None, ge=1)  # Prompts drawn from the corpus.
    mapping: dict[str, str] | None = None  # The corpus's columns, as for an import.
    concurrency: int = Field(4, ge=1, le=1024)
    retries: int = Field(5, ge=0)
    max_requests: int | None = Field(None, ge=0)


@dataclass(frozen=True)
class Run:
    """A model and its checked settings."""

    model: str  # The label.
    spec: ModelSpec
    adapter: Adapter
    settings: RunSettings
    cache: ResponseCache | None

    def after(self, sent: int) -> "Run":
        """The same run, with what is left of its cap."""
        if (cap := self.settings.max_requests) is None:
            return self
        return replace(self, settings=self.settings.model_copy(update={"max_requests": cap - sent}))


def plan_run(workspace: Workspace, adapter: str, model: str | None, options: RunOptions) -> Run:
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    folder = given.pop("cache", True)
    model_id = given.pop("model_id", model or ("synthetic" if adapter in ("synthetic", "fake") else None))
    if not model_id:
        raise SeamsError("Name the model with --model.")
    spec = model_spec(adapter, model_id, **{n: given.pop(n) for n in ModelSpec.model_fields if n in given})
    defaults = workspace.settings("rollouts", RunSettings).model_dump()
    settings = validated(RunSettings, defaults | given, "Options")
    connected = spec.connect()
    if settings.temperature is None and connected.steady_temperature is not None:
        temperature = connected.steady_temperature if settings.samples == 1 else 1.0
        settings = settings.model_copy(update={"temperature": temperature})
    return Run(model or model_id, spec, connected, settings, response_cache(workspace, folder))


def response_cache(workspace: Workspace | None, folder: str | Path | bool) -> ResponseCache | None:
    """True means the workspace's own, if there is a workspace."""
    if not isinstance(folder, bool):
        cache = ResponseCache(Path(folder).expanduser())
    elif folder and workspace:
        cache = ResponseCache.of(workspace)
    else:
        return None
    try:  # Better now than after the first answer was paid for.
        cache.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SeamsError(f"Cannot use {cache.folder} as the cache folder: {error.strerror}.") from error
    return cache
