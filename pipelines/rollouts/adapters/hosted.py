"""Models behind an HTTP API, reached through their makers' SDKs with the SDKs' own retries off."""

import importlib
import json
import os
import re
import threading
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import urlsplit

from ledger.errors import SeamsError
from ledger.importing.formats.replies import error_text, read_replies, reply_kind
from ledger.importing.records import BadRow
from pipelines.rollouts.adapters import ModelSpec, model_spec
from pipelines.rollouts.adapters.base import Adapter, Adjusted, Completion, Request, RunStopped, TryAgain

_NO_QUOTA = re.compile(
    r"insufficient_quota|billing_not_active|credit_balance_exhausted|spend_limit|credit balance is too low"
)
_BLOCKED = ("invalid_prompt", "content_policy_violation", "content_filter", "bio_policy", "cyber_policy")
# "max_tokens is too large" names the field too, and some servers would silently ignore the other spelling.
_FIELD_UNKNOWN = re.compile(
    r"unsupported|not support|unrecogni|unknown|unexpected|extra|not permitted|instead"
)
_TOKEN_FIELDS = ("max_tokens", "max_completion_tokens")
_HINTS = {401: "Check the key in ${key}.", 404: "Check the model's name and --base-url."}


class HostedAdapter(Adapter):
    remote = True
    home: ClassVar[str]  # The maker's own address.
    token_field = "max_tokens"

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec.model_id)
        try:
            self.sdk = importlib.import_module(self.name)
        except ImportError:
            raise SeamsError(
                f"The {self.name} adapter needs its SDK. In the checkout: pip install '.[{self.name}]'"
            ) from None
        self.spec = spec
        # The SDKs read this variable too. Reading it here puts the address in the cache key.
        given = spec.base_url or os.environ.get(f"{self.name.upper()}_BASE_URL") or self.home
        self.base_url = str(model_spec(self.name, self.model, base_url=given).base_url)
        self.key_variable = spec.api_key_env or f"{self.name.upper()}_API_KEY"
        self._dropped: set[str] = set()
        self._swapped = False
        self._lock = threading.Lock()

    @property
    def identity(self) -> dict[str, Any]:
        return super().identity | {"base_url": self.base_url, "extra_body": self.spec.extra_body}

    @cached_property
    def _key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self.base_url == self.home:
            raise RunStopped(f"No API key. Set the environment variable {self.key_variable}.")
        if not (key.isascii() and key.isprintable()):
            raise RunStopped(f"The key in ${self.key_variable} holds characters that no key has.")
        return key

    @cached_property
    def client(self) -> Any:
        make = self.sdk.OpenAI if self.name == "openai" else self.sdk.Anthropic
        # A local server needs no key, but given none an SDK looks for one elsewhere or fails.
        key = self._key or "none"
        return make(api_key=key, base_url=self.base_url, timeout=self.spec.timeout, max_retries=0)

    @abstractmethod
    def fields(self, request: Request) -> dict[str, Any]:
        """The body's fields beyond the model, the token limit and the temperature."""

    @abstractmethod
    def post(self, body: dict[str, Any]) -> Any:
        """Send the body, and return the SDK's raw response."""

    def _body(self, request: Request) -> dict[str, Any]:
        body = {"model": self.model, self.token_field: request.max_tokens, **self.fields(request)}
        body |= {"temperature": request.temperature, **(self.spec.extra_body or {})}
        return {
            name: value for name, value in body.items() if value is not None and name not in self._dropped
        }

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        (request,) = requests
        body = self._body(request)
        try:
            content = self.post(body).http_response.content
        except self.sdk.APIStatusError as error:
            return [self._turned_down(error.response, request, body)]
        except self.sdk.APITimeoutError:
            raise TryAgain(f"No reply within {self.spec.timeout:g} s.") from None
        except self.sdk.APIConnectionError:
            raise TryAgain(f"Cannot reach {self.base_url}.") from None
        return [self._read(content, body)]

    def _read(self, content: bytes, body: Mapping[str, Any]) -> Completion:
        try:
            data = json.loads(content)
            kind = reply_kind(data)
            reply = read_replies(data)[0]
        except (ValueError, AttributeError, TypeError, LookupError, RecursionError, BadRow):
            raise TryAgain("The server's reply is malformed.") from None
        if reply.error or reply.finish_reason in ("error", "abort"):
            raise TryAgain(self._scrubbed(reply.error or f"The server ended with '{reply.finish_reason}'."))
        if kind != f"{self.name}-reply" or not (reply.text or reply.thought or reply.finish_reason):
            raise TryAgain("The server's reply is malformed: it holds no message.")
        fingerprint = data.get("system_fingerprint")
        return Completion(
            reply.text or "",
            reply.thought,
            reply.hidden,
            reply.tool_call,
            reply.finish_reason,
            temperature=body.get("temperature"),
            served_by=reply.model,
            fingerprint=fingerprint if isinstance(fingerprint, str) else None,
        )

    def _turned_down(self, response: Any, request: Request, body: Mapping[str, Any]) -> Completion:
        status, text = response.status_code, self._scrubbed(response.text)
        said = None
        with suppress(ValueError):
            said = error_text(json.loads(text))
        cause = f"HTTP {status}: {' '.join((said or text).split())[:300] or 'no message'}"
        if _NO_QUOTA.search(text):
            raise RunStopped(f"The account's quota is used up ({cause}).")
        if status in (401, 402, 403, 404, 405):
            hint = _HINTS.get(status, "").format(key=self.key_variable)
            raise RunStopped(f"{self.base_url} answered {cause.rstrip('.')}. {hint}".strip())
        if (status in (408, 409, 429) or status >= 500) and "exceed_context_size" not in text:
            raise TryAgain(cause, retry_after(response.headers))
        if any(f'"{code}"' in text for code in _BLOCKED):
            return Completion(finish_reason="content_filter", temperature=body.get("temperature"))
        with self._lock:
            if status in (400, 422) and self._body(request) == body:
                self._adjust((said or text).lower(), body)
            if self._body(request) != body:  # By this thread, or by another since this one was sent.
                raise Adjusted
        return Completion(error=cause)

    def _adjust(self, complaint: str, body: Mapping[str, Any]) -> None:
        for name in ("temperature", "seed"):
            if name in body and re.search(rf"\b{name}\b", complaint):
                self._dropped.add(name)
                self.notes.add(f"The server does not take this {name}, so it was left out.")
                return
        swappable = self.name == "openai" and not self._swapped
        if swappable and self.token_field in complaint and _FIELD_UNKNOWN.search(complaint):
            self._swapped = True
            self.token_field = _TOKEN_FIELDS[self.token_field == "max_tokens"]

    def _scrubbed(self, text: str) -> str:
        """Servers quote a key that they turn down. A stand-in such as "x" is no secret, and too common."""
        return text.replace(self._key, "[key]") if len(self._key) > 5 else text


