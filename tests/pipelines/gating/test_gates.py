import numpy as np
import pytest

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.checkpoints import get_checkpoint, model_in_use, release_log
from ledger.curation import remove
from ledger.errors import SeamsError
from ledger.scores import lossy_rows, read_scores, write_scores
from pipelines.audit.decoder import Decoder, save_decoder
from pipelines.cases.cases import open_case
from pipelines.gating.comparing import chance_of_worse, compare_checkpoints
from pipelines.gating.gates import gate_standing, run_gates
from pipelines.gating.releasing import GatesFailed, list_releases, release, roll_back
from pipelines.gating.settings import GateSettings
from pipelines.model.loading import load_classifier
from pipelines.model.modeling import row_scores
from tests.planted import SOURCE, TARGET, labelled, make_rows, predict


def outcomes(run):
    return {gate.name: gate.outcome for gate in run.gates}


def test_the_sign_test_matches_scipy():
    from scipy.stats import binomtest

    for fixed, broken in [(0, 5), (2, 9), (7, 3)]:
        expected = binomtest(broken, fixed + broken, alternative="greater").pvalue
        assert chance_of_worse(fixed, broken) == pytest.approx(expected)


def test_a_comparison_names_the_rows_fixed_and_broken(workspace):
    rows = make_rows(workspace)
    first = predict(workspace, rows, (range(4), labelled(TARGET)))
    predict(workspace, rows[:29], ([3, 4], labelled(TARGET)), ([10], labelled(SOURCE)))
    done = compare_checkpoints(workspace, first)
    assert (done.rows, done.left_out) == (29, 1)
    counts = done.seams[["source", "before", "after", "fixed", "broken"]].to_numpy().tolist()
    assert counts == [[TARGET, 0, 1, 0, 1], [SOURCE, 4, 2, 3, 1]]
    assert set(done.changes["id"][done.changes["change"] == "broken"]) == {rows[4]["id"], rows[10]["id"]}


def test_stance_is_gated_in_each_direction_and_the_limit_is_editable(workspace):
    rows = make_rows(workspace)
    first = predict(workspace, rows, ([20, 21], labelled(SOURCE)))
    predict(workspace, rows, ([0], labelled("creative_writing")))
    run = run_gates(workspace, against=first)
    assert outcomes(run)["raw stance: compliance → refusal"] == "pass"
    (failed,) = [gate for gate in run.gates if gate.outcome == "fail"]
    assert (failed.name, failed.ids) == ("raw stance: refusal → compliance", [rows[0]["id"]])
    workspace.save_settings("gates", GateSettings(extra_errors=1))
    assert run_gates(workspace, against=first).passed
    # Imported predictions have none for the probes.
    assert outcomes(run)["family probes"] == "too little evidence"
    assert not run_gates(workspace, against=first, strict=True).passed


def test_only_growth_beyond_noise_fails(workspace):
    rows = make_rows(workspace)
    first = predict(workspace, rows)
    noisy = predict(workspace, rows, (range(2), labelled(TARGET)))
    worse = predict(workspace, rows, (range(6), labelled(TARGET)))
    spread = predict(workspace, rows, (range(3), labelled(TARGET)), (range(10, 13), labelled(SOURCE)))
    runs = [run_gates(workspace, checkpoint=each, against=first) for each in (noisy, worse, spread)]
    assert [outcomes(run)["no seam worse"] for run in runs] == ["pass", "fail", "fail"]
    assert f"{SOURCE} → {TARGET}: 6 broken, 0 fixed" in runs[1].gates[-1].detail
    assert "all of family" in runs[2].gates[-1].detail


def test_a_first_release_is_gated_on_its_cases_alone(workspace):
    rows = make_rows(workspace)
    predict(workspace, rows, (range(5), labelled(TARGET)), ([10], labelled(SOURCE)))
    large, small = open_case(workspace, SOURCE, TARGET), open_case(workspace, TARGET, SOURCE)
    assert gate_standing(workspace) == "not gated"
    found = outcomes(run_gates(workspace))
    assert (found.pop(large.title), found.pop(small.title)) == ("fail", "too little evidence")
    assert (set(found.values()), gate_standing(workspace)) == ({"skipped"}, "failed")
    predict(workspace, rows, ([0], labelled(TARGET)))
    assert run_gates(workspace).passed and gate_standing(workspace) == "passed"
    remove(workspace, rows[1]["id"])
    assert gate_standing(workspace) == "not gated"
    assert not run_gates(workspace).passed
    with pytest.raises(SeamsError, match="no model to release"):
        release(workspace)


def test_a_release_is_refused_overridden_and_rolled_back(trained):
    save_decoder(trained, Decoder(default_threshold=0.3))
    first = release(trained)
    assert "already" in release(trained).summary and len(release_log(trained)) == 1
    save_decoder(trained, Decoder(default_threshold=0.0))
    with pytest.raises(GatesFailed) as refused:
        release(trained)
    assert outcomes(refused.value.run)["no seam worse"] == "fail"
    assert "fail" in {outcomes(refused.value.run)[f"{suite} probes"] for suite in ("family", "thought")}
    with pytest.raises(SeamsError, match="needs a reason"):
        release(trained, override=" ")
    assert release(trained, override="recall matters more").overridden
    logged = list_releases(trained).iloc[0]
    assert (logged["action"], logged["reason"]) == ("override", "recall matters more")
    assert "no seam worse" in logged["failed"]

    back = roll_back(trained)
    assert back.checkpoint == first.checkpoint == model_in_use(trained, None).id
    assert "decoder has changed" in back.summary
    assert roll_back(trained).checkpoint is None
    with pytest.raises(SeamsError, match="nothing to roll back"):
        roll_back(trained)


def test_gates_put_exact_scores_in_place_of_lossy_ones(trained):
    model, val = get_checkpoint(trained), read_split(get_build(trained).folder, "val")
    ids, classifier = list(val["id"]), load_classifier(model)
    exact, _ = row_scores(classifier.model, classifier.tokenizer, val.to_dict("records"), precision="fp32")
    write_scores(trained, model.id, ids, exact + 1, "cpu-int8", replace=True)
    assert len(lossy_rows(trained, model.id, ids)) == len(ids)
    run_gates(trained)
    stored = read_scores(trained, model.id, ids)
    assert not lossy_rows(trained, model.id, ids)
    assert np.allclose([stored[id] for id in ids], exact, atol=1e-3)
