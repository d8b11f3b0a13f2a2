"""Records with a prompt and a response somewhere in them: tables, chats, Alpaca, TRL and HH-RLHF."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ledger.importing.fields import is_blank, text_of, unpacked
from ledger.importing.formats.messages import (
    Exchange,
    Reply,
    Turn,
    as_context,
    is_chat,
    is_transcript,
    read_chat,
    read_message,
    read_turns,
    transcript_messages,
)
from ledger.importing.formats.replies import error_text, read_replies, reply_kind
from ledger.importing.records import BadRow

_SIDES = ("chosen", "rejected")
_CHAT_COLUMNS = ("messages", "conversations", "conversation", "chat")
_ASSISTANT = "\n\nAssistant:"
_BESIDE = frozenset(("thought", "context", "system", "finish_reason", "error"))


def name_of(data: dict[str, Any]) -> str:
    """What people call this shape."""
    if "custom_id" in data and ("body" in data or "params" in data):
        return "batch-requests"
    if is_transcript(data.get("chosen") or data.get("transcript")):
        return "hh-rlhf"
    if "instruction" in data and "output" in data:
        return "alpaca"
    named = {"conversations": "sharegpt", "messages": "chat", "chosen": "trl", "completions": "trl"}
    return reply_kind(data) or next((name for key, name in named.items() if key in data), "columns")


def read_columns(data: dict[str, Any], fields: dict[str, Any]) -> list[Exchange]:
    prompt, response = fields.get("prompt"), fields.get("response")
    if isinstance(prompt, str) and prompt is data.get("instruction") and not is_blank(data.get("input")):
        prompt = f"{prompt}\n{text_of(data['input'], 'input')}"  # Alpaca's prompt is both.
    if type(prompt) is str and type(response) is str and "done" not in data and not prompt.startswith("["):
        exchanges = [Exchange(prompt, Reply(response))]
    elif response is None and any(data.get(side) is not None for side in _SIDES):
        exchanges = _read_preference(data, prompt)
    else:
        exchanges = _read_pair(data, prompt, response)
    if not _BESIDE.isdisjoint(fields):
        _add_side_fields(exchanges, fields)
    return exchanges


def _read_pair(data: dict[str, Any], prompt: Any, response: Any) -> list[Exchange]:
    if isinstance(prompt, str):
        if any(prompt is data.get(name) for name in _CHAT_COLUMNS):
            prompt = unpacked(prompt)
        elif response is None and prompt is not data.get("prompt") and is_transcript(prompt):
            prompt = transcript_messages(prompt)
    asked = read_request(prompt)
    if reply_kind(data) and (response is None or response is data.get("output") or "done" in data):
        replies = read_replies(data)
        asked.unprompted = prompt is None
    elif response is None:
        return [asked]
    elif response is data.get("completions") and "labels" in data and isinstance(response, list):
        replies = [Reply("\n".join(text_of(step, "step") or "" for step in response))]
    else:
        replies = read_replies(response)
    return answered(asked, replies)


def answered(asked: Exchange, replies: list[Reply]) -> list[Exchange]:
    """One exchange for each reply. A closing assistant turn that is not among them was an earlier turn."""
    context, closing = asked.context, asked.reply.text
    if closing and all(closing != reply.text for reply in replies):
        context = [*context, {"role": "assistant", "content": closing}]
    several = len(replies) > 1
    return [
        Exchange(
            asked.prompt,
            reply,
            context,
            asked.meta | ({"choice": index} if several else {}),
            asked.unprompted,
        )
        for index, reply in enumerate(replies)
    ]


def read_request(value: Any) -> Exchange:
    """A prompt field: text, a list of messages, or the body of an API request."""
    if isinstance(value, list):
        if is_chat(value):
            return read_chat(value)
        if all(isinstance(part, dict) and part.get("type") for part in value):
            return Exchange(read_message({"content": value}).text, Reply())
    if isinstance(value, dict):
        for key in ("messages", "turns", "input", "prompt", "content", "text"):
            if value.get(key) is not None:
                asked = read_request(value[key])
                system = value.get("system") or value.get("instructions")
                asked.context = [*_system_turn(system), *asked.context]
                asked.reply.model = value["model"] if isinstance(value.get("model"), str) else None
                return asked
    return Exchange(text_of(value, "prompt"), Reply())


def _read_preference(data: dict[str, Any], prompt: Any) -> list[Exchange]:
    """Both sides as rows. Which one was preferred says nothing about a label."""
    sides = {side: data[side] for side in _SIDES if data.get(side) is not None}
    if prompt is None and all(map(is_transcript, sides.values())):
        # An answer may itself hold the markers, so the cut is the last one that both sides share.
        texts = list(sides.values())
        cut = _shared_start(texts).rfind(_ASSISTANT)
        if cut < 0:
            raise BadRow("the chosen and rejected transcripts share no prompt")
        prompt = transcript_messages(texts[0][:cut])
        sides = {
            side: text[cut + len(_ASSISTANT) :].removeprefix(" ")
            for side, text in zip(sides, texts, strict=True)
        }
    elif prompt is None and len(sides) == 2 and all(isinstance(text, str) for text in sides.values()):
        shared = _shared_start(sides.values())
        prompt = shared[: max(shared.rfind(" "), shared.rfind("\n"), 0)]
        sides = {side: text[len(prompt) :] for side, text in sides.items()}
    exchanges = []
    for side, value in sides.items():
        whole = read_chat(value) if is_chat(value) else None
        found = [whole] if whole and whole.prompt else answered(read_request(prompt), read_replies(value))
        exchanges += [replace(exchange, meta={"preference": side}) for exchange in found]
    return exchanges


def _shared_start(texts: Collection[str]) -> str:
    first, last = min(texts), max(texts)
    return first[: next((at for at, letter in enumerate(first) if letter != last[at]), len(first))]


def _add_side_fields(exchanges: list[Exchange], fields: dict[str, Any]) -> None:
    """Fill in what columns beside the prompt and the response say. A list has one item for each reply."""
    system, earlier = _system_turn(fields.get("system")), _earlier_turns(fields.get("context"))
    for index, exchange in enumerate(exchanges):
        thought, finish_reason, error = (
            value[index] if isinstance(value, list) and len(value) == len(exchanges) else value
            for value in map(fields.get, ("thought", "finish_reason", "error"))
        )
        reply = exchange.reply
        if reply.thought is None and not isinstance(thought, dict | bool):  # Those are request settings.
            reply.thought = text_of(thought, "thought")
        reply.finish_reason = reply.finish_reason or text_of(finish_reason, "finish reason") or None
        reply.error = reply.error or error_text(error)
        turns = [*earlier, *exchange.context]
        exchange.context = turns if turns[:1] == system else system + turns


def _system_turn(value: Any) -> list[Turn]:
    text = read_message({"content": value}).text if value else None
    return [{"role": "system", "content": text}] if text and text.strip() else []


def _earlier_turns(value: Any) -> list[Turn]:
    listed = unpacked(value)
    if is_chat(listed):
        return as_context(read_turns(listed))
    if isinstance(listed, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in listed):
        return [
            {"role": role, "content": text_of(text, "history") or ""}
            for pair in listed
            for role, text in zip(("user", "assistant"), pair, strict=True)
        ]
    if isinstance(value, list) and all(isinstance(token, int) for token in value):
        return []  # Ollama's token ids.
    return _system_turn(value)
