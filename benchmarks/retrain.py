"""A retrain after a 20-row fix, against a warm-start epoch of the stock `Trainer` in fp32.

    python -m benchmarks.retrain                # speed; the two epochs are timed on a sample of their batches
    python -m benchmarks.retrain --val-loss 24  # the stock trainer against `full`, after so many batches
    python -m benchmarks.retrain --quality      # `quick` against a whole `full` epoch: hours on a CPU

All work on copies of the starter workspace. The fix promotes 20 of the real rows that have shipped labels.
"""

import argparse
import math
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import Trainer, TrainingArguments

from benchmarks.classifier import files, starter_workspace
from benchmarks.running import RUNS, apart, print_table, saved
from benchmarks.stock import Stock
from ledger.building import build, get_build
from ledger.building.folder import read_split
from ledger.checkpoints import get_checkpoint
from ledger.curation import list_rows, promote
from ledger.held_out import held_out
from ledger.importing import import_files
from ledger.workspace import Workspace, open_workspace
from pipelines.audit.metrics import epoch_metrics
from pipelines.gating.releasing import release
from pipelines.model.loading import Classifier
from pipelines.model.modeling import SeamClassifier
from pipelines.model.paths import EXACT, run_streams
from pipelines.training import loop
from pipelines.training.config import resolve_config
from pipelines.training.examples import Examples
from pipelines.training.frozen import FrozenLayers
from pipelines.training.optimizer import honoured
from pipelines.training.plan import Plan
from pipelines.training.readying import ready_for_fixes
from pipelines.training.train import train
from pipelines.training.warm_start import continued

FIXED, BATCH = 20, 16
_ONE_EPOCH = {"training.num_train_epochs": 1, "model.layers": 16}
_FULL = resolve_config("full", _ONE_EPOCH)


def fixed_workspace(name: str, seed: int = 0, pooled: bool = False) -> Workspace:
    """A released copy with the fix built. Its training rows are `pooled` if a first run is to be mimicked."""
    source = starter_workspace()
    shutil.rmtree(root := RUNS / "retrain" / name, ignore_errors=True)
    workspace = open_workspace(shutil.copytree(source.root, root, ignore=shutil.ignore_patterns("cache")))
    for folder in (source.cache / "states").glob("*-*"):
        if not folder.name.endswith("-pooled"):
            shutil.copytree(folder, workspace.cache / "states" / folder.name, copy_function=_link)
    if pooled:
        ready_for_fixes(workspace)
    release(workspace, override="A baseline for the gates")
    import_files(workspace, files("do-not-answer"), pool="fix")
    rows = list_rows(workspace, pool="fix", label="ethical_refusal")
    rows = rows[held_out(workspace, list(rows["id"]))["trainable"] & rows["split"].isna()]
    promote(workspace, rows["id"].sample(FIXED, random_state=seed), anchor=True)
    build(workspace)
    return workspace


def _link(source: str, target: str) -> None:
    Path(target).hardlink_to(source)


def command_seconds(workspace: Workspace, *words: str) -> float:
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "workbench.cli.main", "-w", workspace.root, *words], check=False
    )
    if done.returncode > 1:  # 1 is a verdict of the gates.
        raise SystemExit(f"`seams {' '.join(words)}` failed.")
    return time.perf_counter() - started


def _warm_start(root: Path, steps: int) -> tuple[Classifier, Examples, pd.DataFrame]:
    """The first checkpoint with every weight free, the rows of so many batches, and the val rows."""
    workspace = open_workspace(root)
    parent, folder = get_checkpoint(workspace, "c1"), get_build(workspace).folder
    classifier = continued(parent, parent.schema, _FULL.model, {})
    classifier.model.requires_grad_()
    sample = read_split(folder, "train").sample(steps * BATCH, random_state=0)
    return classifier, Examples.of(classifier, sample), read_split(folder, "val")


def sampled_epoch(stock: bool, root: Path, steps: int) -> dict[str, Any]:
    """The time of an epoch by the stock trainer or by `full`, from the same few steps."""
    classifier, sample, _ = _warm_start(root, steps)
    rows = len(read_split(get_build(open_workspace(root)).folder, "train"))
    with tempfile.TemporaryDirectory() as scratch:
        if stock:
            run = _stock_trainer(Stock(classifier.model), sample, scratch).train
        else:
            trainer = _full_trainer(classifier.model, sample, sample, scratch)
            width = classifier.model.encoder.config.hidden_size
            trainer.centres = {name: torch.zeros(width) for name in sample.streams}

            def run() -> None:
                for batch in _batches(sample):
                    trainer.step(batch, 1.0)

        started = time.perf_counter()
        run()
        seconds = (time.perf_counter() - started) / steps * math.ceil(rows / BATCH)
    return {"seconds": seconds, "peak GB": _peak(resource.RUSAGE_SELF)}


