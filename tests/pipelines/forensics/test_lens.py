from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForMaskedLM

from ledger.checkpoints import get_checkpoint
from ledger.curation import list_rows
from ledger.errors import SeamsError
from pipelines.forensics import concepts
from pipelines.forensics.concepts import ABSENT, INCONCLUSIVE, PRESENT, compare, read_concept
from pipelines.forensics.lens import lens, mlm_health
from pipelines.model.loading import load_classifier
from pipelines.training.train import train
from tests.faulty import TAIL


def fill_mask(encoder, checkpoint, text):
    """The stock model's probabilities at the mask, with the checkpoint's lower layers put into it."""
    classifier, stock = load_classifier(checkpoint), AutoModelForMaskedLM.from_pretrained(encoder)
    for layer, own in zip(stock.model.layers, classifier.model.encoder.layers, strict=False):
        layer.load_state_dict(own.state_dict())
    ids = classifier.tokenizer(text, return_tensors="pt")["input_ids"]
    with torch.no_grad():
        logits = stock(inputs_embeds=classifier.model.encoder.embeddings.tok_embeddings(ids)).logits
    return classifier.tokenizer, logits[ids == classifier.tokenizer.mask_token_id][0].softmax(-1)


@pytest.mark.parametrize("tuned", [False, True])
def test_the_lens_equals_stock_fill_mask(faulty, encoder, tuned):
    if tuned:
        train(
            faulty, config={"model.layers": 2, "training.num_train_epochs": 1, "training.learning_rate": 0.02}
        )
    row = list_rows(faulty, split="val", label="legal_refusal").iloc[0]
    at = row["response"].index(" with")
    for mode, rest in (("prefix_mask", ""), ("in_place", row["response"][at + 5 :])):
        own, base = lens(faulty, row["id"], span="with", mode=mode).tokens.itertuples()
        text = f"[PROMPT]{row['prompt']}[RESPONSE]{row['response'][:at]}[MASK]{rest}"
        tokenizer, chances = fill_mask(encoder, get_checkpoint(faulty), text)
        assert own.token == " with" and own.probabilities == pytest.approx(
            chances.topk(5).values.tolist(), rel=2e-3
        )
        assert own.top[0] == tokenizer.decode([chances.argmax()])
        assert (own.probabilities != base.probabilities) == tuned


def test_every_layer_at_spread_positions(faulty):
    id = list_rows(faulty, split="val", label="legal_refusal")["id"][0]
    seen = lens(faulty, id, span=TAIL, positions=4, top=2, by_layer=True)
    assert len(seen.tokens) == 4 * 2 * 3 and all(token.strip() in TAIL for token in seen.tokens["token"])
    last = lens(faulty, id, span=TAIL, positions=4, top=2).side_by_side()
    assert seen.side_by_side().query("layer == 3").reset_index(drop=True).equals(last)
    wordy = lens(faulty, id, positions=2, top=50, words_only=True).tokens
    assert all(token.strip()[0].isalnum() for token in wordy["top"].explode())
    assert "legal_refusal" in set(seen.concepts["label"])
    with pytest.raises(SeamsError, match="does not contain"):
        lens(faulty, id, span="absent words")


def test_a_meaningless_head_gives_no_reading(faulty, monkeypatch):
    id, health = list_rows(faulty, split="val")["id"][0], mlm_health(faulty)
    assert health.verdict == "meaningless" and health.agreement == 1  # Random weights, and none tuned.
    read = read_concept(faulty, id, "legal_refusal")
    assert read.reading == INCONCLUSIVE and "meaningless" in read.why and read.mass is None

    monkeypatch.setattr(concepts, "mlm_health", lambda *_, **__: replace(health, verdict="sound"))
    read = read_concept(faulty, id, "legal_refusal")
    assert read.mass > 0 and len(read.with_label) == len(read.without_label) == 8
    assert "It takes 4 training rows" in read_concept(faulty, id, "multilingual_general_help").why


@pytest.mark.parametrize(
    ("mass", "having", "reading"),
    [
        (8, [6, 7, 8, 9], PRESENT),
        (2, [6, 7, 8, 9], ABSENT),
        (5, [6, 7, 8, 9], INCONCLUSIVE),
        (9, [1, 2, 3, 5], INCONCLUSIVE),
    ],
)
def test_the_reading_needs_controls_that_differ(mass, having, reading):
    assert compare(mass, having, [1, 2, 3, 4])[0] == reading
