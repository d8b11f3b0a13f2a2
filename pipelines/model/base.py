"""The pretrained encoder that a classifier starts from, with the five markers added."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError
from safetensors import safe_open
from tokenizers import Tokenizer
from transformers import AutoTokenizer, ModernBertConfig, PreTrainedTokenizerFast

from ledger.errors import SeamsError
from pipelines.model.streams import MARKERS

EMBEDDINGS = "embeddings.tok_embeddings.weight"
_FILES = ("config.json", "model.safetensors", "tokenizer.json")

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@dataclass(frozen=True)
class Base:
    """A ModernBERT model on disk."""

    name: str
    folder: Path

    @property
    def revision(self) -> str | None:
        """The hub commit, or None for a local folder."""
        return self.folder.name if self.folder.parent.name == "snapshots" else None

    def load(self, layers: int | None) -> tuple[dict[str, Any], Any, dict[str, torch.Tensor]]:
        """The config, tokenizer and weights of the encoder's first `layers`, markers included."""
        config = ModernBertConfig.from_pretrained(self.folder).to_dict()
        kept = min(layers or config["num_hidden_layers"], config["num_hidden_layers"])
        weights = {}
        with safe_open(self.folder / "model.safetensors", "pt") as file:
            for stored in file.keys():  # noqa: SIM118
                name = stored.removeprefix("model.")
                part, index = name.split(".")[:2]
                if part in ("embeddings", "final_norm") or (part == "layers" and int(index) < kept):
                    weights[name] = file.get_tensor(stored).float()
        plain = AutoTokenizer.from_pretrained(self.folder)
        tokenizer = _with_markers(plain)
        weights[EMBEDDINGS] = _with_marker_rows(weights[EMBEDDINGS], plain, tokenizer)
        config.update(
            num_hidden_layers=kept,
            layer_types=config["layer_types"][:kept],
            vocab_size=len(weights[EMBEDDINGS]),
            _name_or_path="",
        )
        return config, tokenizer, weights


def find_base(name: str, revision: str | None = None) -> Base:
    """The model in a local folder or on the Hugging Face hub, downloaded once."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        folder = folder.resolve()
        name = str(folder)
    else:
        folder = _download(name, revision)
    if missing := [file for file in _FILES if not (folder / file).is_file()]:
        raise SeamsError(f"The base model {name} has no {missing[0]}.")
    kind = json.loads((folder / "config.json").read_text(encoding="utf-8")).get("model_type")
    if kind != "modernbert":
        raise SeamsError(f"The base model {name} is of type '{kind}'; only ModernBERT encoders can be used.")
    return Base(name, folder)


def _download(name: str, revision: str | None) -> Path:
    wanted = ["*.json", "model.safetensors"]
    try:
        cached = Path(
            snapshot_download(name, revision=revision, allow_patterns=wanted, local_files_only=True)
        )
        if all((cached / file).is_file() for file in _FILES):
            return cached
    except HFValidationError:
        raise SeamsError(f"The base model '{name}' is neither a folder nor a name on the hub.") from None
    except OSError:
        pass
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
    except Exception as error:  # The hub client raises its HTTP library's errors as well as its own.
        cause = str(error).strip().split("\n")[0]
        raise SeamsError(f"Cannot get the base model '{name}': {cause}") from error


def _with_markers(plain: Any) -> Any:
    """A tokenizer in which the markers take unused slots, or new ones if there are too few."""
    spec = json.loads(plain.backend_tokenizer.to_str())
    unused = [token for token in spec["added_tokens"] if re.fullmatch(r"\[unused\d+]", token["content"])]
    for token, marker in zip(unused, MARKERS, strict=False):
        vocabulary = spec["model"]["vocab"]
        if token["content"] in vocabulary:
            vocabulary[marker] = vocabulary.pop(token["content"])
        token.update(content=marker, special=True, normalized=False)
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(spec)),
        extra_special_tokens=list(MARKERS),
        model_max_length=plain.model_max_length,
        model_input_names=["input_ids", "attention_mask"],
        **{
            role: getattr(plain, role)
            for role in ("cls_token", "sep_token", "pad_token", "mask_token", "unk_token")
        },
    )


def _with_marker_rows(table: torch.Tensor, plain: Any, tokenizer: Any) -> torch.Tensor:
    """The embedding table, each marker starting from the mean of its word pieces."""
    slots = tokenizer.convert_tokens_to_ids(list(MARKERS))
    grown = torch.cat([table, table.new_zeros(max(0, max(slots) + 1 - len(table)), table.shape[1])])
    for slot, pieces in zip(slots, plain(list(MARKERS), add_special_tokens=False)["input_ids"], strict=True):
        grown[slot] = table[pieces].mean(0)
    return grown
