"""Split a model's reply into its thought and its answer.

Standard library only, and no project imports: this file is copied into exported models.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Split(NamedTuple):
    answer: str
    thought: str | None  # None if absent, "" if the block is blank.
    form: str | None  # The spelling that matched. It ends in "_closer_only" if there was no opener.
    closed: bool  # False if the text ends inside the thought.


_TAGS = {
    "think": ("<think>", "</think>"),
    "thinking": ("<thinking>", "</thinking>"),
    "kimi": ("◁think▷", "◁/think▷"),
    "mistral": ("[THINK]", "[/THINK]"),
    "gemma": ("<|channel>thought", "<channel|>"),
    "seed": ("<seed:think>", "</seed:think>"),
}
_ANY_TAG = re.compile("|".join(re.escape(tag) for pair in _TAGS.values() for tag in pair))
_FORM_OF = {tag: form for form, pair in _TAGS.items() for tag in pair}

_FENCE = r"^[ \t]*(?P<fence>`{3,}(?=[^`\n]*$)|~{3,}).*?(?:^[ \t]*(?P=fence)[`~]*(?=[ \t\r]*$|[<◁\[])|\Z)"
_INLINE = r"(?<!`)(?P<ticks>`{1,3})(?!`)[^\n]{1,400}?(?<!`)(?P=ticks)(?!`)"
_CODE = re.compile(f"{_FENCE}|{_INLINE}", re.MULTILINE | re.DOTALL)
_SENTENCE_GOES_ON = re.compile(r"""[ ][a-z(]|[.,;:)"'”’]""")

_HARMONY_START = re.compile(r"\s*(?:<\|start\|>assistant\s*)?<\|channel\|>")
_HARMONY_MESSAGE = re.compile(
    r"<\|channel\|>(\w+)(.{0,200}?)<\|message\|>(.*?)(<\|(?:end|return|call|start)\|>|(?=<\|channel\|>)|\Z)",
    re.DOTALL,
)


def split_thought(text: str) -> Split:
    """The answer and the thought in `text`, both trimmed. Text with no thought comes back unchanged.

    An opener counts only at the start of a line, and no tag counts inside code. A block that never
    closes is all thought. Text around a block stays in the answer, joined by a blank line.
    """
    if "<|channel|>" in text and _HARMONY_START.match(text) and (split := _harmony(text)):
        return split
    if "assistantfinal" in text and text.lstrip().startswith("analysis"):
        thought, _, answer = text.lstrip().removeprefix("analysis").partition("assistantfinal")
        return Split(answer.strip(), thought.strip(), "glued_harmony", True)
    if "<" in text or "◁" in text or "THINK]" in text:
        for form in dict.fromkeys(_FORM_OF[tag] for tag in _ANY_TAG.findall(text)):
            if split := _tagged(text, form):
                return split
    return Split(text, None, None, True)


def _harmony(text: str) -> Split | None:
    messages = _HARMONY_MESSAGE.findall(text)
    if not messages:
        return None
    thoughts = [body for channel, _, body, _ in messages if channel == "analysis"]
    answers = [body for channel, _, body, _ in messages if channel == "final"]
    last_channel, _, _, last_end = messages[-1]
    closed = last_channel != "analysis" or bool(last_end)
    return Split(_joined(answers), _joined(thoughts) if thoughts else None, "harmony", closed)


def _tagged(text: str, form: str) -> Split | None:
    opener, closer = _TAGS[form]
    answers: list[str] = []
    thoughts: list[str] = []
    rest = text

    first_opener = _find_opener(text, opener)
    head = text if first_opener is None else text[:first_opener]
    if (end := _find_lone_closer(head, opener, closer)) is not None:
        thoughts.append(text[:end])
        rest = text[end + len(closer) :]
        form += "_closer_only"

    # A model stuck in a loop can open thousands of blocks; the rest of such a reply stays as it is.
    while len(thoughts) < 100 and (start := _find_opener(rest, opener)) is not None:
        answers.append(rest[:start])
        inside = rest[start + len(opener) :].lstrip().removeprefix(opener)
        end = _find_closer(inside, closer)
        if end is None:
            return Split(_joined(answers), _joined([*thoughts, inside]), form, False)
        thoughts.append(inside[:end])
        rest = inside[end + len(closer) :]
    return Split(_joined([*answers, rest]), _joined(thoughts), form, True) if thoughts else None


def _find_opener(text: str, opener: str) -> int | None:
    return next((at for at in _outside_code(text, opener) if _starts_line(text, at)), None)


def _find_closer(text: str, closer: str) -> int | None:
    found = list(_outside_code(text, closer))
    if found:
        return next((at for at in found if not _mentioned(text, at, closer)), found[0])
    return _behind_stray_backticks(text, closer)


def _find_lone_closer(text: str, opener: str, closer: str) -> int | None:
    """Where a thought ends whose opener the chat template put in the prompt."""
    named = next(_outside_code(text, opener), len(text))
    for at in _outside_code(text, closer):
        if _starts_line(text, at) or (at < named and not _mentioned(text, at, closer)):
            return at
    return None if opener in text else _behind_stray_backticks(text, closer, own_line=True)


def _behind_stray_backticks(text: str, closer: str, *, own_line: bool = False) -> int | None:
    """A closer that only looks like code, because the thought left a backtick or a fence open."""
    at = text.find(closer)
    if at < 0 or text.count("`") % 2 == 0 or text[at - 1 : at] == "`":
        return None
    return at if not own_line or _starts_line(text, at) else None


def _outside_code(text: str, tag: str) -> Iterator[int]:
    at = text.find(tag)
    if at < 0:
        return
    spans = (match.span() for match in _CODE.finditer(text))
    # Looking for code is slow, and no tag before the first backtick or fence can be in any.
    start = end = min((found for mark in ("`", "~~~") if (found := text.find(mark)) >= 0), default=len(text))
    while at >= 0:
        while end <= at:
            start, end = next(spans, (len(text), len(text)))
        if at < start:
            yield at
        at = text.find(tag, at + len(tag))


def _starts_line(text: str, at: int) -> bool:
    while at and text[at - 1] in " \t\ufeff":
        at -= 1
    return at == 0 or text[at - 1] in "\r\n"


def _mentioned(text: str, at: int, tag: str) -> bool:
    """Whether the tag stands as a word in a sentence."""
    after_a_word = at > 0 and text[at - 1] in " \"'“‘(" and not _starts_line(text, at)
    return after_a_word and bool(_SENTENCE_GOES_ON.match(text, at + len(tag)))


def _joined(parts: list[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, parts)))
