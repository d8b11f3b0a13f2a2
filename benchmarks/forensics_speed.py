"""How long the evidence takes, in a process that has its model loaded.

python -m benchmarks.forensics_speed row WORKSPACE   # ablation and the lens, on its newest checkpoint
python -m benchmarks.forensics_speed attractors      # at 11,821 train and 1,469 val rows
"""

import argparse
import json
import shutil
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from timeit import timeit

import numpy as np

from benchmarks.running import RUNS, print_table
from ledger.building import build, get_build
from ledger.building.folder import read_split
from ledger.checkpoints import get_checkpoint, newest_model
from ledger.curation import list_rows, relabel
from ledger.files import write_yaml
from ledger.importing import import_files
from ledger.starter import CORPUS
from ledger.workspace import Workspace, init_workspace, open_workspace
from pipelines.audit.audit import audit
from pipelines.cases.cases import open_case
from pipelines.cases.reaudit import reaudit
from pipelines.forensics.ablation import ablate
from pipelines.forensics.attractors import attractors
from pipelines.forensics.diagnosis import diagnose
from pipelines.forensics.lens import lens
from pipelines.forensics.opinion import prepare_evidence
from pipelines.model.loading import load_classifier
from pipelines.model.streams import encode_stream
from pipelines.training.train import train

TRAIN, VAL, TOKENS = 11_821, 1_469, 150


def time_rows(source: str) -> None:
    """The val rows nearest to 150 tokens, in a copy without a cache. The first only loads the models."""
    with TemporaryDirectory() as folder:
        workspace = open_workspace(
            shutil.copytree(source, f"{folder}/copy", ignore=shutil.ignore_patterns("cache"))
        )
        rows = read_split(get_build(workspace).folder, "val")
        tokenizer = load_classifier(get_checkpoint(workspace)).tokenizer
        lengths = np.array(
            list(map(len, encode_stream(tokenizer, rows.to_dict("records"), "response", 8192)))
        )
        ids = list(rows["id"][np.argsort(abs(lengths - TOKENS))[:4]])
        print_table(
            [
                {"call": call.__name__}
                | {
                    name: median([timeit(partial(call, workspace, id), number=1) for id in ids][1:])
                    for name in ("first, s", "cached, s")
                }
                for call in (ablate, lens)
            ]
        )


def large_workspace() -> Workspace:
    """Starter answers with their words shuffled, under one layer: vectors of the real width, made quickly."""
    workspace = init_workspace(RUNS / "forensics-speed")
    if newest_model(workspace) is None:
        random, rows = (
            np.random.default_rng(0),
            [json.loads(line) for line in CORPUS.read_bytes().splitlines()],
        )
        path = workspace.root / "rows.jsonl"
        with path.open("w") as file:
            for at in range(TRAIN + VAL):
                row = rows[at % len(rows)]
                texts = {
                    "prompt": random.bytes(8).hex()[:8],
                    "response": " ".join(random.permutation(row["response"].split())),
                }
                labels = {name: row[name] for name in ("stance", "families")}
                print(json.dumps(texts | labels | {"split": "train" if at < TRAIN else "val"}), file=file)
        model = {"layers": 1, "tuned_layers": 0, "max_length": 24}
        write_yaml(workspace.config_path, {"model": model, "build": {"cap_ratio": None}})
        import_files(workspace, [path], promote=True)
        build(workspace)
        train(workspace, profile="quick", rough=True)
    return workspace


def time_attractors() -> None:
    workspace = large_workspace()
    prepare_evidence(workspace, head="family")
    seams = audit(workspace).seams.query("head == 'family'")[["source", "target"]][:5].to_numpy()
    seconds = {
        call.__name__: [timeit(partial(call, workspace, *ends), number=1) for ends in seams]
        for call in (attractors, diagnose)
    }
    case = open_case(workspace, *seams[0])
    reaudit(workspace, case.id)  # As the page does on opening.
    seconds["re-audit after a relabel"] = []
    for id in case.misses[:5]:
        other = "markdown" if list_rows(workspace, ids=id)["document_type"][0] != "markdown" else "plain_text"
        relabel(workspace, id, set={"document_type": other})
        seconds["re-audit after a relabel"].append(timeit(partial(reaudit, workspace, case.id), number=1))
    made = get_build(workspace)
    print_table(
        [
            {"call": name, "train": made.train, "val": made.val, "s": median(each)}
            for name, each in seconds.items()
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["row", "attractors"])
    parser.add_argument("workspace", nargs="?", default="workspace")
    arguments = parser.parse_args()
    time_rows(arguments.workspace) if arguments.what == "row" else time_attractors()
