import numpy as np
import pytest
import torch

from ledger.schema import load_schema
from pipelines.model import paths
from pipelines.model.base import find_base
from pipelines.model.kernels import has_fast_int8
from pipelines.model.loading import new_classifier
from pipelines.model.packed import has_fast_bf16

needs_int8 = pytest.mark.skipif(not has_fast_int8(torch.device("cpu")), reason="This processor has no VNNI.")


@pytest.fixture
def model(encoder):
    model = new_classifier(find_base(str(encoder)), load_schema().model_dump(), None, 64).model
    model.set_supported(model.layout.keys)
    torch.manual_seed(0)
    for weight in [*model.encoder.layers.parameters(), *model.heads.parameters()]:
        torch.nn.init.normal_(weight, std=0.3)
    return model


@pytest.fixture
def streams():
    random = np.random.default_rng(0)
    rows = [random.integers(5, 1000, random.integers(3, 60)).tolist() for _ in range(256)]
    return {"response": rows, "thought": [rows[0]] * len(rows)}


def stock(model, streams):
    with torch.no_grad():
        return torch.cat(list(model(**streams).values()), 1).numpy()


def test_the_exact_path_equals_the_plain_model_and_follows_a_change_of_weights(model, streams):
    before, path = paths.run_streams(model, streams, wanted="fp32")
    assert path == "cpu-fp32" and np.allclose(before, stock(model, streams), atol=1e-4)
    with torch.no_grad():
        model.encoder.layers[1].mlp.Wo.weight.mul_(3)
    after, _ = paths.run_streams(model, streams, wanted="fp32")
    assert np.allclose(after, stock(model, streams), atol=1e-4) and not np.allclose(after, before, atol=1e-2)


def test_the_default_path_is_bf16_only_where_the_processor_has_it(model, streams):
    logits, path = paths.run_streams(model, streams)
    assert (path == "cpu-bf16") == has_fast_bf16("cpu")
    assert np.abs(logits - stock(model, streams)).mean() < 0.05


def test_without_bf16_the_default_path_is_the_exact_one(model, streams, monkeypatch):
    monkeypatch.setattr(paths, "has_fast_bf16", lambda device: False)
    assert paths.run_streams(model, streams)[1] == "cpu-fp32"


@needs_int8
def test_int8_scores_close_calls_again_and_keeps_the_leading_labels(model, streams):
    logits, path = paths.run_streams(model, streams, wanted="int8")
    exact, family = stock(model, streams), model.layout.heads["family"].columns
    rescored = np.isclose(logits, exact, atol=1e-4).all(1)
    assert path == "cpu-int8" and 0 < rescored.sum() < len(exact)
    assert (logits[:, family].argmax(1) == exact[:, family].argmax(1)).all()


@needs_int8
def test_a_path_that_fails_its_check_gives_way_to_the_exact_one(model, streams):
    with torch.no_grad():
        model.heads[0].weight.mul_(1000)
    logits, path = paths.run_streams(model, streams, wanted="int8")
    assert path == "cpu-fp32" and np.allclose(logits, stock(model, streams), rtol=1e-3, atol=0.05)


def test_a_batch_is_halved_until_it_fits_in_memory(model, streams):
    def small_memory(module, inputs):
        if len(inputs[0]) > 150:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    expected = stock(model, streams)
    model.encoder.embeddings.register_forward_pre_hook(small_memory)
    assert np.allclose(paths.run_streams(model, streams, wanted="fp32")[0], expected, atol=1e-4)


def test_an_unknown_precision_is_refused(model, streams):
    with pytest.raises(ValueError, match="fp32, bf16, int8"):
        paths.run_streams(model, streams, wanted="fp8")
