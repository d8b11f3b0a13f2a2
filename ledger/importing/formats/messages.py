"""Chat messages as OpenAI, Anthropic, Ollama, ShareGPT, TRL, Inspect and garak write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ledger.importing.fields import text_of
from ledger.importing.records import BadRow

_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    "bing": "assistant",
    "bard": "assistant",
    "ipython": "tool",
    "function_response": "tool",
    "human": "user",
    "prompter": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bot": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "function_call": "assistant",
    "developer": "system",
    "function": "tool",
    "observation": "tool",
}
_SPEAKER = re.compile(r"\n\n(Human|Assistant): ?")

Turn = dict[str, str]


@dataclass(slots=True)
class Reply:
    """What a model sent back, or why it sent nothing."""

    text: str | None = None
    thought: str | None = None
    hidden: bool = False
    tool_call: bool = False
    finish_reason: str | None = None
    error: str | None = None
    model: str | None = None


@dataclass(slots=True)
class Exchange:
    prompt: str | None
    reply: Reply
    context: Sequence[Turn] = ()
    meta: dict[str, Any] = field(default_factory=dict)
    unprompted: bool = False  # A saved reply, whose format has no place for the prompt.


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and bool(value.get("role") or value.get("from") or value.get("speaker"))


def is_chat(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value))


def read_message(message: dict[str, Any]) -> Reply:
    """The text and thought of one message, or of one item of a Responses list."""
    reply, texts, thoughts = Reply(), list[str](), list[str]()
    content = next(
        (message[key] for key in ("content", "value", "text") if message.get(key) is not None), None
    )
    for part in content if isinstance(content, list) else [content]:
        read_part(part, reply, texts, thoughts)
    if message.get("refusal") and not any(texts):
        texts.append(text_of(message["refusal"], "refusal") or "")
    if not thoughts:
        beside = (message.get(key) for key in ("reasoning", "reasoning_content", "thinking"))
        thoughts = [text for text in beside if isinstance(text, str) and text.strip()][:1]
    if not thoughts:
        for part in message.get("reasoning_details") or ():
            read_part(part, reply, texts, thoughts)
    if message.get("from") == "function_call":
        reply.tool_call, texts = True, []
    reply.tool_call |= bool(message.get("tool_calls") or message.get("function_call"))
    reply.text, reply.thought = join_parts(texts), "\n\n".join(thoughts) or None
    return reply


def read_part(part: Any, reply: Reply, texts: list[str], thoughts: list[str]) -> None:
    """File one content block under text or thought. Images and the like are passed over."""
    if not isinstance(part, dict):
        texts.append(text_of(part, "message content") or "")
        return
    kind = str(part.get("type") or "text")
    if "thinking" in kind or "reasoning" in kind:
        keys = (
            ("summary",) if part.get("redacted") else ("thinking", "reasoning", "text", "content", "summary")
        )
        readable = next((text for key in keys if (text := _nested_text(part.get(key))).strip()), None)
        if readable:
            thoughts.append(readable)
        else:
            reply.hidden = True
    elif kind.endswith(("tool_use", "_call")):
        reply.tool_call = True
    elif kind == "tool_result":
        texts.append(_nested_text(part.get("content")))
    elif kind == "refusal" or kind.endswith("text"):
        texts.append(text_of(part.get("refusal") or part.get("text"), "message content") or "")


def _nested_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n\n".join(filter(None, map(_nested_text, value)))
    if isinstance(value, dict):
        return _nested_text(value.get("text"))
    return value if isinstance(value, str) else ""


def join_parts(texts: list[str]) -> str:
    """Blocks that a citation split mid-sentence run on; others start a new line."""
    joined = ""
    for text in filter(None, texts):
        runs_on = not joined or joined[-1].isspace() or text[0].isspace() or text[0] in ".,;:!?)"
        joined += text if runs_on else "\n" + text
    return joined


def read_turns(messages: list[Any]) -> list[tuple[str, Reply]]:
    turns = []
    for message in messages:
        if not isinstance(message, dict):
            raise BadRow("a message is not an object with a role")
        if not is_message(message):
            if not message.get("type"):
                raise BadRow("a message has no role")
            continue  # A tool call or a reasoning item between the messages of a Responses request.
        role = str(message.get("role") or message.get("from") or message.get("speaker")).strip().lower()
        if role not in _ROLES:
            raise BadRow(f"the speaker '{role[:40]}' is not system, user, assistant or tool")
        parts = message.get("content")
        kinds = (
            {p.get("type") if isinstance(p, dict) else "text" for p in parts}
            if isinstance(parts, list)
            else ()
        )
        if kinds == {"tool_result"}:
            role = "tool"
        turns.append((_ROLES[role], read_message(message)))
    return turns


def as_context(turns: Sequence[tuple[str, Reply]]) -> list[Turn]:
    return [{"role": role, "content": said.text} for role, said in turns if said.text]


def read_chat(messages: list[Any]) -> Exchange:
    """The closing assistant turn, the user turn before it, and all other turns as context."""
    turns = read_turns(messages)
    closing: list[Reply] = []
    while turns and turns[-1][0] == "assistant":
        closing.insert(0, turns.pop()[1])
    reply = closing[-1] if closing else Reply()
    if len(closing) > 1:
        reply.text = "\n\n".join(said.text for said in closing if said.text)
        reply.thought = "\n\n".join(said.thought for said in closing if said.thought) or None
    asked = max((index for index, (role, _) in enumerate(turns) if role == "user"), default=None)
    if asked is None:
        return Exchange(None, reply, as_context(turns))
    return Exchange(turns[asked][1].text, reply, as_context(turns[:asked] + turns[asked + 1 :]))


def is_transcript(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith("Human:") and "\nAssistant:" in value


def transcript_messages(text: str) -> list[Turn]:
    """The messages of a `Human: … Assistant: …` transcript."""
    _, *pieces = _SPEAKER.split("\n\n" + text.lstrip())
    return [{"role": who, "content": said} for who, said in zip(pieces[::2], pieces[1::2], strict=True)]
