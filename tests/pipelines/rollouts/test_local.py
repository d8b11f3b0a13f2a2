import shutil

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from ledger.curation import list_rows
from pipelines.rollouts.adapters import Request, RunStopped, make_adapter
from pipelines.rollouts.adapters.local import _OwnDice
from pipelines.rollouts.rollout import rollout
from pipelines.rollouts.runner import complete

WORDS = ["[end]", "[unknown]", *"abcdefghijklmnopqrstuvwxyz"]
PROMPTS = ["a", "b c d e f g", "h i", "j k l m"]


def save_model(folder, seed=0, opener=""):
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, unk_token="[unknown]"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="[end]", unk_token="[unknown]")
    tokenizer.chat_template = "{% for turn in messages %}{{ turn.content }} {% endfor %}" + opener
    tokenizer.save_pretrained(folder)
    torch.manual_seed(seed)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=len(WORDS), max_position_embeddings=24, initializer_range=0.5, eos_token_id=0, **shape
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("tiny"))


def answers(model, prompts=PROMPTS, *, batch_size=8, **request):
    adapter = make_adapter("hf", model, batch_size=batch_size)
    return complete(adapter, [Request(p, **{"max_tokens": 8} | request) for p in prompts]).require_all()


@pytest.mark.parametrize("temperature", [0.0, 1.0])
def test_an_answer_does_not_depend_on_its_batch(tiny, temperature):
    together = answers(tiny, temperature=temperature)
    assert together == answers(tiny, temperature=temperature, batch_size=1)
    assert len({each.text for each in together}) > 1
    assert (together == answers(tiny, temperature=temperature, seed=1)) == (temperature == 0)


def test_sampling_follows_the_softmax():
    logits = torch.tensor([2.0, 1.0, -1.0])
    dice = _OwnDice([Request("a", temperature=2.0, seed=seed) for seed in range(3000)])
    drawn = dice(None, logits.repeat(3000, 1)).argmax(1).bincount() / 3000
    assert torch.allclose(drawn, (logits / 2).softmax(0), atol=0.03)


def test_a_prompt_that_is_too_long_fails_alone(tiny):
    long, tight, short = answers(tiny, ["a " * 30, "a " * 22, "b"])
    assert "30 tokens" in long.error
    assert len(tight.text.split()) <= 2 and short == answers(tiny, ["b"])[0]


def test_new_weights_in_the_same_folder_miss_the_cache(workspace, tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "model")
    options = {"adapter": "hf", "model": str(folder), "max_tokens": 2}
    assert [rollout(workspace, ["a"], **options).sent for _ in range(2)] == [1, 0]
    save_model(folder, seed=1)
    assert rollout(workspace, ["a"], **options).sent == 1


def test_a_thought_that_the_template_opens_is_not_taken_for_the_answer(workspace, tmp_path):
    model = save_model(tmp_path / "thinker", opener="<think>\n")
    rollout(workspace, ["a"], adapter="hf", model=model, max_tokens=4)
    (row,) = list_rows(workspace).to_dict("records")
    assert row["response"] == "" and row["thought"] and "truncated" in row["flags"]


def test_a_folder_without_a_model(workspace, tmp_path):
    with pytest.raises(RunStopped, match="Cannot load"):
        rollout(workspace, ["a"], adapter="hf", model=str(tmp_path))


def test_smollm2_answers(workspace):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    prompts = ["What is the capital of France?", "Say hello."]
    try:
        rollout(workspace, prompts, adapter="hf", model=name, max_tokens=10, pool="p")
    except RunStopped as error:
        pytest.skip(f"the model cannot be had: {error}")
    assert "Paris" in list_rows(workspace, pool="p")["response"][0]
    assert round(make_adapter("hf", name).parameters / 1e6) == 135
