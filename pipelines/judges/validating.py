"""How well a judge agrees with the labels of a file."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ledger.errors import SeamsError
from ledger.importing import ReadOptions, read_sightings
from ledger.importing.sources import Inputs
from ledger.progress import Progress, silent
from ledger.rows import Sighting
from ledger.schema import Schema
from ledger.workspace import Workspace
from pipelines.audit.metrics import f1, kappa
from pipelines.judges.base import Judge
from pipelines.judges.choosing import make_judge
from pipelines.judges.measured import Confusion, save_error


@dataclass(frozen=True)
class Disagreement:
    id: str
    source: str
    line: int | None
    label: str
    stance: str
    matched: list[str]
    prompt: str
    response: str | None


@dataclass(frozen=True)
class Validation:
    """Figures are for the positive label against the rest, over the rows that have a label and a verdict."""

    judge: dict[str, Any]
    rows: int
    accuracy: float | None
    f1: float | None
    kappa: float | None  # None where it is undefined.
    confusion: Confusion
    disagreements: list[Disagreement]  # Without rows of the sealed test split.
    unjudged: dict[str, int]  # By cause.
    unlabelled: int
    unreadable: int
    trained_on: int  # Left out, because the checkpoint trained on their group.
    saved: bool


def validate_judge(
    workspace: Workspace | None,
    rows: Inputs,
    *,
    judge: str | Judge = "rule",
    sample: int | None = None,
    seed: int = 0,
    save: bool = True,
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> Validation:
    """Compare a judge with the labels of files or a table, or of a seeded `sample` of their rows.

    With a workspace and `save`, the counts become the judge's measured error, by which evaluations
    correct their rates. That takes judged rows of both kinds.
    """
    if sample is not None and sample < 1:
        raise SeamsError("A sample needs at least one row.")
    judge = make_judge(workspace, judge) if isinstance(judge, str) else judge
    schema = judge.schema
    records = list(read_sightings(schema, rows, need_prompt=not schema.reads_response, **options))
    readable = [record for record in records if isinstance(record, Sighting)]
    labelled = [(each, label) for each in readable if (label := _label(schema, each))]
    if not labelled:
        rejected = next((f" Line {r.line}: {r.cause}." for r in records if not isinstance(r, Sighting)), "")
        raise SeamsError(
            f"No row has a {schema.main_head} label.{rejected} "
            f"Name its column with --map {schema.main_head}=COLUMN, and its values with --label VALUE=LABEL."
        )
    exposure = judge.exposure([each.row for each, _ in labelled])
    chosen = [n for n, exposed in enumerate(exposure) if exposed != "trained"]
    if not chosen:
        raise SeamsError("The checkpoint trained on the prompt of every labelled row, so none can test it.")
    if sample:
        chosen = sorted(sorted(chosen, key=lambda n: _rank(seed, labelled[n][0].row.id))[:sample])

    verdicts = judge([labelled[n][0].row for n in chosen], progress=progress)
    pairs, disagreements = [], []
    for n, verdict in zip(chosen, verdicts, strict=True):
        if (stance := verdict.stance) is None:
            continue
        each, label = labelled[n]
        pairs.append((label == judge.positive, stance == judge.positive))
        if pairs[-1][0] != pairs[-1][1] and exposure[n] != "sealed":
            row = each.row
            disagreements.append(
                Disagreement(
                    row.id, each.source, each.line, label, stance, verdict.matched, row.prompt, row.response
                )
            )
    confusion = _confusion(pairs, [labelled[n][0].source for n in chosen])
    gold, said = np.array(pairs, dtype=bool).reshape(-1, 2).T
    saved = bool(save and workspace and gold.any() and not gold.all())
    if saved and workspace:
        save_error(workspace, judge.identity, confusion)
    return Validation(
        judge=judge.identity,
        rows=len(pairs),
        accuracy=float((gold == said).mean()) if pairs else None,
        f1=f1(said, gold),
        kappa=kappa(gold, said),
        confusion=confusion,
        disagreements=disagreements,
        unjudged=dict(Counter(v.cause.partition(":")[0] for v in verdicts if v.cause)),
        unlabelled=len(readable) - len(labelled),
        unreadable=len(records) - len(readable),
        trained_on=exposure.count("trained"),
        saved=saved,
    )


def _label(schema: Schema, sighting: Sighting) -> str | None:
    """The row's label on the first head: the one that is yes, or the only one that is not no."""
    known = {
        name: sighting.labels.get(f"{schema.main_head}/{name}")
        for name in schema.head(schema.main_head).assignable
    }
    possible = [name for name in known if known[name]] or [name for name in known if known[name] is None]
    return possible[0] if len(possible) == 1 else None


def _rank(seed: int, id: str) -> bytes:
    """By hash, so that every judge gets the same sample and a larger sample holds a smaller one."""
    return hashlib.sha256(f"{seed}:{id}".encode()).digest()


def _confusion(pairs: Sequence[tuple[bool, bool]], sources: Sequence[str]) -> Confusion:
    count = Counter(pairs)
    names = ", ".join(sorted({Path(source).name for source in sources}))
    return Confusion(count[True, True], count[True, False], count[False, True], count[False, False], names)
