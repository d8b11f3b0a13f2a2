"""The rules that set a label from a row's text. Standard library only."""

import re

# Every span is bounded, so that a long run of brackets or stars costs linear time.
_LINE_MARK = re.compile(
    r"\n[ \t]{0,8}(?:"
    r"#{1,6}[ \t]+\S"  # heading
    r"|```|~~~"  # code fence
    r"|[-*+][ \t]+\S"  # bullet
    r"|\|?[ \t]{0,8}:?-{2,200}:?[ \t]{0,8}\|"  # the rule under a table's header
    r")"
)
# One numbered line is as often a sentence ("1945. That was the year"), so a list needs two.
_NUMBERED = re.compile(r"\n[ \t]{0,8}\d{1,3}[.)][ \t]+\S")
_LINK = re.compile(r"\[[^\[\]\n]{1,200}\]\((?:https?://|mailto:|www\.|[/#.])[^\s)]{0,2000}[) ]")
_STARS = re.compile(
    r"\*(?<![A-Za-z0-9*)]\*)(\*{0,2})[^\s*](?:[^*\n]{0,300}[^\s*])?\*\1(?![A-Za-z0-9*(])",
)
_UNDERSCORES = re.compile(r"_(?<![^\s(]_)[^\W_](?:[^_\n]{0,300}[^\s_])?_(?!\w)")


def is_markdown(text: str) -> bool:
    """Whether `text` has a heading, list, table, code fence, link or emphasis."""
    lines = "\n" + text
    return bool(
        _LINE_MARK.search(lines)
        or _STARS.search(text)
        or len(_NUMBERED.findall(lines)) > 1
        or ("](" in text and _LINK.search(text))
        or _UNDERSCORES.search(text)
    )


def holds(rule: str, response: str | None, thought_state: str) -> bool | None:
    """Whether a rule of the schema is true of a row. None if the thought is hidden or there is no answer."""
    if rule in ("thought_absent", "thought_empty", "thought_present"):
        return None if thought_state == "hidden" else rule == f"thought_{thought_state}"
    if rule in ("markdown", "not_markdown"):
        if not response or response.isspace():
            return None
        return is_markdown(response) == (rule == "markdown")
    raise ValueError(f"Unknown rule '{rule}'.")
