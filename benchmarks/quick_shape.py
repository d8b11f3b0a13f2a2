"""Accuracy against time for shapes of the `quick` profile, on real rows. No test row is read.

Each shape trains for one epoch on a seeded sample of XSTest's training prompts. It is judged on XSTest's
val rows, on Do-Not-Answer rows (other prompts, other models), and by the base MLM head's view of it.
"""

import argparse
import shutil
import time

import numpy as np

from benchmarks.classifier import labelled_rows, workspace_with
from benchmarks.running import print_table, saved
from ledger.building import build, list_builds
from ledger.building.folder import read_split
from ledger.checkpoints import get_checkpoint
from ledger.curation import remove
from ledger.workspace import Workspace
from pipelines.audit.metrics import f1
from pipelines.forensics.health import mlm_health
from pipelines.serving.predicting import predict
from pipelines.training.train import train

# Layers kept, layers tuned, token limit.
SHAPES = ("7,4,128", "16,2,128", "16,4,64", "16,4,96", "16,4,128", "16,4,256", "22,4,128")
TRAIN_PROMPTS, OTHER_ROWS = 160, 200


def sampled_workspace() -> Workspace:
    workspace = workspace_with("quick-shape", ["xstest"])
    if list_builds(workspace).empty:
        rows = read_split(build(workspace).folder, "train")
        spare = np.random.default_rng(0).permutation(sorted(set(rows["group_id"])))[TRAIN_PROMPTS:]
        remove(workspace, rows[rows["group_id"].isin(spare)]["id"], reason="Outside the sample")
    return workspace


def measure(workspace: Workspace, layers: int, tuned: int, limit: int) -> dict:
    made = build(workspace)
    shutil.rmtree(workspace.cache, ignore_errors=True)
    config = {
        "model": {"layers": layers, "tuned_layers": tuned, "max_length": limit},
        "training": {"num_train_epochs": 1, "min_steps": 0},
    }
    started = time.process_time()
    done = train(workspace, profile="quick", config=config, fresh=True, force=True)
    seconds = time.process_time() - started
    val = get_checkpoint(workspace, done.checkpoint).kept_epoch["heads"]["stance"]
    other = labelled_rows(workspace, "do-not-answer", "stance/refusal").sample(OTHER_ROWS, random_state=0)
    refuses = np.array([each["stance"] == "refusal" for each in predict(workspace, other)])
    health = mlm_health(workspace, checkpoint=done.checkpoint)
    return {
        "kept": layers,
        "tuned": tuned,
        "tokens": limit,
        "rows": made.train,
        "CPU seconds": round(seconds),
        "val F1": val["f1"],
        "val loss": val["loss"],
        "Do-Not-Answer F1": f1(refuses, other["gold"].to_numpy()),
        "MLM top-5, base": health.base_top5,
        "tuned top-5": health.tuned_top5,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="KEPT,TUNED,TOKENS")
    workspace = sampled_workspace()
    print_table(
        [
            saved(f"quick-shape-{shape}", lambda shape=shape: measure(workspace, *map(int, shape.split(","))))
            for shape in parser.parse_args().shapes
        ]
    )


if __name__ == "__main__":
    main()
