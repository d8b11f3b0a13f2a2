"""One training run, from a build folder to a checkpoint folder. It needs no ledger."""

import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ledger.building.folder import SCHEMA, read_manifest, read_split
from ledger.checkpoints import Checkpoint, write_record
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.schema import Schema, load_schema
from pipelines.model.base import find_base
from pipelines.model.loading import Classifier, new_classifier
from pipelines.training.config import TrainConfig
from pipelines.training.examples import Examples
from pipelines.training.frozen import FrozenLayers, frozen_depth
from pipelines.training.loop import Trainer
from pipelines.training.optimizer import honoured
from pipelines.training.plan import Plan, fix_plan, label_hashes, whole_plan
from pipelines.training.refit import HeadRefit
from pipelines.training.team import ALONE, Team, is_out_of_memory
from pipelines.training.tracking import tracker
from pipelines.training.warm_start import continued


@dataclass(frozen=True)
class ValScores:
    ids: list[str]
    logits: np.ndarray
    path: str


@dataclass(frozen=True)
class Run:
    build: Path
    profile: str
    config: TrainConfig
    cache: Path
    parent: Checkpoint | None = None
    renames: Mapping[str, str] = field(default_factory=dict)  # The parent's label keys, where they changed.
    team: Team = ALONE

    def execute(self, out: Path, progress: Progress = silent, **about: Any) -> ValScores:
        """Write the checkpoint into `out`, with `about` in its record. Of a team, only the leader writes."""
        try:
            return self._execute(out, progress if self.team.leads else silent, about)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise SeamsError(
                "Training ran out of memory, and smaller batches do not help. "
                "Lower model.max_length or model.tuned_layers."
            ) from error

    def _execute(self, out: Path, progress: Progress, about: dict[str, Any]) -> ValScores:
        started = time.monotonic()
        schema, manifest = load_schema(self.build / SCHEMA), read_manifest(self.build)
        train, val = read_split(self.build, "train"), read_split(self.build, "val")
        if train.empty:
            raise SeamsError("The build has no training rows. Promote labelled rows, then build again.")

        progress("Loading the encoder", 0, 0)
        classifier = self._classifier(schema)
        model = classifier.model
        inherited = set(model.config.supported)
        model.set_supported(inherited.union(*train["labels_yes"]) & set(schema.label_keys()))
        options, notes = honoured(self.config.training, model.device)
        new_labels = set(model.config.supported) != inherited
        plan = self._plan(train, schema, new_labels)

        frozen = FrozenLayers(model.encoder, self._freeze(classifier), bool(options.bf16), self.cache)
        examples, held_out = Examples.of(classifier, train.iloc[plan.rows]), Examples.of(classifier, val)
        state_file = self.cache / "runs" / f"{self._key(manifest['train_fingerprint'], schema)}.pt"
        fitted: Trainer | HeadRefit
        if plan.refit is None:
            fit = new_labels or not plan.epochs
            fitted = Trainer(
                model, frozen, examples, held_out, options, plan, fit, state_file, team=self.team
            )
            notes += self._tune(fitted, progress)
            classifier.own |= set(fitted.tuned)
        else:
            support = (model.layout.targets(train["labels_yes"], train["labels_no"]) == 1).sum(0)
            fitted = HeadRefit(model, frozen, examples, held_out, plan.refit, support)
            fitted.run(progress)
        scores = ValScores(list(val["id"]), np.asarray(fitted.val_logits), classifier.path(options.bf16))
        if not self.team.leads:
            return scores

        classifier.save(out)
        record = Checkpoint(
            kind=about.pop("kind", "trained"),
            schema=schema.model_dump(mode="json"),
            supported=model.config.supported,
            parent=self.parent.id if self.parent else None,
            build=manifest["id"],
            train_fingerprint=manifest["train_fingerprint"],
            profile=self.profile,
            config=self.config.recipe(),
            base=classifier.base,
            steps=fitted.curve() if isinstance(fitted, Trainer) else [],
            epochs=fitted.epochs,
            notes=[*about.pop("notes", []), *notes, *([plan.note] if plan.note else [])],
            seconds=round(time.monotonic() - started, 1),
            **about,
        )
        write_record(out, record, self._seen(train))
        state_file.unlink(missing_ok=True)
        return scores

    def _tune(self, trainer: Trainer, progress: Progress) -> list[str]:
        """Run the trainer, and return what a user should know of how that went."""
        options, frozen, notes = trainer.options, trainer.frozen, []
        frozen.prepare(trainer.train.sequences + trainer.val.sequences, progress, self.team)
        if options.torch_compile:
            for layer in frozen.encoder.layers[frozen.depth :]:
                layer.mlp.compile(dynamic=True)
        with tracker(
            options.report_to if self.team.leads else "none", self.config, self.cache
        ) as trainer.log:
            if resumed := trainer.resume():
                notes.append(f"Resumed an interrupted run at step {resumed:,}.")
            trainer.run(progress)
        if trainer.at_once < options.per_device_train_batch_size:
            notes.append(f"Memory ran out, so batches ran in passes of {trainer.at_once:,} rows.")
        if self.team.size > 1:
            notes.append(f"Trained by {self.team.size} processes.")
        return notes

    def _classifier(self, schema: Schema) -> Classifier:
        torch.manual_seed(self.config.training.seed)
        options, heads = self.config.model, schema.model_dump(mode="json")
        if self.parent:
            return continued(self.parent, heads, options, self.renames)
        return new_classifier(find_base(options.name), heads, options.layers, options.max_length)

    def _plan(self, train: pd.DataFrame, schema: Schema, new_labels: bool) -> Plan:
        parent = self.parent
        if (
            parent
            and not new_labels
            and parent.config == self.config.recipe()
            and Schema.model_validate(parent.schema).fingerprint() == schema.fingerprint()
        ):
            return fix_plan(train, parent.seen(), self.config.training)
        return whole_plan(len(train), self.config.training)

    def _freeze(self, classifier: Classifier) -> int:
        """Freeze what is not tuned, and return the number of frozen layers."""
        encoder, tuned = classifier.model.encoder, self.config.model.tuned_layers
        depth = frozen_depth(len(encoder.layers), tuned)
        encoder.requires_grad_(self.config.training.num_train_epochs > 0)
        if tuned is not None:
            encoder.embeddings.requires_grad_(False)
            encoder.layers[:depth].requires_grad_(False)
        return depth

    def _seen(self, train: pd.DataFrame) -> pd.DataFrame:
        now = train[["id", "group_id"]].assign(labels=label_hashes(train))
        return pd.concat([now, self.parent.seen()]).drop_duplicates("id") if self.parent else now

    def _key(self, train_fingerprint: str, schema: Schema) -> str:
        identity = [
            train_fingerprint,
            schema.fingerprint(),
            self.config.recipe(),
            self.parent and self.parent.id,
        ]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
