"""The data card that goes with an exported build."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import yaml

from ledger.building.folder import REASONS, SPLITS, Build, read_manifest, read_split
from ledger.curation.state import state_at
from ledger.importing import data_sources
from ledger.schema import Schema
from ledger.store.connection import json_list, reading
from ledger.workspace import Workspace

_LOADING = {
    "datasets": '```python\nimport datasets\n\nsplits = datasets.load_from_disk("PATH")\n```',
    "jsonl": '```python\nimport datasets\n\nsplits = datasets.load_dataset("PATH")\n```',
    "csv": "One UTF-8 file for each split, made for spreadsheets: text that begins like a formula has an "
    "apostrophe before it, and absent text looks like empty text. Lists are JSON.",
}
_ABOUT_SPLITS = (
    "A prompt and its near-duplicates share a `group_id`, and a group is in only one of train, val and test. "
    "Val is used to find and fix label errors, which flatters a model; report figures on test. "
    "Edge holds rows that wait for review, and is not for training."
)
_ABOUT_LABELS = (
    "A label is yes, no or unknown. A head's column gives what is yes, and is null if nothing is. "
    "`labels_yes` and `labels_no` give all that is known, as `head/label`; a label in neither is unknown and "
    "should take no loss. The tables count the rows on which a label is yes."
)


def data_card(
    workspace: Workspace,
    build: Build,
    schema: Schema,
    format: str,
    columns: Mapping[str, str],
    features: list[dict[str, str]],
) -> str:
    """A README that the Hugging Face Hub understands. `columns` names each head's column."""
    splits = [split for split in SPLITS if getattr(build, split)]
    counts = read_manifest(build.folder)["labels"]
    pattern = "{}/*.arrow" if format == "datasets" else f"{{}}.{format}"
    files = [{"split": split, "path": pattern.format(split)} for split in splits]
    front: dict[str, Any] = {
        "pretty_name": f"{schema.name}, build {build.id}",
        "task_categories": ["text-classification"],
        "configs": [{"config_name": "default", "data_files": files}],
    }
    if format == "jsonl":  # Otherwise a column whose first rows are all null is guessed to have no type.
        front["dataset_info"] = {"features": features}
    parts = [
        f"---\n{yaml.safe_dump(front, sort_keys=False)}---",
        f"# {front['pretty_name']}",
        f"Made with Seam Workbench from its ledger at event {build.event}. Train fingerprint: "
        f"`{build.train_fingerprint}`. Rows may hold harmful requests and answers.",
        _LOADING[format],
        "## Splits",
        _ABOUT_SPLITS,
        _table(splits, [[getattr(build, split) for split in splits]]),
        "## Labels",
        _ABOUT_LABELS,
    ]
    for name, head in schema.heads.items():
        lines = [
            [label, *(counts[s].get(f"{name}/{label}", 0) for s in splits), head.labels[label].definition]
            for label in head.assignable
        ]
        parts += [f"### `{columns[name]}`", _table(["label", *splits, "definition"], lines)]
    ids = [id for split in splits for id in read_split(build.folder, split, columns=["id"])["id"]]
    parts += [
        "## Sources",
        "Each source keeps its own licence. Labels may have been added or changed since the import.",
        _table(
            ["source", "rows", "credit", "licence", "source's labels by", "address"],
            [
                [s.title, s.rows, s.credit, s.licence, s.labelled_by, s.url]
                for s in data_sources(workspace, ids)
            ],
        ),
        "## Who gave the labels",
        "Rows with at least one label from each origin. Labels from `model` are model-labelled.",
        _table(["origin", "rows"], _origins(workspace, build, ids)),
        "## What became of each row",
        _table(["reason", "rows", "meaning"], [[key, n, REASONS[key]] for key, n in build.funnel.items()]),
    ]
    if build.warnings:
        parts += ["## Warnings", "\n".join(f"- {warning}" for warning in build.warnings)]
    return "\n\n".join(parts) + "\n"


def _origins(workspace: Workspace, build: Build, ids: list[str]) -> list[tuple[str, int]]:
    with reading(workspace.database) as db:
        return db.execute(
            f"""SELECT origin, count(*) FROM (
                    SELECT unnest(list_distinct(map_values(origins))) AS origin
                    FROM {state_at(db, build.event)} WHERE row_id IN {json_list()})
                GROUP BY origin ORDER BY origin""",
            [json.dumps(ids)],
        ).fetchall()


def _table(header: Sequence[str], lines: Iterable[Sequence[Any]]) -> str:
    def cell(value: Any) -> str:
        return f"{value:,}" if isinstance(value, int) else " ".join((value or "").split()).replace("|", r"\|")

    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in (header, ["---"] * len(header), *lines))