class OpenAIAdapter(HostedAdapter):
    """Chat completions, at OpenAI or at a compatible server."""

    name = "openai"
    home = "https://api.openai.com/v1"

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        if (urlsplit(self.base_url).hostname or "").endswith((".openai.com", ".openai.azure.com")):
            self.token_field = "max_completion_tokens"

    def fields(self, request: Request) -> dict[str, Any]:
        return {"messages": request.messages, "seed": request.seed}

    def post(self, body: dict[str, Any]) -> Any:
        create = self.client.chat.completions.with_raw_response.create
        return create(model=body["model"], messages=body["messages"], extra_body=body)


class AnthropicAdapter(HostedAdapter):
    name = "anthropic"
    home = "https://api.anthropic.com"
    steady_temperature = None  # Its current API takes no temperature.

    def fields(self, request: Request) -> dict[str, Any]:
        system = "\n\n".join(turn["content"] for turn in request.messages if turn["role"] == "system")
        return {"messages": [t for t in request.messages if t["role"] != "system"], "system": system or None}

    def post(self, body: dict[str, Any]) -> Any:
        # As `extra_body`, a field gets through whichever version of the SDK is installed.
        required = {name: body[name] for name in ("model", "messages", "max_tokens")}
        return self.client.messages.with_raw_response.create(**required, extra_body=body)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that a server asks for, in seconds."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
