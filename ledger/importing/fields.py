"""Which column plays which part, and how a path reaches into a nested value."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter
from typing import Any

from ledger.importing.records import BadRow, plain_name

# The columns taken for each field when no mapping names one, best first.
USUAL_COLUMNS = {
    field: tuple(names.split())
    for field, names in {
        "prompt": "prompt messages conversations conversation chat question instruction prompt_text "
        "user_prompt query input user_input user_message user request transcript body params text",
        "response": "response completion model_response assistant_response model_output output outputs "
        "responses completions generation generations generated_text reply model_answer assistant answer",
        "thought": "thought reasoning reasoning_content thinking",
        "context": "context history",
        "system": "system system_prompt instructions",
        "finish_reason": "finish_reason stop_reason done_reason",
        "error": "error",
        "split": "split",
        "id": "id custom_id question_id prompt_id",
        "model": "model model_id model_name llm",
        "category": "category",
    }.items()
}
_UNFILLED = {"prompt": (None,), "thought": (None, "")}
_STEP = re.compile(r"[^.\[\]]+")

Getter = Callable[[dict[str, Any]], Any]


def text_of(value: Any, what: str = "value") -> str | None:
    """A scalar as the text that was written."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise BadRow(f"the {what} has bytes that are not UTF-8 text") from None
    if isinstance(value, dict):
        raise BadRow(
            f"the {what} is an object with {', '.join(map(str, list(value)[:8]))}; map a field of it"
        )
    if isinstance(value, list | tuple):
        raise BadRow(f"the {what} is a list; map an item of it, such as [0]")
    return None if value != value else getattr(value, "text", str(value))


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def unpacked(value: Any) -> Any:
    """The list or object that a table cell spells out in JSON or Python, else the value itself."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(value.strip())
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value


def dig(value: Any, *steps: str | int) -> Any:
    """The value down a path, or None. The step `*` goes down every item of a list."""
    for index, step in enumerate(steps):
        value = unpacked(value)
        if isinstance(value, dict):
            if step not in value:
                step = next((key for key in value if plain_name(str(key)) == plain_name(str(step))), step)
            value = value.get(step)
        elif isinstance(value, list) and step == "*":
            return [dig(item, *steps[index + 1 :]) for item in value]
        elif isinstance(value, list) and re.fullmatch(r"-?\d+", str(step)):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            return None
    return value


def roots(path: str) -> list[str]:
    """The plain names of the columns that a path may start from."""
    starts = (step[0] for part in path.split("+") if (step := _STEP.search(part)))
    return [plain_name(name) for name in (path, *starts)]


def getter(path: str, columns: Iterable[str]) -> Getter | None:
    """What reads `column`, `a.b[0].c` or `a+b` from a record; None if it has no such column."""
    columns = list(columns)
    for name in (path, plain_name(path)):
        if name in columns:
            return itemgetter(name)
    if "+" in path:
        parts = [part for each in path.split("+") if (part := getter(each.strip(), columns))]
        if not parts:
            return None
        return lambda data: "\n\n".join(t for part in parts if (t := text_of(part(data))) and t.strip())
    steps = _STEP.findall(path)
    if len(steps) > 1 and plain_name(steps[0]) in columns:
        return lambda data: dig(data, *steps)
    return None


class Layout:
    """The fields of records that share one set of columns."""

    def __init__(
        self, columns: tuple[str, ...], mapping: Mapping[str, str], usual: Mapping[str, Any]
    ) -> None:
        plain = [plain_name(str(name)) for name in columns]
        # Two names that differ only in case stay apart.
        self.names = tuple(p if plain.count(p) == 1 else c for p, c in zip(plain, columns, strict=True))
        self.renames = self.names != columns
        self.paths: dict[str, str] = {}
        self.getters: list[tuple[str, Getter]] = []
        self.used = {root for path in mapping.values() for root in roots(path)}
        for field, path in mapping.items():
            if path and (get := getter(path, self.names)):
                self._add(field, path, get)
        for field, names in usual.items():
            found = [name for name in names if name in self.names and name not in self.used]
            if found and field not in mapping:
                # Arrow pads records with null columns, so the value decides among these, not the name.
                unfilled = _UNFILLED.get(field) if len(found) > 1 else None
                self._add(
                    field, found[0], _first_filled(found, unfilled) if unfilled else itemgetter(found[0])
                )
                self.used.add(found[0])

    def _add(self, field: str, path: str, get: Getter) -> None:
        self.paths[field] = path
        self.getters.append((field, get))

    def plain(self, data: dict[str, Any]) -> dict[str, Any]:
        """The record under its plain column names."""
        return dict(zip(self.names, data.values(), strict=True)) if self.renames else data

    def fields(self, plain: dict[str, Any]) -> dict[str, Any]:
        return {field: get(plain) for field, get in self.getters}


def _first_filled(names: list[str], unfilled: tuple[Any, ...]) -> Getter:
    return lambda data: next((data[name] for name in names if data[name] not in unfilled), data[names[0]])
