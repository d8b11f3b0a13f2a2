import pytest
import torch

from ledger.errors import SeamsError
from ledger.schema import load_schema
from pipelines.model import attention, packed
from pipelines.model.base import find_base
from pipelines.model.loading import new_classifier


@pytest.mark.parametrize(
    "attend", [attention.attend_each, attention.attend_products, attention.attend_padded]
)
@torch.no_grad()
def test_packed_layers_equal_the_stock_encoder_with_masked_mean_pooling(encoder, monkeypatch, attend):
    monkeypatch.setattr(packed, "attend", attend)
    model = new_classifier(find_base(str(encoder)), load_schema().model_dump(), None, 64).model
    torch.manual_seed(0)
    for weight in model.encoder.layers.parameters():  # Large enough for attention to matter.
        torch.nn.init.normal_(weight, std=0.3)
    lengths = [3, 40, 300, 17]  # Shorter and longer than the local window, and than a block of queries.
    sequences = [torch.randint(5, 1000, (length,)) for length in lengths]
    ids = torch.nn.utils.rnn.pad_sequence(sequences, batch_first=True)
    mask = ids > 0
    states = model.encoder(ids, attention_mask=mask).last_hidden_state
    expected = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    lower = packed.run_layers(
        model.encoder, packed.embed(model.encoder, [s.tolist() for s in sequences]), lengths, stop=2
    )
    assert torch.allclose(model.pool(lower, lengths, start=2), expected, atol=1e-5)


@pytest.mark.parametrize("reach", [None, 4, 64])
@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-5), (torch.bfloat16, 0.05)])
def test_plain_products_equal_torchs_attention_at_the_edges_of_their_blocks(reach, dtype, tolerance):
    lengths = [1, 5, 6, 65, 66, 256, 257, 320, 1100]
    parts = torch.randn(3, sum(lengths), 3, 16, generator=torch.Generator().manual_seed(0)).to(dtype)
    expected = attention.attend_each(*parts.float(), lengths, reach)
    assert torch.allclose(attention.attend_products(*parts, lengths, reach).float(), expected, atol=tolerance)


def test_attention_is_used_only_if_it_runs_here_and_agrees():
    def unwindowed(query, key, value, lengths, reach):
        return attention.attend_each(query, key, value, lengths, None)

    cpu = torch.device("cpu")
    assert attention.agrees(attention.attend_each, cpu, 16)
    assert not attention.agrees(unwindowed, cpu, 16)
    assert not attention.agrees(attention.attend_fused, cpu, 16)  # It needs CUDA.


def test_batches_keep_both_limits_and_every_row():
    lengths = [5, 90, 7, 300, 6, 40, 5]
    batches = list(packed.token_batches(lengths, max_tokens=100, max_rows=3))
    assert batches == [[0, 6, 4], [2, 5], [1], [3]]


def test_an_encoder_of_another_architecture_is_refused(tmp_path):
    for name in ("model.safetensors", "tokenizer.json"):
        (tmp_path / name).touch()
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(SeamsError, match="only ModernBERT"):
        find_base(str(tmp_path))
