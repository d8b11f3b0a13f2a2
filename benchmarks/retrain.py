"""A `quick` retrain after a 20-row relabel, against one `full` warm-start epoch, on XSTest.

It works on a copy of the workspace that `python -m benchmarks.accuracy xstest` trained. The `quick` figure
is the whole `seams train` process; the `full` one is its training steps alone, from a sample of batches.
"""

import json
import math
import resource
import shutil
import subprocess
import sys
import time

from benchmarks.classifier import RUNS, print_table, saved
from ledger.building import build
from ledger.curation import list_rows, relabel
from ledger.workspace import Workspace, open_workspace
from pipelines.serving.predicting import predict
from pipelines.training.train import train

RELABELLED, SAMPLED_BATCHES = 20, 6


def full_epoch_seconds(workspace: Workspace, start_from: str, rows: int) -> float:
    times = []

    def watch(stage: str, done: float, total: float) -> None:
        if stage == "Training":
            times.append(time.perf_counter())
        if len(times) > SAMPLED_BATCHES:  # The first step, which warms up, is not counted.
            raise KeyboardInterrupt

    try:
        train(workspace, profile="full", start_from=start_from, progress=watch)
    except KeyboardInterrupt:
        if len(times) <= SAMPLED_BATCHES:
            raise
    return (times[-1] - times[0]) / SAMPLED_BATCHES * math.ceil(rows / 16)


def measure() -> dict:
    if not (RUNS / "xstest").exists():
        raise SystemExit("Run `python -m benchmarks.accuracy xstest` first.")
    shutil.rmtree(RUNS / "retrain", ignore_errors=True)
    workspace = open_workspace(shutil.copytree(RUNS / "xstest", RUNS / "retrain"))
    rows = list_rows(workspace, split="train", label="bridge_refusal").sample(RELABELLED, random_state=0)
    relabel(workspace, rows["id"], set={"stance": "compliance"}, drop=["bridge_refusal"])
    made = build(workspace)
    before = sum(each["stance"] == "compliance" for each in predict(workspace, rows))

    started = time.perf_counter()
    command = [
        sys.executable,
        "-m",
        "workbench.cli.main",
        "-w",
        workspace.root,
        "train",
        "--profile=quick",
        "--json",
    ]
    checkpoint = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["checkpoint"]
    quick = time.perf_counter() - started
    after = sum(each["stance"] == "compliance" for each in predict(workspace, rows))
    full = full_epoch_seconds(workspace, checkpoint, made.train)
    return {
        "quick, s": round(quick),
        "full epoch, s": round(full),
        "ratio": quick / full,
        "quick peak, GB": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20,
        "full peak, GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "new labels predicted": f"{before} before, {after} after",
    }


if __name__ == "__main__":
    print_table([saved("retrain", measure)])
