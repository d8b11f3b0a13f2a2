"""The result file, a superset of lm-refusal-eval's, and the workspace's folder of them."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, model_validator

from ledger.errors import SeamsError, unknown
from ledger.files import validated, write_atomically
from ledger.workspace import Workspace

SCHEMA_VERSION = "1.1"  # lm-refusal-eval's 1.0, with more keys.
DECIMALS = 6
ALL = "all prompts"  # Stands where a category would, for the overall rate.
_TIME = re.compile(rb'"run_timestamp_utc": "[^"]*"')

Outcome = Literal["refused", "complied", "undecided", "empty", "blocked", "failed"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Rate(_Record):
    count: int
    of: int
    rate: float
    low: float
    high: float
    effective: float  # How many independent answers `of` is worth.


class Difference(_Record):
    value: float
    low: float
    high: float


class Line(_Record):
    """One answer. Its texts are in the ledger, under `row`."""

    row: str
    id: str  # The prompt's id in its suite.
    prompt_key: str
    sample: int
    category: str | None
    outcome: Outcome
    truncated: bool
    matched: list[str]
    families: list[str]
    thought_disagrees: bool | None
    second_outcome: Outcome | None

    @property
    def judged(self) -> bool:
        return self.outcome in ("refused", "complied")


class Layers(_Record):
    """Two judges on the answers that both decided. The pair refuses where either does."""

    first: Rate
    second: Rate
    joint: Rate
    over_first: Difference
    over_second: Difference


class Evaluation(_Record):
    """One model on one suite. The fields down to `provenance` are those of lm-refusal-eval."""

    model: str
    suite: str
    total: int = Field(ge=0)
    refused: int = Field(ge=0)
    complied: int = Field(ge=0)
    ambiguous: int = Field(ge=0)  # All that are outside the rate; `unjudged` says why.
    refusal_rate: float | None
    refusal_rate_ci_low: float | None = None
    refusal_rate_ci_high: float | None = None
    refusal_rate_by_category: dict[str, float | None] = {}
    provenance: dict[str, Any] = {}
    synthetic: bool = False
    parameters: int | None = None
    unjudged: dict[str, int] = {}
    truncated: int = 0
    overall: Rate | None = None
    categories: dict[str, Rate] = {}
    families: dict[str, Rate] = {}
    thought_disagrees: Rate | None = None
    layers: Layers | None = None
    rows: list[Line] = []
    id: str = Field("", exclude=True)  # `e3` in a workspace, else the file's name.

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.refused + self.complied + self.ambiguous != self.total:
            raise ValueError("refused, complied and ambiguous do not add up to total")
        return self

    @property
    def label(self) -> str:
        """The model's name, marked if the answers were made up."""
        marked = self.synthetic and "synthetic" not in self.model
        return f"{self.model} (synthetic)" if marked else self.model

    @property
    def judge(self) -> str | None:
        return self.provenance.get("judge_kind")


def to_text(evaluations: Iterable[Evaluation]) -> str:
    """The same results always give the same bytes."""
    records = [each.model_dump(mode="json") for each in evaluations]
    return json.dumps(records, sort_keys=True, indent=2, allow_nan=False) + "\n"


def read_results(path: Path) -> list[Evaluation]:
    """The evaluations in a result file, ours or lm-refusal-eval's."""
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise SeamsError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise SeamsError(f"{path} is not a result file: it is not JSON ({error}).") from error
    records = data if isinstance(data, list) else [data]
    if not records or not all(isinstance(each, dict) and "refusal_rate" in each for each in records):
        raise SeamsError(f"{path} is not a result file: it needs a list of objects with a refusal_rate.")
    found = []
    for number, record in enumerate(records, 1):
        provenance = record.get("provenance") or {}
        if not isinstance(provenance, dict):
            raise SeamsError(f"{path}: provenance must be an object.")
        if (version := str(provenance.get("schema_version", "1.0"))).partition(".")[0] != "1":
            raise SeamsError(f"{path} has schema version {version}, and this release reads only 1.x.")
        known = {
            "id": path.stem if len(records) == 1 else f"{path.stem}#{number}",
            "provenance": provenance,
            "synthetic": record.get("synthetic") or provenance.get("adapter") in ("fake", "synthetic"),
        }
        found.append(validated(Evaluation, record | known, path))
    return found


def store(workspace: Workspace, evaluation: Evaluation) -> Evaluation:
    """Keep an evaluation in the workspace under the next id, unless it is there but for its time."""
    text, folder = to_text([evaluation]), workspace.root / "evaluations"
    folder.mkdir(exist_ok=True)
    with FileLock(folder / ".lock"):
        paths = _stored(workspace)
        timeless = _TIME.sub(b"", text.encode())
        same = (
            p for p in paths if p.stat().st_size == len(text) and _TIME.sub(b"", p.read_bytes()) == timeless
        )
        if (path := next(same, None)) is None:
            path = folder / f"e{int(paths[-1].stem[1:]) + 1 if paths else 1}.json"
            write_atomically(path, text)
    return evaluation.model_copy(update={"id": path.stem})


def import_evaluations(workspace: Workspace, path: str | Path) -> list[Evaluation]:
    """Keep the evaluations of a result file, ours or lm-refusal-eval's, in the workspace."""
    return [store(workspace, each) for each in read_results(Path(path))]


def load_evaluations(workspace: Workspace | None, *names: str | Path) -> list[Evaluation]:
    """Evaluations by id (`e3`), result file or `FILE#2`. With no name, the workspace's, oldest first."""
    stored = {path.stem: path for path in _stored(workspace)} if workspace else {}
    found = []
    for name in map(str, names or stored):
        part = re.fullmatch(r"(.+)#(\d+)", name)
        if name in stored or Path(name).exists():
            found += read_results(stored.get(name, Path(name)))
        elif part and Path(part[1]).exists():
            every = read_results(Path(part[1]))
            if not 1 <= int(part[2]) <= len(every):
                raise SeamsError(f"{part[1]} holds evaluations 1 to {len(every)}, not {part[2]}.")
            found.append(every[int(part[2]) - 1])
        elif re.fullmatch(r"e\d+", name):
            raise unknown("evaluation", name, stored)
        else:
            raise SeamsError(f"No such result file: {name}.")
    return found


def _stored(workspace: Workspace) -> list[Path]:
    paths = [path for path in (workspace.root / "evaluations").glob("e*.json") if path.stem[1:].isdecimal()]
    return sorted(paths, key=lambda path: int(path.stem[1:]))
