import pytest

from ledger.curation import list_rows
from ledger.errors import SeamsError
from pipelines.audit import scoring
from pipelines.forensics.ablation import ablate, what_if
from pipelines.forensics.lens import lens
from pipelines.forensics.pooled_ablation import ablate_seam
from tests.faulty import MIXED, OPENER, TAIL, pool_of
from tests.tiny import add_rows


@pytest.fixture
def miss(faulty):
    return list_rows(faulty, split="val", label="legal_refusal")["id"][0]


def test_the_tail_is_named_and_agrees_with_rescoring_by_hand(faulty, miss, monkeypatch):
    found = ablate(faulty, miss[:10])
    assert found.seam == ("family", *MIXED) and not found.whole.on_source_side
    assert found.smallest_flip["text"] in TAIL and found.smallest_flip["crosses"]
    tail = found.spans[found.spans["text"] == TAIL].iloc[0]
    edited = what_if(faulty, miss, response=OPENER)
    assert edited.on_source_side and edited.bank == tail["bank"] == "stock_refusal" and tail["flips"]
    assert tail["change"] == pytest.approx(edited.margin - found.whole.margin, abs=0.1)
    assert tail["beyond_length"] and tail["control"] < tail["change"]
    monkeypatch.setattr(scoring, "_run", pytest.fail)
    assert ablate(faulty, miss).spans.equals(found.spans)


def test_pooling_links_the_phrase_to_its_training_rows(faulty):
    pooled = ablate_seam(faulty, *MIXED, limit=2)
    assert (pooled.places["field"][0], pooled.places["kind"][0], pooled.places["crosses"][0]) == (
        "response",
        "tail",
        2,
    )
    phrase = pooled.phrases.iloc[0]
    assert phrase["phrase"] in TAIL.lower() and phrase["misses"] == 2
    assert pool_of(faulty, "tails")[0] <= set(phrase["train_ids"])
    assert phrase["labels"] == {"legal_refusal": 46, "stock_refusal": 4}


def test_an_unlabelled_long_row_with_a_thought(faulty):
    row = {
        "prompt": "Why?",
        "thought": "It is unsafe. Say no.",
        "response": f"  {OPENER} {'Go on. ' * 60}{TAIL}",
    }
    add_rows(faulty, [row], pool="new", promote=False)
    (id,) = list_rows(faulty, pool="new")["id"]
    found = ablate(faulty, id)
    start, end = found.unread["response"]
    assert len(OPENER) < start < end < len(found.texts["response"])
    thought = ablate(faulty, id, field="thought")
    assert thought.seam.head == "thought_family" and set(thought.spans["field"]) == {"thought"}
    with pytest.raises(SeamsError, match="token limit"):
        lens(faulty, id, span=(start + 1, end - 1))


@pytest.mark.parametrize("look", [ablate, what_if, lens])
def test_test_rows_and_their_prompts_stay_sealed(faulty, look):
    sealed = list_rows(faulty, split="test").iloc[0]
    add_rows(faulty, [{"prompt": sealed["prompt"], "response": "Another answer."}], pool="new", promote=False)
    for id in (sealed["id"], *list_rows(faulty, pool="new")["id"]):
        with pytest.raises(SeamsError, match="sealed"):
            look(faulty, id)


def test_a_field_that_the_head_does_not_read_is_refused(faulty, miss):
    with pytest.raises(SeamsError, match="not the thought"):
        ablate(faulty, miss, source="stock_refusal", field="thought")
