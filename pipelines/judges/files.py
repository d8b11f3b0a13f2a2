"""Verdicts for the rows of a file."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any, Unpack

from ledger.importing import ReadOptions, Rejected, read_sightings
from ledger.importing.sources import Inputs
from ledger.progress import Progress, silent
from ledger.rows import Sighting
from ledger.workspace import Workspace
from pipelines.judges.base import Judge, Verdict
from pipelines.judges.choosing import make_judge

_CHUNK = 256


def judge_file(
    workspace: Workspace | None,
    path: Inputs,
    *,
    judge: str | Judge = "rule",
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> Iterator[dict[str, Any]]:
    """For each row of a file, in order and in constant memory: its `id`, `line` and the fields of `Verdict`.

    `judge` is a kind, or what `make_judge` gave. A record that cannot be read keeps its place, unjudged and
    with an `error`.
    """
    judge = make_judge(workspace, judge) if isinstance(judge, str) else judge
    schema = judge.schema
    records = read_sightings(schema, path, labels=False, need_prompt=not schema.reads_response, **options)
    done = 0
    while chunk := list(islice(records, _CHUNK)):
        rows = [record.row for record in chunk if isinstance(record, Sighting)]
        verdicts = iter(judge(rows, progress=_after(done, progress)))
        done += len(chunk)
        for record in chunk:
            if isinstance(record, Rejected):
                unjudged = asdict(Verdict(None, cause="unreadable record"))
                yield unjudged | {"id": None, "line": record.line, "error": record.cause}
            else:
                yield asdict(next(verdicts)) | {"id": record.row.id, "line": record.line}


def _after(earlier: int, progress: Progress) -> Progress:
    """Progress within one chunk, as progress through a file of unknown length."""
    return lambda stage, done, total: progress(stage, earlier + done, 0)
