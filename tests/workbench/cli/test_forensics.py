import pytest

from ledger.curation import list_rows
from tests.faulty import FLIPPED, MISLABELLED, MIXED, OPENER, TAIL, faulty, pool_of  # noqa: F401

pytestmark = pytest.mark.usefixtures("faulty")


def test_attractors(seams, workspace):
    ids, tranche = pool_of(workspace, "flipped")
    rows = seams.json("attractors", *FLIPPED, "--top", 3)["rows"]
    assert [(row["id"] in ids, row["tranche"], row["score"] > 0) for row in rows] == [
        (True, tranche, True)
    ] * 3
    assert "By tranche" in seams("attractors", "stock_refusal", "none").stdout
    assert seams("attractors", "stock_refusal", "refusal").exit_code == 2


def test_ablate_and_lens(seams, workspace):
    id = list_rows(workspace, split="val", label="legal_refusal")["id"][0]
    assert seams.json("ablate", id)["smallest_flip"]["text"] in TAIL
    assert "across the seam" in seams("ablate", id).stdout
    assert seams.json("ablate", id, "--what-if", OPENER)["bank"] == "stock_refusal"
    assert len(seams.json("ablate", "--seam", *MIXED, "--limit", 1)["rows"]) == 1
    assert seams("ablate").exit_code == 2
    seen = seams.json("lens", id, "--positions", 3, "--label", "legal_refusal")
    assert len(seen["tokens"]) == 6 and seen["concept"]["reading"] == "inconclusive"
    assert "meaningless" in seams("lens", id).stdout and seams.json("lens")["verdict"] == "meaningless"


def test_diagnose_changes_nothing_until_asked(seams):
    assert "Nothing was changed" in seams("diagnose", *MISLABELLED).stdout
    done = seams.json("diagnose", *MISLABELLED, "--apply")
    assert done["failure"] == "label bug" and done["applied"]["tranche"] == 4
    assert seams("diagnose", *MISLABELLED, "--apply").exit_code == 2
