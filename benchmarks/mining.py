"""The first pass against scoring a whole pool of public rows, and mining's memory as a pool grows.

    python -m benchmarks.mining recall WORKSPACE
    python -m benchmarks.mining memory WORKSPACE --rows 20000 100000 1000000

WORKSPACE is a trained one; a copy of it under `runs/` keeps the pools and the exhaustive scores. `recall`
then runs no model: reading a row is a look-up, charged at the model's CPU time for a row.
"""

import argparse
import resource
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.classifier import REAL_SETS, files
from benchmarks.made_up import Writer
from benchmarks.running import RUNS, apart, report, saved
from ledger.candidates import candidate_numbers, read_pages
from ledger.checkpoints import get_checkpoint
from ledger.curation import add_sightings, list_pools
from ledger.importing import import_files, make_row
from ledger.rows import Sighting
from ledger.workspace import Workspace, open_workspace
from pipelines.audit.audit import audit
from pipelines.audit.scoring import score_rows
from pipelines.audit.seams import NONE, Seam
from pipelines.mining.anchors import mine_anchors, seam_search
from pipelines.mining.first_pass import FirstPass
from pipelines.mining.readings import score_pool, unsealed
from pipelines.mining.student import Student
from pipelines.remote.shards import scratch

ANSWERED = ("xstest", "chatgpt-refusals", *REAL_SETS)
TOPS = (100, 10)
TUNED_ON = 16  # The method was chosen on every other one of so many costliest seams.


def copied(source: Path, name: str) -> Workspace:
    if not (RUNS / name).exists():
        shutil.copytree(source, RUNS / name, ignore=shutil.ignore_patterns("cache"))
    return open_workspace(RUNS / name)


def costly_seams(workspace: Workspace) -> list[Seam]:
    """Those on the answer's heads that have a label for every row, the costliest first."""
    found = audit(workspace).seams
    heads = list(workspace.schema.heads)[:2]
    return [Seam(*line) for line in found[found["head"].isin(heads)][list(Seam._fields)].to_numpy()]


def other_seams(seams: list[Seam], count: int) -> list[Seam]:
    """Seams that played no part in choosing the method. Two with the same labels rank rows alike."""
    used, chosen = [{*seam} - {NONE} for seam in seams[:TUNED_ON:2]], []
    for seam in seams:
        if (labels := {*seam} - {NONE}) not in used:
            used.append(labels)
            chosen.append(seam)
    return chosen[:count]


def recall(source: Path, shares: list[float], count: int, row_ms: float | None) -> None:
    from pipelines.model.loading import load_classifier
    from pipelines.model.modeling import row_scores

    workspace = copied(source, "mining")
    if "public" not in set(list_pools(workspace)["pool"]):
        for name in ANSWERED:
            import_files(workspace, files(name), pool="public")
    score_pool(workspace, "public")
    model = get_checkpoint(workspace)
    classifier, seams = load_classifier(model), other_seams(costly_seams(workspace), count)
    rows = unsealed(workspace, pd.concat(read_pages(workspace, candidate_numbers(workspace, ["public"]))))
    scored, numbers = score_rows(workspace, model, rows), rows["number"].to_numpy()

    def timed_model() -> float:
        sample = rows.sample(300, random_state=0).to_dict("records")
        row_scores(classifier.model, classifier.tokenizer, sample[:44])
        started = time.process_time()
        row_scores(classifier.model, classifier.tokenizer, sample[44:])
        return (time.process_time() - started) / 256 * 1000

    row_ms = row_ms or saved("mining-row-ms", timed_model)
    lines = []
    with scratch(workspace.cache) as folder:
        student = Student(classifier, workspace.schema.head(seams[0].head).stream)
        started = time.process_time()
        first_pass = FirstPass(student, read_pages(workspace, numbers), folder)
        taking_in = time.process_time() - started
        for share in shares:
            found, seconds = [], []
            for seam in seams:
                search = seam_search(workspace, seam)
                margins, was_read = search.margins(scored), np.zeros(len(rows), bool)

                def read(wanted: np.ndarray, margins: np.ndarray = margins, was_read: np.ndarray = was_read):
                    was_read[places := numbers.searchsorted(wanted)] = True
                    return [(wanted, margins[places])] if len(wanted) else []

                started = time.process_time()
                first_pass.explore(read, search.merit, round(share * len(rows)), numbers[:0])
                seconds.append(time.process_time() - started)
                order = np.argsort(-search.merit(margins))
                found.append([was_read[order[:top]].mean() for top in TOPS])
                print(f"{share:.0%} read, {seam}: {found[-1][0]:.2f}", flush=True)
            cost = share + (taking_in + np.mean(seconds)) * 1000 / row_ms / len(rows)
            line = {"rows read": round(share * len(rows)), "share of the cost": float(cost)}
            line |= {f"top {top}": float(x) for top, x in zip(TOPS, np.mean(found, 0), strict=True)}
            reached = [each[0] for each in found]
            lines.append(
                line | {"worst seam": min(reached), "seams at 90%": int(sum(x >= 0.9 for x in reached))}
            )
    facts = {"pool": len(rows), "seams": len(seams), "first_pass_ms_a_row": taking_in / len(rows) * 1000}
    report("mining-recall", lines, **facts, model_ms_a_row=row_ms)


def add_pool(root: Path, size: int) -> None:
    workspace = open_workspace(root)
    if f"made-up-{size}" not in set(list_pools(workspace)["pool"]):
        sightings = (Sighting(make_row(x["prompt"], x["response"])) for x in Writer(size).rows(size))
        add_sightings(workspace, sightings, pool=f"made-up-{size}")


def mine(root: Path, size: int, reads: int) -> dict[str, float]:
    workspace = open_workspace(root)
    shutil.rmtree(workspace.cache / "forensics", ignore_errors=True)
    head, source, target = costly_seams(workspace)[0]
    mine_anchors(workspace, source, target, head=head, pools=[f"made-up-{size}"], shortlist=100, reads=reads)
    used = resource.getrusage(resource.RUSAGE_SELF)
    return {"rows": size, "CPU s": used.ru_utime + used.ru_stime, "peak GB": used.ru_maxrss / 2**20}


def memory(source: Path, sizes: list[int], reads: int) -> None:
    lines = []
    for size in sizes:
        root = copied(source, f"mining-{size}").root
        apart(add_pool, root, size)
        lines.append(apart(mine, root, size, reads))
    report("mining-memory", lines, rows_read=reads)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["recall", "memory"])
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.04, 0.15, 0.3])
    parser.add_argument("--seams", type=int, default=8)
    parser.add_argument("--row-ms", type=float, help="The model's CPU time for a row. Default: measured.")
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 100_000, 1_000_000])
    parser.add_argument("--reads", type=int, default=1000)
    given = parser.parse_args()
    if given.task == "recall":
        recall(given.workspace, given.shares, given.seams, given.row_ms)
    else:
        memory(given.workspace, given.rows, given.reads)
