"""A real ModernBERT small enough to train in a second, and rows to train it on."""

import json
from functools import cache

from ledger.files import write_yaml
from ledger.importing import import_files
from ledger.starter import CORPUS

TRAINING = {
    "num_train_epochs": 2,
    "min_steps": 0,
    "learning_rate": 2e-3,
    "head_learning_rate": 1e-2,
    "replay_rows": 48,
}


@cache
def starter_rows():
    return [json.loads(line) for line in CORPUS.read_bytes().splitlines()]


def make_encoder(folder, unused_slots=8):
    """Save a masked language model with random weights, and a tokenizer trained on the starter corpus."""
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
    from transformers import ModernBertConfig, ModernBertForMaskedLM, PreTrainedTokenizerFast

    roles = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=2000,
        special_tokens=list(roles.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator((row["response"] for row in starter_rows()[:400]), trainer)
    backend.add_tokens([f"[unused{number}]" for number in range(unused_slots)])
    backend.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, model_max_length=2048, **roles)
    torch.manual_seed(0)
    config = ModernBertConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=3,
        num_attention_heads=2,
        local_attention=16,
        pad_token_id=0,
        cls_token_id=2,
        bos_token_id=2,
        sep_token_id=3,
        eos_token_id=3,
    )
    ModernBertForMaskedLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def use_encoder(workspace, encoder, **training):
    """Make the tiny encoder what `train` uses in this workspace."""
    model = {"name": str(encoder), "max_length": 48, "tuned_layers": 1}
    write_yaml(workspace.config_path, {"model": model, "training": TRAINING | training})


def add_rows(workspace, rows, pool="rows", promote=True):
    """Import rows given as dicts with the importer's column names."""
    path = workspace.root.parent / f"{pool}.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return import_files(workspace, [path], pool=pool, promote=promote)
