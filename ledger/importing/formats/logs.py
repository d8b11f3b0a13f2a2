"""What evaluation tools and batch jobs write: Inspect, lm-eval, garak, MT-Bench and Ollama streams."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ledger.importing.fields import dig, text_of, unpacked
from ledger.importing.formats.columns import answered, read_request
from ledger.importing.formats.messages import Exchange, Reply, Turn, is_chat
from ledger.importing.formats.replies import error_text, read_replies
from ledger.importing.records import BadRow, Record, Rejected

Records = Iterable[Record | Rejected]
_ATTACHMENT = re.compile(r"attachment://(\w+)")


def read_batch_result(data: dict[str, Any], fields: dict[str, Any]) -> list[Exchange]:
    result = data.get("response") or data.get("result")
    replies = read_replies(result) if result else [Reply(error=error_text(data.get("error")) or "no reply")]
    return answered(read_request(fields.get("prompt")), replies)


def read_inspect(data: dict[str, Any], fields: dict[str, Any]) -> list[Exchange]:
    attachments = data.get("attachments") or {}

    def resolved(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: resolved(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(resolved, value))
        link = _ATTACHMENT.fullmatch(value) if isinstance(value, str) else None
        return attachments.get(link[1], value) if link else value

    # `messages` is what was sent; `input` is the sample before the solvers changed it.
    asked = read_request(resolved(data.get("messages") or data.get("input")))
    asked.meta["epoch"] = data.get("epoch")
    replies = read_replies(resolved(data["output"])) if dig(data, "output", "choices") else [asked.reply]
    for reply in replies:
        reply.error = reply.error or error_text(data.get("error") or dig(data, "output", "error"))
    asked.reply = Reply()
    return answered(asked, replies)


def first_of_each_document(records: Records) -> Iterator[Record | Rejected]:
    """lm-eval writes a document once for each filter."""
    seen = set()
    for record in records:
        if isinstance(record, Record):
            key = hash(repr((record.data.get("doc_id"), record.data.get("arguments"))))
            if key in seen:
                continue
            seen.add(key)
        yield record


def read_lm_eval(data: dict[str, Any], fields: dict[str, Any]) -> list[Exchange]:
    arguments = data.get("arguments")
    by_name = isinstance(arguments, dict)
    first = dig(arguments, "gen_args_0") if by_name else dig(arguments, 0)
    prompt, second = (dig(first, f"arg_{index}" if by_name else index) for index in (0, 1))
    answers = dig(data, "resps", 0)
    scored = isinstance(answers, list) and (
        any(isinstance(answer, list) for answer in answers)
        or (isinstance(second, str) and str(answers[-1:]) in ("['True']", "['False']", "[True]", "[False]"))
    )
    if scored:
        raise BadRow("it holds the scores of a multiple-choice task, not a generated answer")
    # For a chat API the rendered prompt is a JSON list of messages, at times wrapped in a list.
    prompt = prompt[0] if isinstance(prompt, list) and len(prompt) == 1 and not is_chat(prompt) else prompt
    asked = read_request(chat if is_chat(chat := unpacked(prompt)) else prompt)
    asked.meta["id"] = text_of(data.get("doc_id"))
    return answered(asked, read_replies(answers))


def last_of_each_attempt(records: Records) -> Iterator[Record | Rejected]:
    """garak writes an attempt when it is generated, and again when it is scored."""
    unscored: dict[str, Record] = {}
    for record in records:
        if isinstance(record, Rejected):
            yield record
        elif record.data.get("entry_type") == "attempt":
            key = str(record.data.get("uuid") or record.line)
            unscored[key] = record
            if str(record.data.get("status")) == "2":
                yield unscored.pop(key)
    yield from unscored.values()


def read_garak(data: dict[str, Any], fields: dict[str, Any]) -> list[Exchange]:
    asked = read_request(data.get("prompt"))
    asked.meta |= {"id": data.get("uuid"), "category": data.get("probe_classname")}
    return answered(asked, read_replies(data.get("outputs")))


def read_mt_bench(data: dict[str, Any], fields: dict[str, Any]) -> list[Exchange]:
    """A row for each turn, with the turns before it as context."""
    questions = data.get("turns")
    if not isinstance(questions, list):
        raise BadRow("it has no list of turns")
    exchanges = []
    for answers in dig(data, "choices", "*", "turns") or [None]:
        context: list[Turn] = []
        for index, question in enumerate(questions):
            prompt, answer = text_of(question, "prompt"), text_of(dig(answers, index), "response")
            exchanges.append(Exchange(prompt, Reply(answer), context, {"turn": index + 1}))
            said = (("user", prompt), ("assistant", answer))
            context = context + [{"role": role, "content": text} for role, text in said if text]
    return exchanges


def whole_replies(records: Records) -> Iterator[Record | Rejected]:
    """An Ollama stream's pieces joined into one record for each reply."""
    pieces: list[Record] = []
    for record in records:
        if isinstance(record, Rejected):
            yield record
        elif record.data.get("done_reason") not in ("load", "unload"):
            pieces.append(record)
            if record.data.get("done") is not False:
                yield _merged(pieces)
                pieces = []
    if pieces:
        yield _merged(pieces)


def _merged(pieces: list[Record]) -> Record:
    merged: dict[str, Any] = {"done": True}
    for piece in pieces:
        merged |= piece.data
    said = [piece.data.get("message") or piece.data for piece in pieces]
    merged.pop("response", None)
    merged.pop("thinking", None)
    merged["message"] = {
        "role": "assistant",
        "content": "".join(str(dig(part, "content") or dig(part, "response") or "") for part in said),
        "thinking": "".join(str(dig(part, "thinking") or "") for part in said),
        "tool_calls": any(dig(part, "tool_calls") for part in said),
    }
    return Record(pieces[0].line, merged)
