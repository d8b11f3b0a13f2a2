import pytest

from ledger.building import build
from ledger.cases import get_case, list_cases
from ledger.curation import relabel, remove, undo
from ledger.errors import SeamsError
from ledger.maintenance import rename_label
from pipelines.audit.audit import audit
from pipelines.audit.decoder import Decoder, save_decoder
from pipelines.cases.cases import case_tranches, close_case, open_case, update_case
from pipelines.cases.evidence import gather_evidence
from pipelines.cases.reaudit import reaudit
from pipelines.cases.report import export_case
from tests.planted import SOURCE, TARGET, labelled, make_rows, predict


@pytest.fixture
def rows(workspace):
    rows = make_rows(workspace)
    doubtful = labelled(TARGET) | {f"p_{SOURCE}": 0.45, f"p_{TARGET}": 0.55}
    predict(workspace, rows, (range(7), labelled(TARGET)), ([7, 8, 9], doubtful))
    return rows


def ids(rows):
    return [row["id"] for row in rows]


def test_a_reaudit_credits_each_cause_with_its_own_rows(workspace, rows):
    case = open_case(workspace, SOURCE, TARGET)
    assert sorted(case.misses) == sorted(ids(rows[:10])) and open_case(workspace, SOURCE, TARGET) == case
    remove(workspace, rows[0]["id"])
    relabel(workspace, ids(rows[1:3]), set={"family": TARGET})
    save_decoder(workspace, Decoder(thresholds={"family": {SOURCE: 0.4, TARGET: 0.6}}))
    build(workspace)
    predict(workspace, rows, ([1, 2, 3], labelled(TARGET)), ([10, 11], labelled(SOURCE)))
    done = reaudit(workspace)
    changes = dict(zip(done.steps["step"], done.steps["change"], strict=True))
    assert changes == {"frozen": 0, "removed rows": -1, "relabelled rows": -2, "decoder": -3, "model": -3}
    assert done.misses["fixed"].value_counts().to_dict() == {"decoder": 3, "model": 3, "relabelled rows": 2}
    assert (done.verdict, done.right, done.frozen, done.removed) == ("closed", 8, 10, 1)
    assert done.steps["reverse"].tolist() == [0, 0, 0, 0, 2]
    assert done.grown[["source", "target", "after"]].to_numpy().tolist() == [[TARGET, SOURCE, 2]]
    assert close_case(workspace).status == "closed" and not list_cases(workspace, status="open")


@pytest.mark.parametrize("empty", [remove, lambda workspace, ids: relabel(workspace, ids, clear=["family"])])
def test_a_seam_emptied_of_its_val_rows_is_not_closed(workspace, rows, empty):
    open_case(workspace, SOURCE, TARGET)
    empty(workspace, ids(rows[:10]))
    done = reaudit(workspace)
    assert (done.steps["rows"].iloc[-1], done.verdict, done.removed) == (0, "open", 10)
    with pytest.raises(SeamsError, match="Give a reason"):
        close_case(workspace)
    assert close_case(workspace, reason="out of scope").status == "dropped"
    undo(workspace)
    assert reaudit(workspace, 1).steps["rows"].iloc[-1] == 10


def test_a_miss_that_moves_to_another_seam_or_is_unpredicted_is_not_right(workspace, rows):
    open_case(workspace, SOURCE, TARGET)
    predict(workspace, rows[2:], (range(6), labelled("meta_refusal")), ([30], labelled("meta_refusal")))
    done = reaudit(workspace)
    assert (done.verdict, done.right, done.frozen, done.left_out) == ("open", 2, 8, 2)
    assert done.steps["change"].sum() == -10 and "meta_refusal" in set(done.grown["target"])


@pytest.mark.parametrize(("ends", "said"), [((SOURCE, "none"), []), (("(none)", TARGET), [SOURCE, TARGET])])
def test_a_seam_may_have_none_at_one_end(workspace, rows, ends, said):
    predict(workspace, rows, (range(6), {"families": said, f"p_{TARGET}": 0.6 if said else 0.1}))
    assert len(open_case(workspace, *ends).misses) == 6 and reaudit(workspace).verdict == "open"
    predict(workspace, rows)
    assert reaudit(workspace).verdict == "closed"


def test_an_edit_of_a_row_that_was_right_counts_in_the_reaudit(workspace, rows):
    open_case(workspace, SOURCE, TARGET)
    right = next(row for row in rows[10:] if TARGET in row["families"])
    relabel(workspace, right["id"], set={"family": SOURCE})
    done = reaudit(workspace)
    assert done.steps["rows"].tolist() == [10, 10, 11, 11, 11]
    build(workspace)
    assert done.steps["loss"].iloc[-1] == pytest.approx(
        audit(workspace).seam_rows("family", SOURCE, TARGET)["loss"].sum()
    )


def test_a_case_follows_a_renamed_label(workspace, rows):
    open_case(workspace, SOURCE, TARGET)
    before = reaudit(workspace).steps
    rename_label(workspace, SOURCE, "lawful_refusal")
    assert get_case(workspace).source == "lawful_refusal"
    assert reaudit(workspace).steps.equals(before)


def test_a_case_keeps_notes_and_its_tranches(workspace, rows):
    with pytest.raises(SeamsError, match="No val row is on"):
        open_case(workspace, TARGET, SOURCE)
    case = open_case(workspace, SOURCE, TARGET)
    of_miss, named = remove(workspace, rows[0]["id"]), remove(workspace, rows[40]["id"], reason=case.title)
    by_hand, _ = remove(workspace, rows[41]["id"]), remove(workspace, rows[42]["id"], reason="Case 12")
    case = update_case(workspace, note="tails", diagnosis="Label bug", tranche=by_hand.tranche)
    assert (case.diagnosis, case.latest("note").text) == ("label bug", "tails")
    assert set(case_tranches(workspace)["id"]) == {of_miss.tranche, named.tranche, by_hand.tranche}
    for wrong in ({"tranche": 99}, {"diagnosis": "gremlins"}, {"note": " "}):
        with pytest.raises(SeamsError):
            update_case(workspace, **wrong)
    assert get_case(workspace) == case


def test_evidence_is_kept_and_reported(trained, tmp_path):
    seams = audit(trained).seams
    seam = seams[seams["head"] == "family"].iloc[-1]
    open_case(trained, seam["source"], seam["target"])
    assert gather_evidence(trained).kept == ["diagnosis", "attractors", "ablation"]
    report = export_case(trained, tmp_path / "case.html").read_text()
    for entry in get_case(trained).entries:
        assert f"Evidence: {entry.data['name']}" in report and entry.data["table"][0]["id"] in report
