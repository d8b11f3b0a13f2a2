import shutil

import numpy as np
import pytest

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.checkpoints import get_checkpoint
from pipelines.forensics.vectors import row_vectors
from pipelines.model.loading import load_classifier
from pipelines.model.paths import Runner
from pipelines.model.streams import encode_stream


@pytest.fixture
def rows(trained):
    return read_split(get_build(trained).folder, "train")[:40]


@pytest.mark.parametrize("stream", ["response", "thought"])
def test_vectors_are_the_models_and_skip_the_frozen_layers(trained, rows, stream):
    checkpoint, stages = get_checkpoint(trained), []
    vectors = row_vectors(trained, checkpoint, rows, stream, progress=lambda stage, *_: stages.append(stage))
    classifier = load_classifier(checkpoint)
    model = classifier.model
    ids = encode_stream(classifier.tokenizer, rows.to_dict("records"), stream, model.config.token_limit)
    direct = Runner(model.encoder, "fp32").pooled(ids)
    np.testing.assert_allclose(vectors, direct.numpy(), atol=0.03)
    assert "Pooling the rows" in stages and "Reading the rows" not in stages


def test_the_cache_serves_any_order_and_survives_damage(trained, rows):
    checkpoint = get_checkpoint(trained)
    first = row_vectors(trained, checkpoint, rows, "response")
    again = row_vectors(trained, checkpoint, rows[::-1], "response", progress=pytest.fail)
    np.testing.assert_array_equal(again, first[::-1])
    for path in trained.cache.glob("forensics/*/*.npz"):
        path.write_bytes(path.read_bytes()[:200])
    shutil.rmtree(trained.cache / "states")
    np.testing.assert_allclose(row_vectors(trained, checkpoint, rows, "response"), first, atol=0.03)
    assert row_vectors(trained, checkpoint, rows[:0], "response").shape == (0, first.shape[1])
