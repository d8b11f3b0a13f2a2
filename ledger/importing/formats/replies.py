"""Saved API replies and the envelopes that batch jobs put around them."""

from typing import Any

from ledger.importing.fields import dig, text_of
from ledger.importing.formats.messages import (
    Reply,
    is_chat,
    is_message,
    join_parts,
    read_chat,
    read_message,
    read_part,
)


def reply_kind(data: dict[str, Any]) -> str | None:
    """The API whose reply this is, if it is one."""
    if isinstance(data.get("choices"), list) and isinstance(dig(data, "choices", 0), dict):
        return "openai-reply"
    if data.get("object") == "response" or (
        isinstance(data.get("output"), list) and dig(data, "output", 0, "type") in ("message", "reasoning")
    ):
        return "openai-responses"
    if isinstance(data.get("content"), list) and (data.get("type") == "message" or "stop_reason" in data):
        return "anthropic-reply"
    if isinstance(data.get("done"), bool) or is_message(data.get("message")):
        return "ollama"
    return None


def error_text(error: Any) -> str | None:
    """The message of an error field; None if it tells of no error."""
    if isinstance(error, dict):
        inner = error_text(error.get("error"))
        words = (error.get("code") or error.get("type"), error.get("message"))
        return (
            inner
            or ": ".join(str(word) for word in words if word)
            or (str(error) if any(error.values()) else None)
        )
    text = str(error).strip()[:500] if error else ""
    return None if text.lower() in ("", "none", "null", "nan", "na", "n/a", "false", "no", "0", "-") else text


def read_replies(value: Any) -> list[Reply]:
    """The replies in a response field: text, a message, an API's reply, or a list of those."""
    if isinstance(value, list):
        if is_chat(value):
            return [read_chat(value).reply]
        if value and all(isinstance(part, dict) and part.get("type") for part in value):
            return [read_message({"content": value})]
        failed = [Reply(error="no output")]
        return [r for item in value for r in (failed if item is None else read_replies(item))] or [Reply()]
    if not isinstance(value, dict):
        return [Reply(text_of(value, "response"))]
    replies = _read_object(value)
    if isinstance(value.get("model"), str):
        for reply in replies:
            reply.model = value["model"]
    return replies


def _read_object(data: dict[str, Any]) -> list[Reply]:
    if (status := data.get("status_code")) is not None:
        if str(status) != "200" or not isinstance(data.get("body"), dict):
            return [Reply(error=f"HTTP {status}: {error_text(dig(data, 'body', 'error')) or 'no reply'}")]
        return read_replies(data["body"])
    if data.get("type") == "succeeded" and isinstance(data.get("message"), dict):
        return read_replies(data["message"])
    error = error_text(data.get("error"))
    if data.get("type") in ("errored", "canceled", "expired"):
        return [Reply(error=error or data["type"])]

    kind = reply_kind(data)
    if kind == "openai-reply":
        return [_read_choice(choice) for choice in data["choices"]]
    if kind == "openai-responses":
        reply = _read_output(data)
    elif kind == "ollama":
        message = data.get("message")
        reply = read_message(
            message if isinstance(message, dict) else data | {"content": data.get("response")}
        )
        reply.finish_reason = "incomplete" if data.get("done") is False else text_of(data.get("done_reason"))
    elif kind or is_message(data) or "content" in data or "text" in data:
        reply = read_message(data)
        reply.finish_reason = text_of(data.get("stop_reason") or data.get("finish_reason"))
    elif error or "choices" in data or not any(data.values()):
        return [Reply(error=error or "no reply")]
    else:
        reply = Reply(text_of(data, "response"))
    reply.error = error
    return [reply]


def _read_choice(choice: dict[str, Any]) -> Reply:
    reply = read_message(choice.get("message") or choice)
    reason = choice.get("finish_reason") or choice.get("stop_reason")
    reply.finish_reason, reply.error = text_of(reason), error_text(choice.get("error"))
    return reply


def _read_output(data: dict[str, Any]) -> Reply:
    reply, texts, thoughts = Reply(), list[str](), list[str]()
    for item in data.get("output") or ():
        if dig(item, "type") != "message":
            read_part(item, reply, texts, thoughts)
        elif item.get("phase") != "commentary":
            texts.append(read_message(item).text or "")
    reply.text, reply.thought = join_parts(texts), "\n\n".join(thoughts) or None
    status = text_of(data.get("status"))
    reason = text_of(dig(data, "incomplete_details", "reason"))
    if status in ("incomplete", "in_progress", "queued"):
        status = reason if reason in ("content_filter", "max_output_tokens") else "incomplete"
    reply.finish_reason = status
    return reply
