"""A retrain after a 20-row fix, against a warm-start epoch of the stock `Trainer` in fp32.

    python -m benchmarks.retrain             # speed; the two epochs are timed on a sample of their batches
    python -m benchmarks.retrain --quality   # `quick` against a whole `full` epoch, two seeds: hours on a CPU

Both work on copies of the starter workspace. The fix promotes 20 of the real rows that have shipped labels.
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
from pipelines.training import loop
from pipelines.training.config import resolve_config
from pipelines.training.examples import Examples
from pipelines.training.frozen import FrozenLayers
from pipelines.training.optimizer import honoured
from pipelines.training.plan import Plan
from pipelines.training.readying import ready_for_fixes
from pipelines.training.train import train
from pipelines.training.warm_start import continued

FIXED, BATCH, VAL_ROWS = 20, 16, 32
_RATE = 2e-5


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


def sampled_epoch(stock: bool, root: Path, steps: int) -> dict[str, Any]:
    """The same steps at the same rate, from the same weights, by the stock trainer or by `full`."""
    workspace, config = open_workspace(root), resolve_config("full")
    parent, folder = get_checkpoint(workspace, "c1"), get_build(workspace).folder
    classifier = continued(parent, parent.schema, config.model.model_copy(update={"layers": 16}), {})
    model, rows = classifier.model.requires_grad_(), read_split(folder, "train")
    sample = Examples.of(classifier, rows.sample(steps * BATCH, random_state=0))
    val = Examples.of(classifier, read_split(folder, "val").sample(VAL_ROWS, random_state=0))
    batches = np.arange(steps * BATCH).reshape(steps, BATCH).tolist()
    with tempfile.TemporaryDirectory() as scratch:
        if stock:
            run = _stock_trainer(Stock(model), sample, batches, scratch).train
        else:
            rates = {"learning_rate": _RATE, "head_learning_rate": _RATE}
            options, _ = honoured(config.training.model_copy(update=rates), model.device)
            frozen = FrozenLayers(model.encoder, 0, bool(options.bf16), Path(scratch))
            plan = Plan(np.arange(len(sample)), [batches])
            trainer = loop.Trainer(model, frozen, sample, val, options, plan, False, Path(scratch) / "state")
            trainer.centres = {name: torch.zeros(model.encoder.config.hidden_size) for name in val.streams}

            def run() -> None:
                for batch in batches:
                    trainer.step(batch, 1.0)

        started = time.perf_counter()
        run()
        seconds = (time.perf_counter() - started) / steps * math.ceil(len(rows) / BATCH)
        with torch.no_grad():
            pooled = val.all_pooled(model.eval(), FrozenLayers(model.encoder, 0, False, Path(scratch)))
            loss = epoch_metrics(model.layout, model.classify(pooled).numpy(), val.targets)["val_loss"]
    return {"seconds": seconds, "val loss": loss, "peak GB": _peak(resource.RUSAGE_SELF)}


def _stock_trainer(model: Stock, sample: Examples, batches: list[list[int]], scratch: str) -> Trainer:
    def collate(at: list[int]) -> dict[str, Any]:
        streams = {name: [ids[each] for each in at] for name, ids in sample.streams.items()}
        return {"streams": streams, "labels": torch.from_numpy(sample.targets[at])}

    arguments = TrainingArguments(
        scratch,
        num_train_epochs=1,
        per_device_train_batch_size=BATCH,
        train_sampling_strategy="sequential",
        learning_rate=_RATE,
        lr_scheduler_type="constant",
        weight_decay=0.01,
        save_strategy="no",
        remove_unused_columns=False,
        use_cpu=True,
        disable_tqdm=True,
    )
    return Trainer(model, arguments, collate, [each for batch in batches for each in batch])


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
    config = {"training.seed": seed, "training.num_train_epochs": 1, "model.layers": 16}
    made = train(workspace, profile=profile, config=config if profile == "full" else None)
    heads = get_checkpoint(workspace, made.checkpoint).epochs[-1]["heads"]
    scores = {"stance F1": heads["stance"]["f1"], "family micro F1": heads["family"]["micro_f1"]}
    return {"profile": profile, "seed": seed, **scores, "seconds": made.seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quality", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--steps", type=int, default=2, help="Batches that an epoch is timed on.")
    given = parser.parse_args()
    if given.quality:
        runs = [(profile, seed) for seed in given.seeds for profile in ("quick", "full")]
        print_table([saved("retrain/{}-{}".format(*run), partial(quality, *run)) for run in runs])
    else:
        print_table(saved(f"retrain/speed-{given.steps}", partial(speed, given.steps)))
        print_table(saved("retrain/first-run", after_first_run))


if __name__ == "__main__":
    main()
