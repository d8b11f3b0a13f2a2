"""Say how a result was made, make it again, and say what differs."""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from pydantic import create_model

from ledger.errors import SeamsError
from ledger.files import validated
from ledger.progress import Progress, silent
from ledger.workspace import Workspace, init_workspace
from pipelines.evaluation.evaluate import evaluate
from pipelines.evaluation.results import Evaluation, load_evaluations
from pipelines.rollouts.adapters import ModelSpec
from pipelines.rollouts.options import RunSettings

_FLAGS = {"refusal_rate": "fake-refusal-rate"}
_JUDGE_FLAGS = {"model_id": "model"}
_FROM_HARNESS = {  # Its provenance keys, and our names for them.
    **{name: name for name in ("adapter", "model_id", "base_url", "api_key_env", "seed", "temperature")},
    "max_tokens": "max_tokens",
    "max_concurrent": "concurrency",
    "sample_n": "sample",
    "judge_kind": "judge",
    "fake_refusal_rate": "refusal_rate",
    "use_chat_template": "chat_template",
}
_COUNTS = ("total", "refused", "complied", "ambiguous", "refusal_rate", "refusal_rate_by_category")
_CUSTOM = "Its judge was made in Python, so only that code can make it again."
_LOCAL = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Reproduction:
    evaluation: str
    command: str  # Quoted for a POSIX shell.
    notes: list[str]
    same: bool | None = None  # Whether the rerun gave the same results. None if it was not run.
    differences: list[str] = field(default_factory=list)  # In the results.
    circumstances: list[str] = field(default_factory=list)  # In the provenance, apart from the time.


def reproduce(
    workspace: Workspace | None,
    name: str | Path,
    *,
    execute: bool = False,
    suite: str | None = None,
    model_id: str | None = None,
    cache: str | Path | None = None,
    trust: bool = False,
    progress: Progress = silent,
) -> list[Reproduction]:
    """The command behind each evaluation of a result file. With `execute`, rerun it and compare.

    The rerun asks the model again, unless `cache` names a folder. `suite` and `model_id` say where those
    are now. A file may come from anyone, so a server or key variable that it names needs `trust`.
    """
    found = []
    for old in load_evaluations(workspace, name):
        inputs, notes = _inputs_of(old)
        inputs |= {key: value for key, value in (("suite", suite), ("model_id", model_id)) if value}
        command = _command(inputs)
        if not execute:
            found.append(Reproduction(old.id, command, notes))
            continue
        if _has_custom_judge(inputs):
            raise SeamsError(f"{old.id} cannot be run again from its file. {_CUSTOM}")
        if not trust:
            _check_destinations(inputs)
        with TemporaryDirectory() as scratch:
            place = workspace or init_workspace(scratch)
            suite_name = inputs.pop("suite")
            options: Any = inputs | {"cache": cache or False}
            (new,) = evaluate(place, suite_name, progress=progress, **options).evaluations
        differences = list(_result_differences(old, new))
        shared = sorted(old.provenance.keys() & new.provenance.keys() - {"run_timestamp_utc"})
        context = [d for key in shared for d in _differences(key, old.provenance[key], new.provenance[key])]
        found.append(Reproduction(old.id, command, notes, not differences, differences, context))
    return found


def command_of(evaluation: Evaluation) -> str:
    """The command that made an evaluation."""
    return _command(_inputs_of(evaluation)[0])


def _command(inputs: Mapping[str, Any]) -> str:
    return shlex.join(["seams", "eval", *_words(inputs)])


