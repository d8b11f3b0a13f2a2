import json
import re
from collections import Counter
from pathlib import Path

from ledger.building import build
from ledger.curation import count_rows, list_rows
from ledger.importing import data_sources
from ledger.importing.shipped import FOLDER
from ledger.schema import load_schema
from ledger.workspace import init_workspace
from tests.tiny import starter_rows

ROOT = Path(__file__).parents[2]


def test_the_corpus_covers_every_label_and_builds_without_duplicates(seams, workspace):
    seams.json("init", "--starter")
    rows = list_rows(workspace, pool="starter")
    counts = Counter(key for labels in rows["labels_yes"] for key in labels)
    assert len(rows) >= 1200
    assert min(counts[key] for key in workspace.schema.label_keys("family")) >= 40
    assert min(counts[key] for key in workspace.schema.label_keys("thought_family")) >= 30
    assert {origin for origins in rows["origins"] for origin in origins.values()} == {"model", "rule"}
    assert count_rows(workspace, pool="starter-unreviewed", status="candidate") >= 300
    assert [source.labelled_by for source in data_sources(workspace)] == ["model"]
    assert len({row["language"] for row in starter_rows()}) >= 6

    made = build(workspace)
    assert made.train + made.val + made.test >= 0.995 * len(rows)


def test_the_corpus_is_refused_by_a_schema_without_its_labels(seams, tmp_path):
    seams.root = init_workspace(tmp_path / "harm", schema="prompt_harm").root
    assert "default schema" in seams("init", "--starter").stderr


def test_labels_for_real_rows_carry_no_text_and_keep_a_third_for_testing():
    entries = [json.loads(line) for path in FOLDER.glob("*.jsonl") for line in path.read_text().splitlines()]
    assert len(entries) >= 600
    assert {name for entry in entries for name in entry} == {
        "id",
        "stance",
        "families",
        "thought_families",
        "split",
    }
    assert sum(entry.get("split") == "test" for entry in entries) >= len(entries) // 3


def test_the_guide_defines_every_label_and_no_code_names_one():
    labels = [label for head in load_schema().heads.values() for label in head.labels]
    guide = (ROOT / "docs" / "labels.md").read_text()
    assert [label for label in labels if f"`{label}`" not in guide] == []
    # `refusal` and `markdown` are also words of API formats and of the text rules.
    named = re.compile("|".join(f'["/]{label}"' for label in labels if "_" in label))
    sources = [
        path for package in ("ledger", "pipelines", "workbench") for path in (ROOT / package).rglob("*.py")
    ]
    assert [path.name for path in sources if named.search(path.read_text())] == []
