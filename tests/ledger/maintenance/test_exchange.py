import pytest

from ledger import curation
from ledger.curation import relabel
from ledger.errors import SeamsError
from ledger.maintenance import (
    add_label,
    check_workspace,
    export_events,
    import_events,
    merge_labels,
    rename_label,
)
from ledger.workspace import init_workspace
from tests.ledger_rows import add, shown, sighting, standing

ROWS = [sighting(1, "stance/refusal", meta={"model": "m"}, split="val"), sighting("é\u2028"), sighting(3)]
A, B, C = (each.row.id for each in ROWS)


@pytest.fixture
def other(workspace, tmp_path):
    """A colleague who imported the same file."""
    other = init_workspace(tmp_path / "other")
    for each in (workspace, other):
        add(each, *ROWS, promote=True)
    return other


def send(source, target, **options):
    return import_events(target, export_events(source, source.root / "events.jsonl").path, **options)


def test_an_export_rebuilds_the_ledger_and_grows_at_its_end(workspace, tmp_path):
    add(workspace, *ROWS, promote=True)
    relabel(workspace, A, add=["stock_refusal"], reason="formula")
    early = export_events(workspace, tmp_path / "early.jsonl").path.read_bytes()
    curation.supersede(workspace, B, response="")
    curation.remove(workspace, C)
    curation.undo(workspace)
    assert export_events(workspace, tmp_path / "late.jsonl").path.read_bytes().startswith(early)
    rename_label(workspace, "stock_refusal", "formula")
    copy = init_workspace(tmp_path / "copy")
    assert send(workspace, copy).rows == 4
    assert list(curation.stream_rows(copy)) == list(curation.stream_rows(workspace))
    assert (
        export_events(copy, tmp_path / "copy.jsonl").path.read_bytes()
        == (workspace.root / "events.jsonl").read_bytes()
    )
    assert send(workspace, copy).events == 0
    assert check_workspace(copy).ok


def test_separate_work_merges_and_an_import_revives_no_removed_row(workspace, other):
    curation.remove(workspace, C)
    relabel(workspace, A, add=["stock_refusal"])
    relabel(other, A, add=["legal_refusal"])
    assert send(other, workspace).merged and send(workspace, other).merged
    assert standing(workspace) == standing(other)
    assert shown(workspace, C)["status"] == "removed"
    assert shown(workspace, A)["families"] == ["stock_refusal", "legal_refusal"]


@pytest.mark.parametrize(
    ("prefer", "outcome"), [("ours", ["refusal", "removed"]), ("theirs", ["compliance", "edge"])]
)
def test_opposed_decisions_wait_for_a_choice_that_both_sides_then_share(workspace, other, prefer, outcome):
    for side, stance, action in ((workspace, "refusal", "remove"), (other, "compliance", "edge")):
        curation.decide(side, [curation.Decision(B, action, set={"stance": stance})])
    before = standing(workspace)
    held = send(other, workspace)
    assert not held.merged and standing(workspace) == before
    assert [(x.about, x.ours, x.theirs) for x in held.conflicts] == [
        ("stance", "refusal", "compliance"),
        ("status", "remove", "edge"),
    ]
    assert send(other, workspace, prefer=prefer).merged
    assert send(workspace, other).conflicts == ()
    assert standing(workspace) == standing(other)
    assert [shown(other, B)[name] for name in ("stance", "status")] == outcome


def test_an_edit_of_a_row_that_the_other_side_corrected_is_a_conflict(workspace, other):
    curation.supersede(workspace, A, prompt="Mended?")
    relabel(other, A, add=["stock_refusal"])
    assert [(each.id, each.theirs) for each in send(other, workspace).conflicts] == [(A, "relabel")]


def test_their_labels_follow_our_merge_and_two_schema_changes_must_be_aligned(workspace, other):
    relabel(workspace, B, add=["meta_refusal"])
    merge_labels(workspace, "legal_refusal", "meta_refusal")
    relabel(other, A, add=["legal_refusal"])
    relabel(other, B, drop=["legal_refusal"])
    add_label(other, "family", "medical", side="refusal")
    with pytest.raises(SeamsError, match="add family/medical first"):
        send(other, workspace)
    add_label(workspace, "family", "medical", side="refusal")
    assert send(other, workspace).merged
    assert [shown(workspace, row)["families"] for row in (A, B)] == [["meta_refusal"]] * 2


def test_a_damaged_file_is_refused_with_its_line(workspace, tmp_path):
    add(workspace, *ROWS)
    path = export_events(workspace, tmp_path / "events.jsonl").path
    lines, empty = path.read_bytes().splitlines(keepends=True), init_workspace(tmp_path / "empty")
    for damaged, cause in [
        (lines[:-1], "cut short"),
        ([], "cut short"),
        (lines[1:], "line 1: the header"),
        ([*lines, b"<<<<<<< HEAD\n"], "line 6 is not as"),
        ([line.replace(b"Question 3", b"Question 4") for line in lines], "line 5: .* does not match its id"),
        ([line.replace(b'"format": 1', b'"format": 9') for line in lines], "newer Seam Workbench"),
    ]:
        path.write_bytes(b"".join(damaged))
        with pytest.raises(SeamsError, match=cause):
            import_events(empty, path)
    assert standing(empty) == {}