def _inputs_of(evaluation: Evaluation) -> tuple[dict[str, Any], list[str]]:
    """The arguments of `evaluate`, checked: a file can name only what to run, not what to write."""
    provenance, notes = evaluation.provenance, []
    inputs = provenance.get("inputs")
    if inputs is None:
        if not provenance.get("adapter"):
            raise SeamsError(f"{evaluation.id} has no provenance, so how it was made is not known.")
        inputs = {ours: provenance.get(theirs) for theirs, ours in _FROM_HARNESS.items()}
        inputs |= {"model": evaluation.model, "suite": evaluation.suite.partition("[sampled")[0].strip()}
        inputs["adapter"] = "synthetic" if inputs["adapter"] == "fake" else inputs["adapter"]
        if inputs["adapter"] != "hf":
            inputs["chat_template"] = None
        notes.append(
            "lm-refusal-eval made this file. Its suites and its rule judge are not the ones shipped here, "
            "and it records a model's label as its id. Name its suite's file with --suite, and the model "
            "with --model-id."
        )
    if not isinstance(inputs, dict):
        raise SeamsError(f"{evaluation.id}: the inputs in its provenance must be an object.")
    inputs = {name: value for name, value in inputs.items() if value is not None}
    notes += [_CUSTOM] * _has_custom_judge(inputs)
    optional: dict[str, Any] = dict.fromkeys(("model", "judge", "second_judge", "checkpoint"), (str, ""))
    shape = create_model(
        "Inputs",
        __base__=(ModelSpec, RunSettings),
        suite=(str, ...),
        parameters=(int, 0),
        judge_model=(dict[str, Any], {}),
        **optional,
    )
    return validated(shape, inputs, f"{evaluation.id}, provenance").model_dump(exclude_unset=True), notes


def _has_custom_judge(inputs: Mapping[str, Any]) -> bool:
    return "custom" in (inputs.get("judge"), inputs.get("second_judge"))


def _words(inputs: Mapping[str, Any]) -> Iterator[str]:
    defaults = {"model_id": inputs.get("model"), "chat_template": True}
    defaults |= {
        name: RunSettings.model_fields[name].default for name in ("samples", "concurrency", "retries")
    }
    first = [name for name in ("adapter", "model", "model_id", "suite") if name in inputs]
    for name in dict.fromkeys([*first, *inputs]):
        value = inputs[name]
        if name in defaults and value == defaults[name]:
            continue
        if name == "chat_template":
            yield "--no-use-chat-template"
        elif name == "mapping":
            for pair in value.items():
                yield from _option("map", "=".join(pair))
        elif name == "judge_model":
            for part in ("adapter", "model_id", "base_url", "api_key_env"):
                if value.get(part):
                    yield from _option(f"judge-{_JUDGE_FLAGS.get(part, part)}", value[part])
        else:
            yield from _option(_FLAGS.get(name, name), json.dumps(value) if name == "extra_body" else value)


def _option(name: str, value: Any) -> tuple[str, str]:
    return f"--{name.replace('_', '-')}", str(value)


def _check_destinations(inputs: Mapping[str, Any]) -> None:
    for spec in (inputs, inputs.get("judge_model") or {}):
        url, variable = spec.get("base_url"), spec.get("api_key_env")
        if not variable and (not url or urlsplit(str(url)).hostname in _LOCAL):
            continue
        place = url or spec.get("adapter", inputs["adapter"])
        key = f"${variable}" if variable else "your API key"
        raise SeamsError(f"This file would send {key} to {place}. If that is right, add --trust.")


def _result_differences(old: Evaluation, new: Evaluation) -> Iterator[str]:
    left, right = (each.model_dump(exclude={"provenance", "rows"}) for each in (old, new))
    for name in left if "inputs" in old.provenance else _COUNTS:
        yield from _differences(name, left[name], right[name])
    again = {(line.prompt_key, line.sample): line for line in new.rows}
    for line in old.rows:
        where = f"prompt {line.id}" + (f", sample {line.sample + 1}" if line.sample else "")
        if (twin := again.get((line.prompt_key, line.sample))) is None:
            yield f"{where}: no longer asked"
        elif twin.outcome != line.outcome:
            yield f"{where}: was {line.outcome}, now {twin.outcome}"
        elif twin.row != line.row:
            yield f"{where}: another answer, {line.outcome} as before"
        else:
            yield from _differences(where, line.model_dump(), twin.model_dump())


def _differences(name: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from _differences(f"{name}.{key}", old.get(key), new.get(key))
    elif old != new:
        yield f"{name}: was {json.dumps(old)}, now {json.dumps(new)}"
