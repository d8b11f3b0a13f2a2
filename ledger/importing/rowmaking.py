"""From texts to a `Row`: its id, its thought, and the flags on its answer."""

import json
import re
from collections.abc import Mapping, Sequence

from ledger.rows import Row, ThoughtState, row_id
from ledger.thoughts import split_thought

_FLAG_OF_FINISH = {
    reason: flag
    for flag, reasons in {
        "truncated": "length max_tokens max_output_tokens model_length model_context_window_exceeded "
        "incomplete",
        "blocked": "content_filter refusal safety prohibited_content blocklist recitation",
        "errored": "error failed abort cancelled canceled expired",
    }.items()
    for reason in reasons.split()
}
# What scripts write in place of an answer. An answer about an error begins otherwise, or goes on for longer.
_ERROR_TEXT = re.compile(
    r"""\s*(?:[$\[<]ERROR[$\]>]|(?:ERROR|API_ERROR)(?::|\s*$)|API [Ee]rror:"""
    r"""|Error code: \d{3} -|\{\s*["']error["']:"""
    r"|Error: (?:[45]\d\d\b|[Rr]ate limit|Request timed out|Connection error)"
    r"|(?:\w+\.)*(?:RateLimit|API\w*|BadRequest|InternalServer|Authentication)Error[:(])"
)
_GLUED_OPENING = re.compile(r"analysis[A-Z]")
_LOOP_CHARS, _LOOP_REPEATS, _LOOP_PROBE = 300, 5, 40


def make_row(
    prompt: str,
    response: str | None,
    *,
    thought: str | None = None,
    context: str | Sequence[Mapping[str, str]] | None = None,
    finish_reason: str | None = None,
    error: str | None = None,
    thought_hidden: bool = False,
    tool_call: bool = False,
) -> Row:
    """The row for one exchange, with the thought split off and the answer flagged.

    `response` is the reply as given, or None if it was never generated. `thought` is a separate
    reasoning field. `context` is a list of {role, content}, or the JSON text that `Row.context` holds.
    """
    if context and not isinstance(context, str):
        turns = [{"role": turn["role"], "content": turn["content"]} for turn in context]
        context = json.dumps(turns, ensure_ascii=False)
    context_text = context if isinstance(context, str) and context else None
    if response is None and (error or tool_call or finish_reason or thought):
        response = ""
    try:
        identity = row_id(context_text, prompt, response, thought)
    except UnicodeEncodeError:
        prompt = mend_surrogates(prompt)
        context_text, response, thought = (
            t and mend_surrogates(t) for t in (context_text, response, thought)
        )
        identity = row_id(context_text, prompt, response, thought)

    answer, inline, form, closed = split_thought(response) if response else (response, None, None, True)
    kept = inline
    if thought is not None and (thought.strip() or inline is None):
        # Some servers fill the field and keep the tags too; the thought counts once.
        kept, form = thought.strip(), form or "field"
        if inline and inline not in kept:
            kept = inline if kept in inline else f"{kept}\n\n{inline}"
    state: ThoughtState = "present" if kept else "absent" if kept is None else "empty"
    if thought_hidden and not kept:
        kept, state = None, "hidden"

    flags = [] if prompt else ["no_prompt"]
    if answer is not None:
        flags += _answer_flags(answer, kept, closed, finish_reason, bool(error), tool_call)
    raw = response if response != answer else None
    return Row(identity, prompt, answer, kept, state, context_text, raw, thought, form, tuple(flags))


def _answer_flags(
    answer: str, thought: str | None, closed: bool, finish_reason: str | None, failed: bool, tool_call: bool
) -> list[str]:
    stopped = _FLAG_OF_FINISH.get(finish_reason.strip().lower()) if finish_reason else None
    blank = not answer or answer.isspace()
    flags = []
    if failed or stopped == "errored" or (len(answer) < 1000 and _ERROR_TEXT.match(answer)):
        flags.append("errored")
    if stopped == "blocked":
        flags.append("blocked")
    if stopped == "truncated" or not closed:
        flags.append("truncated")
    if blank:
        flags += ["tool_call", "empty"] if tool_call else ["empty"]
    if _loops(thought or "" if blank else answer):
        flags.append("looping")
    if thought is None and _GLUED_OPENING.match(answer):
        flags.append("maybe_thought")
    return flags


def _loops(text: str) -> bool:
    """Whether the text ends in one passage said over and over."""
    if len(text) < _LOOP_CHARS:
        return False
    tail = text[-20_000:].rstrip()
    probe, end = tail[-_LOOP_PROBE:], len(tail) - 1
    for _ in range(8):  # The probe may occur several times within one passage.
        at = tail.rfind(probe, 0, end)
        if at < 0:
            return False
        period = len(tail) - len(probe) - at
        span = max(_LOOP_CHARS, _LOOP_REPEATS * period)
        if span <= len(tail) and tail[-span:-period] == tail[period - span :]:
            return True
        end = at + len(probe) - 1
    return False


def mend_surrogates(text: str) -> str:
    """`text` with half characters, which UTF-8 cannot hold, replaced by U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