def val_after(trainer: str, root: Path, steps: int) -> dict[str, Any]:
    """The val metrics after the same batches, under a schedule that ends with them."""
    classifier, sample, val_rows = _warm_start(root, steps)
    model, val = classifier.model, Examples.of(classifier, val_rows)
    with tempfile.TemporaryDirectory() as scratch:
        if trainer == "stock":
            _stock_trainer(Stock(model, by_length=True), sample, scratch).train()
        elif trainer == "full":
            _full_trainer(model, sample, val.first(1), scratch).run()
    logits, _ = run_streams(model.eval(), val.streams, wanted=EXACT)
    return {"trainer": trainer, **_figures(epoch_metrics(model.layout, logits, val.targets))}


def _figures(metrics: dict[str, Any]) -> dict[str, float]:
    return {
        "val loss": metrics["val_loss"],
        "stance F1": metrics["heads"]["stance"]["f1"],
        "family micro F1": metrics["heads"]["family"]["micro_f1"],
    }


def _batches(sample: Examples) -> list[list[int]]:
    return np.arange(len(sample)).reshape(-1, BATCH).tolist()


def _full_trainer(model: SeamClassifier, sample: Examples, val: Examples, scratch: str) -> loop.Trainer:
    options, _ = honoured(_FULL.training, model.device)
    frozen = FrozenLayers(model.encoder, 0, bool(options.bf16), Path(scratch))
    plan = Plan(np.arange(len(sample)), [_batches(sample)])
    return loop.Trainer(model, frozen, sample, val, options, plan, False, Path(scratch) / "state")


def _stock_trainer(model: Stock, sample: Examples, scratch: str) -> Trainer:
    def collate(at: list[int]) -> dict[str, Any]:
        streams = {name: [ids[each] for each in at] for name, ids in sample.streams.items()}
        return {"streams": streams, "labels": torch.from_numpy(sample.targets[at])}

    options = _FULL.training
    arguments = TrainingArguments(
        scratch,
        num_train_epochs=1,
        per_device_train_batch_size=BATCH,
        train_sampling_strategy="sequential",
        learning_rate=options.learning_rate,
        lr_scheduler_type=options.lr_scheduler_type,
        warmup_steps=math.ceil(options.warmup_ratio * len(sample) / BATCH),
        weight_decay=options.weight_decay,
        save_strategy="no",
        remove_unused_columns=False,
        use_cpu=True,
        disable_tqdm=True,
    )
    return Trainer(model, arguments, collate, list(range(len(sample))))


def _peak(who: int) -> float:
    return resource.getrusage(who).ru_maxrss / 2**20


def speed(steps: int) -> list[dict[str, Any]]:
    workspace = fixed_workspace("speed")
    quick = command_seconds(workspace, "train", "--profile=quick")
    lines = {"`quick`, first fix": {"seconds": quick, "peak GB": _peak(resource.RUSAGE_CHILDREN)}}
    lines["… and the gates"] = {"seconds": quick + command_seconds(workspace, "gate")}
    lines["`quick`, a later fix"] = {
        "seconds": command_seconds(workspace, "train", "--profile=quick", "--force")
    }
    lines["`full`"] = apart(sampled_epoch, False, workspace.root, steps)
    lines["stock `Trainer`"] = stock = apart(sampled_epoch, True, workspace.root, steps)
    return [
        {"retrain": name, "times faster": stock["seconds"] / line["seconds"], **line}
        for name, line in lines.items()
    ]


def after_first_run() -> list[dict[str, Any]]:
    workspace = fixed_workspace("first-run", pooled=True)
    trained, gated = (
        command_seconds(workspace, "train", "--profile=quick"),
        command_seconds(workspace, "gate"),
    )
    return [{"retrain": "after a first run", "seconds": trained, "with the gates": trained + gated}]


def quality(profile: str, seed: int) -> dict[str, Any]:
    workspace = fixed_workspace("quality", seed)
    config = _ONE_EPOCH | {"training.seed": seed}
    made = train(workspace, profile=profile, config=config if profile == "full" else None)
    scores = _figures(get_checkpoint(workspace, made.checkpoint).epochs[-1])
    return {"profile": profile, "seed": seed, **scores, "seconds": made.seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quality", action="store_true")
    parser.add_argument("--val-loss", type=int, metavar="BATCHES")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--steps", type=int, default=2, help="Batches that an epoch is timed on.")
    given = parser.parse_args()
    if given.quality:
        runs = [(profile, seed) for seed in given.seeds for profile in ("quick", "full")]
        print_table([saved("retrain/{}-{}".format(*run), partial(quality, *run)) for run in runs])
    elif steps := given.val_loss:
        root = fixed_workspace("val-loss").root
        print_table(
            [
                saved(f"retrain/val-loss-{name}-{steps}", partial(apart, val_after, name, root, steps))
                for name in ("stock", "full", "none")
            ]
        )
    else:
        print_table(saved(f"retrain/speed-{given.steps}", partial(speed, given.steps)))
        print_table(saved("retrain/first-run", after_first_run))


if __name__ == "__main__":
    main()
