"""A checkpoint as a Hugging Face folder, and such a folder as a checkpoint."""

import json
import tempfile
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from ledger.building import list_builds
from ledger.checkpoints import (
    RECORD,
    Checkpoint,
    draft_folder,
    model_in_use,
    read_record,
    register,
    write_record,
)
from ledger.errors import SeamsError
from ledger.files import validated
from ledger.schema import Schema
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder
from pipelines.audit.evaluation import split_metrics
from pipelines.audit.metrics import Metrics
from pipelines.audit.scoring import current_classifier
from pipelines.serving.bundle import modeling_source
from pipelines.serving.card import model_card

_AUTO_MAP = {"AutoConfig": "modeling.SeamConfig", "AutoModel": "modeling.SeamClassifier"}
_NEEDED = ("config.json", "model.safetensors", "tokenizer.json", RECORD)
_ROLES = ("cls_token", "sep_token", "pad_token", "mask_token", "unk_token")


def export_model(workspace: Workspace, folder: str | Path, *, checkpoint: str | None = None) -> Path:
    """Write a folder that `AutoModel.from_pretrained(folder, trust_remote_code=True)` loads anywhere."""
    folder = Path(folder).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SeamsError(f"{folder} exists and is not an empty folder. Choose another, or delete it first.")
    source = model_in_use(workspace, checkpoint)
    classifier = current_classifier(workspace, source)
    config = deepcopy(classifier.model.config)
    config.decoder_rules, config.auto_map = load_decoder(workspace).as_data(), _AUTO_MAP
    record = replace(source, schema=workspace.schema.model_dump(mode="json"), supported=config.supported)

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".export-") as scratch:
        draft = Path(scratch) / "model"
        draft.mkdir()
        replace(classifier, own=set(classifier.model.state_dict())).save(draft)
        config.save_pretrained(draft)
        (draft / "modeling.py").write_text(modeling_source(), encoding="utf-8")
        card = model_card(record, workspace.schema, *_metrics(workspace, source))
        (draft / "README.md").write_text(card, encoding="utf-8")
        write_record(draft, record, source.seen())
        draft.replace(folder)
    return folder


def import_model(workspace: Workspace, folder: str | Path, *, name: str = "") -> Checkpoint:
    """Add an exported folder as a checkpoint. Only its data is read: no code in it runs or is kept."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file
    from transformers import PreTrainedTokenizerFast

    from pipelines.model.loading import WEIGHTS, Classifier, assemble, read_config
    from pipelines.model.streams import MARKERS

    folder = Path(folder).expanduser()
    if missing := [file for file in _NEEDED if not (folder / file).is_file()]:
        raise SeamsError(f"{folder} is not a model exported by `seams export model`: it has no {missing[0]}.")
    record = read_record(folder)
    schema = validated(Schema, record.schema, folder / RECORD)
    if not set(schema.label_keys()) & set(workspace.schema.label_keys()):
        raise SeamsError(f"The model in {folder} shares no label with this workspace's schema.")
    try:
        weights = load_file(folder / WEIGHTS)
        model = assemble(read_config(folder), weights)
        stored = json.loads((folder / "tokenizer_config.json").read_bytes())
        roles = {role: stored[role] for role in _ROLES if isinstance(stored.get(role), str)}
        tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), **roles)
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise SeamsError(f"The model in {folder} is damaged: {type(error).__name__}: {error}") from error
    whole = set(weights) == set(model.state_dict()) and set(MARKERS) <= set(tokenizer.get_vocab())
    if not whole or model.layout.keys != schema.label_keys():
        raise SeamsError(f"The model in {folder} is damaged: its weights, markers and labels do not agree.")

    with draft_folder(workspace) as draft:
        Classifier(model, tokenizer, record.base, set(weights)).save(draft)
        note = f"Imported from {folder.resolve().name}, where it was {record.id}."
        write_record(
            draft, replace(record, kind="imported", name=name, parent=None, notes=[note]), record.seen()
        )
        return register(workspace, draft)


def _metrics(workspace: Workspace, checkpoint: Checkpoint) -> tuple[dict[str, Metrics], str]:
    if len(list_builds(workspace)):
        val = split_metrics(workspace, checkpoint=checkpoint.id)
        caveat = "Val guides the curation, so expect less on new rows."
        return val.metrics, f"Decoded labels on the {val.rows:,} val rows of build `{val.build}`. {caveat}"
    return checkpoint.kept_epoch["heads"], f"Raw labels on the val rows of build `{checkpoint.build}`."
