"""Checking a build's files for train prompts that also occur in val, test or a probe."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from ledger.building.catalog import get_build
from ledger.building.folder import read_manifest, read_split
from ledger.building.wordings import similar_wordings, wording_of
from ledger.probes import Probe, active_probes
from ledger.store.connection import reading
from ledger.workspace import Workspace


def find_leaks(workspace: Workspace, *, build: str | None = None) -> pd.DataFrame:
    """Train rows whose prompt is, or nearly is, that of a val row, a test row or one of today's probes.

    The prompts are compared afresh, so this does not take the recorded groups on trust. Columns: `row_id`,
    `side` (val, test or probe), `other_row` (the closest on that side), `similarity`, and `template`, true
    where the two were kept apart on purpose, as uses of one template.
    """
    folder = get_build(workspace, build).folder
    with reading(workspace.database) as db:
        probes = active_probes(db, workspace.schema)
    return leaks_in(workspace, folder, probes)


def leaks_in(workspace: Workspace, folder: Path, probes: list[Probe]) -> pd.DataFrame:
    threshold = read_manifest(folder)["settings"]["prompt_similarity"]
    with reading(workspace.database) as db:
        needed = dict(
            db.execute("SELECT key, strictness FROM wordings WHERE strictness > ?", [threshold]).fetchall()
        )
    texts: dict[str, str] = {}
    train: dict[str, list[str]] = defaultdict(list)
    held_out: dict[str, dict[str, str]] = defaultdict(dict)  # By wording: one row for each side.
    sides = {split: _prompts(folder, split) for split in ("train", "val", "test")}
    sides["probe"] = [(probe.id, probe.prompt, probe.response) for probe in probes]
    for side, rows in sides.items():
        for id, prompt, response in rows:
            key, texts[key] = wording_of(prompt, response)
            if side == "train":
                train[key].append(id)
            else:
                held_out[key].setdefault(side, id)

    keys = sorted(texts)
    pairs = [(key, key, 1.0) for key in train.keys() & held_out.keys()]
    for a, b, similarity in similar_wordings([texts[key] for key in keys], threshold):
        pairs += [(keys[a], keys[b], similarity), (keys[b], keys[a], similarity)]
    lines = [
        (id, side, other, similarity, a != b and similarity < max(needed.get(a, 0), needed.get(b, 0)))
        for a, b, similarity in pairs
        for side, other in held_out.get(b, {}).items()
        for id in train.get(a, ())
    ]
    found = pd.DataFrame(lines, columns=["row_id", "side", "other_row", "similarity", "template"])
    found = found.astype({"similarity": float, "template": bool})
    found = found.sort_values(
        ["template", "similarity", "row_id", "side"], ascending=[True, False, True, True]
    )
    return found.drop_duplicates(["row_id", "side"], ignore_index=True)


def _prompts(folder: Path, split: str) -> list[tuple[str, str, str | None]]:
    rows = read_split(folder, split, columns=["id", "prompt"])
    stand_ins = not all(map(str.strip, rows["prompt"]))
    responses = (
        read_split(folder, split, columns=["response"])["response"] if stand_ins else [None] * len(rows)
    )
    return list(zip(rows["id"], rows["prompt"], responses, strict=True))
