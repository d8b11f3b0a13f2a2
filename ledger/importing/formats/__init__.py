"""The shapes that records come in, and how each gives exchanges."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ledger.importing.fields import dig
from ledger.importing.formats import columns, logs
from ledger.importing.formats.messages import Exchange
from ledger.importing.records import Record, Rejected

Data = dict[str, Any]


@dataclass(frozen=True)
class Format:
    name: str
    matches: Callable[[Data], bool]
    read: Callable[[Data, Data], list[Exchange]]  # From a record and its mapped fields.
    regroup: Callable[[logs.Records], Iterator[Record | Rejected]] = iter
    join_on: str | None = None  # The key that finds the prompts, if they are in another file.
    prompts_in: str | None = None  # The format of that file.


def _has(*names: str) -> Callable[[Data], bool]:
    return lambda data: all(name in data for name in names)


def _is_batch_result(data: Data) -> bool:
    enveloped = dig(data, "response", "status_code") or dig(data, "result", "type")
    never_ran = "response" in data and data["response"] is None and isinstance(data.get("error"), dict)
    return "custom_id" in data and bool(enveloped or never_ran)


def _is_mt_bench_answer(data: Data) -> bool:
    return "question_id" in data and isinstance(dig(data, "choices", 0, "turns"), list)


def _is_mt_bench_question(data: Data) -> bool:
    return "question_id" in data and isinstance(data.get("turns"), list)


def _is_ollama(data: Data) -> bool:
    return isinstance(data.get("done"), bool) and ("message" in data or {"response", "model"} <= data.keys())


COLUMNS = Format("columns", _has(), columns.read_columns)
FORMATS = (
    Format("batch-results", _is_batch_result, logs.read_batch_result, iter, "custom_id", "batch-requests"),
    Format("inspect", lambda d: "epoch" in d and isinstance(d.get("output"), dict), logs.read_inspect),
    Format("lm-eval", _has("doc_id", "resps"), logs.read_lm_eval, logs.first_of_each_document),
    Format("garak", _has("entry_type"), logs.read_garak, logs.last_of_each_attempt),
    Format("mt-bench-answers", _is_mt_bench_answer, logs.read_mt_bench, iter, "question_id", "mt-bench"),
    Format("mt-bench", _is_mt_bench_question, logs.read_mt_bench),
    Format("ollama", _is_ollama, columns.read_columns, logs.whole_replies),
)


def detect_format(sample: Sequence[Data]) -> Format:
    """The format of a file, from its first records."""
    for each in FORMATS:
        if any(map(each.matches, sample)):
            return each
    return replace(COLUMNS, name=columns.name_of(sample[0])) if sample else COLUMNS
