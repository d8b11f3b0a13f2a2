"""The ways to reach a model. An adapter's libraries load only when it is chosen."""

import os
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from ledger.errors import SeamsError, unknown
from ledger.files import Settings, validated
from pipelines.rollouts.adapters.base import Adapter, Completion, Request, RunStopped, TryAgain

__all__ = [
    "ADAPTERS",
    "Adapter",
    "Completion",
    "ModelSpec",
    "Request",
    "RunStopped",
    "TryAgain",
    "make_adapter",
]

ADAPTERS = ("hf", "openai", "anthropic", "synthetic")
_ONLY_FOR = {
    "base_url": ("openai", "anthropic"),
    "api_key_env": ("openai", "anthropic"),
    "extra_body": ("openai", "anthropic"),
    "chat_template": ("hf",),
    "refusal_rate": ("synthetic",),
}


class ModelSpec(Settings):
    """Which model, and how to reach it. It names the variable that holds a key, never the key."""

    adapter: Literal["hf", "openai", "anthropic", "synthetic"]
    model_id: str = Field(min_length=1)
    base_url: str | None = None
    api_key_env: str | None = None
    extra_body: dict[str, Any] | None = None  # More fields for each request, such as `thinking`.
    timeout: float = Field(600, gt=0)
    chat_template: bool = True
    batch_size: int = Field(8, ge=1)
    refusal_rate: float = Field(0.5, ge=0, le=1)

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("it must start with http:// or https:// and name a host")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("it is recorded, so it may hold no password or query; use --api-key-env")
        return url.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not (name.isidentifier() and name.isascii()):
            raise ValueError("give the name of an environment variable, not the key itself")
        return name

    @model_validator(mode="after")
    def _fits_adapter(self) -> Self:
        for name, adapters in _ONLY_FOR.items():
            if self.adapter not in adapters and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} is only for the {' or '.join(adapters)} adapter")
        return self

    def check_key_variable(self) -> None:
        """The name stays out of the error, and of every record, in case a key was given in its place."""
        if self.api_key_env and not os.environ.get(self.api_key_env, "").strip():
            raise SeamsError("The environment variable named for the API key is not set.")

    def connect(self) -> Adapter:
        self.check_key_variable()
        if self.adapter == "hf":
            from pipelines.rollouts.adapters.local import LocalAdapter

            return LocalAdapter(self.model_id, chat_template=self.chat_template, batch_size=self.batch_size)
        if self.adapter == "synthetic":
            from pipelines.rollouts.adapters.synthetic import SyntheticAdapter

            return SyntheticAdapter(self.model_id, refusal_rate=self.refusal_rate)
        from pipelines.rollouts.adapters.hosted import AnthropicAdapter, OpenAIAdapter

        return (OpenAIAdapter if self.adapter == "openai" else AnthropicAdapter)(self)


def model_spec(adapter: str, model_id: str, **options: Any) -> ModelSpec:
    """The checked description of a model. An option that is None takes its default."""
    adapter = "synthetic" if adapter == "fake" else adapter  # Its name in lm-refusal-eval.
    if adapter not in ADAPTERS:
        raise unknown("adapter", adapter, ADAPTERS)
    given = {name: value for name, value in options.items() if value is not None}
    return validated(ModelSpec, {"adapter": adapter, "model_id": model_id, **given}, "Model options")


def make_adapter(adapter: str, model_id: str, **options: Any) -> Adapter:
    """The adapter for a model. `options` are the other fields of `ModelSpec`. Nothing is sent yet."""
    return model_spec(adapter, model_id, **options).connect()
