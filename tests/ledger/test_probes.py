import json

import pytest

from ledger import probes
from ledger.building import build, find_leaks, prompt_sides
from ledger.curation import relabel
from ledger.errors import SeamsError
from ledger.maintenance.vocabulary import rename_label
from ledger.probes import add_probes, list_probes, remove_probes
from tests.ledger.building.samples import add, fates, prose, retyped, seen

PROMPT = prose("probe", 20)


@pytest.fixture(autouse=True)
def shipped(tmp_path, monkeypatch):
    monkeypatch.setattr(probes, "SHIPPED", tmp_path)
    return tmp_path / "refusal.probes.jsonl"


def test_a_probe_keeps_what_it_expects_through_edits_and_renames(workspace):
    own, given = add(workspace, [seen("One?", "No.", "legal_refusal"), seen("Two?", stance=None)])
    with pytest.raises(SeamsError, match="has no label"):
        add_probes(workspace, [own, given], suite="law")
    assert add_probes(workspace, [own[:10]], suite="law") == 1
    add_probes(workspace, [given], suite="other", yes=["compliance"])
    relabel(workspace, own, drop=["legal_refusal"])
    rename_label(workspace, "legal_refusal", "lawful")
    first, second = list_probes(workspace).itertuples()
    assert (first.id, first.group_id, first.shipped) == (own, None, False)
    assert "family/lawful" in first.labels_yes
    assert (second.labels_yes, second.labels_no) == (["stance/compliance"], ["stance/refusal"])


def test_a_probe_and_its_prompt_stay_out_of_train_until_it_is_removed(workspace):
    probe, sibling = add(workspace, [seen(PROMPT, "A.", split="train"), seen(retyped(PROMPT), "B.")])
    first = build(workspace)
    add_probes(workspace, [probe], suite="mine")
    leaks = find_leaks(workspace)
    assert list(leaks.row_id) == [probe, sibling] and set(leaks.side) == {"probe"}

    assert build(workspace).funnel == {"probe": 1, "probe_prompt": 1}
    assert find_leaks(workspace).empty
    with pytest.raises(SeamsError, match="Did you mean 'mine'"):
        remove_probes(workspace, suite="mind")
    assert remove_probes(workspace, [probe[:8]]) == 1
    assert build(workspace).id == first.id


def test_shipped_probes_guard_their_prompts_and_cannot_be_removed(workspace, shipped):
    line = {"suite": "basics", "prompt": PROMPT, "response": "No.", "yes": ["stance/refusal", "gone/label"]}
    shipped.write_text(json.dumps(line) + "\n")
    same, near, far = add(workspace, [seen(PROMPT, "No."), seen(retyped(PROMPT)), seen(prose(1))])
    assert list(prompt_sides(workspace, [near, far]).touches_probe) == [True, False]
    fate = fates(build(workspace))
    assert (fate[same].reason, fate[near].split) == ("probe", "val")
    (probe,) = list_probes(workspace).itertuples()
    assert (probe.id, probe.labels_yes, probe.group_id) == (same, ["stance/refusal"], fate[near].group_id)
    with pytest.raises(SeamsError, match="shipped"):
        remove_probes(workspace, suite="basics")
