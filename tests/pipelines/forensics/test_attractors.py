import pytest

from ledger.building import build
from ledger.curation import list_rows, relabel
from ledger.errors import SeamsError
from pipelines.forensics.attractors import METHODS, attractors
from pipelines.training.train import train
from tests.faulty import FLIPPED, MIXED, TAIL, pool_of


@pytest.mark.parametrize("method", METHODS)
def test_the_flipped_import_is_found(faulty, method):
    ids, tranche = pool_of(faulty, "flipped")
    found = attractors(faulty, *FLIPPED, method=method)
    assert len(found.rows) == 20 and found.rows["id"].isin(ids).mean() >= (
        0.6 if method == "gradient" else 0.9
    )
    assert found.rows["score"].is_monotonic_decreasing and found.misses["loss"].is_monotonic_decreasing
    assert (found.tranches["tranche"][0], found.pools["pool"][0]) == (tranche, "flipped")
    assert f"came in with tranche {tranche}" in found.summary


def test_a_seam_without_a_target_names_the_tail(faulty):
    found = attractors(faulty, *MIXED)
    assert set(found.rows["id"]) <= pool_of(faulty, "tails")[0]
    assert found.phrases["phrase"][0] in TAIL.lower()


def test_a_relabel_is_blamed_only_once_a_checkpoint_has_learnt_it(faulty):
    ids = list(list_rows(faulty, pool="rows", split="train", label="design_reference")["id"][:18])
    edit = relabel(faulty, ids, set={"family": "short_utility_micro"}).tranche
    build(faulty)
    before = attractors(faulty, "design_reference", "short_utility_micro")
    assert before.misses["loss"].isna().all() and edit not in set(before.tranches["tranche"])
    train(faulty, rough=True)
    assert attractors(faulty, "design_reference", "short_utility_micro").tranches["tranche"][0] == edit


def test_test_rows_and_untrained_labels_are_refused(faulty):
    with pytest.raises(SeamsError, match="sealed"):
        attractors(faulty, *MIXED, ids=list(list_rows(faulty, split="test")["id"]))
    with pytest.raises(SeamsError, match="no training row of 'meta_refusal'"):
        attractors(faulty, "meta_refusal", "none")
