"""Plant known faults, and measure how well the workbench finds, names and mends them.

    python -m benchmarks.planted_faults                       # seeds 2 to 5, with `quick`
    python -m benchmarks.planted_faults --rough --seeds 0 1   # heads alone; these seeds chose the methods

A fault is planted in a workspace with a clean, released checkpoint. The retrains after the fault and after
the fix are those of the Retrain button: a refit of the heads, or from the base model if rows were taken out.
"""

import argparse
import hashlib
import json
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.multilabel_classification.rank import get_label_quality_scores as multi_label_quality
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks.classifier import files
from benchmarks.planting import FAULTS, Fault, promote_in_tranches
from benchmarks.running import RUNS, print_table, saved
from ledger.building import build
from ledger.checkpoints import get_checkpoint
from ledger.curation import list_rows, promote
from ledger.files import read_yaml, write_yaml
from ledger.importing import import_files
from ledger.starter import CORPUS
from ledger.workspace import Workspace, init_workspace, open_workspace
from pipelines.audit.audit import audit
from pipelines.audit.decoder import load_decoder
from pipelines.audit.metrics import f1
from pipelines.audit.seams import Seam
from pipelines.cases.cases import open_case
from pipelines.forensics.ablation import ablate
from pipelines.forensics.attractors import METHODS, attractors
from pipelines.forensics.diagnosis import apply_fix, diagnose
from pipelines.forensics.sides import scored_val, training_set
from pipelines.forensics.vectors import row_vectors, standardised
from pipelines.gating.gates import run_gates
from pipelines.gating.releasing import release
from pipelines.mining.anchors import mine_anchors
from pipelines.training.config import resolve_config
from pipelines.training.train import train

SETS = {"starter": ("family", list(FAULTS)), "xstest": ("stance", ["train_flips", "val_flips"])}
TOP, MINED, RANDOM = 20, 30, 150
LEAST_LOSS = 0.02  # Of F1. A share of less than this is noise.


@dataclass(frozen=True)
class Bench:
    name: str
    config: dict[str, Any]
    rough: bool

    def clean(self, data: str) -> Workspace:
        """The set without faults, trained and released."""
        root = RUNS / self.name / data

        def make() -> str:
            shutil.rmtree(root, ignore_errors=True)
            workspace = init_workspace(root)
            write_yaml(workspace.config_path, self.config)
            shutil.rmtree(workspace.cache, ignore_errors=True)
            (RUNS / "planted-cache").mkdir(exist_ok=True)
            workspace.cache.symlink_to(RUNS / "planted-cache")
            paths, preset = ([CORPUS], "starter") if data == "starter" else (files(data), None)
            import_files(workspace, paths, pool=data, preset=preset)
            promote_in_tranches(workspace, list(list_rows(workspace)["id"]))
            self.retrain(workspace)
            return release(workspace).summary

        saved(f"{self.name}/{data}-clean", make)
        return open_workspace(root)

    def copy(self, workspace: Workspace, name: str) -> Workspace:
        shutil.rmtree(root := RUNS / self.name / name, ignore_errors=True)
        return open_workspace(shutil.copytree(workspace.root, root, symlinks=True))

    def retrain(self, workspace: Workspace) -> None:
        if build(workspace).train_changed:
            train(workspace, profile="quick", rough=self.rough)


def label_f1(workspace: Workspace, fault: Fault, checkpoint: str | None = None) -> float:
    """The mean decoded F1 on val of the labels that the fault is about."""
    val = scored_val(workspace, get_checkpoint(workspace, checkpoint))
    reading = val.read(load_decoder(workspace))[fault.head]
    gold = val.targets[:, reading.head.columns]
    return float(
        np.mean(
            [
                f1(reading.fired[:, at], gold[:, at]) or 0
                for at in map(reading.head.labels.index, fault.labels)
            ]
        )
    )


def run(bench: Bench, data: str, name: str, seed: int) -> dict[str, Any]:
    clean = bench.clean(data)
    workspace = bench.copy(clean, f"{data}-{name}")
    fault = FAULTS[name](workspace, SETS[data][0], np.random.default_rng([seed, list(FAULTS).index(name)]))
    bench.retrain(workspace)
    audited = audit(workspace)
    seams = [Seam(*each) for each in audited.seams[["head", "source", "target"]].to_numpy()]
    seam = next((each for each in seams if fault.made(*each)), None)
    result: dict[str, Any] = {"set": data, "fault": name, "seed": seed, "seam": seam and str(seam)}
    result["clean F1"] = label_f1(workspace if fault.retrains else clean, fault, get_checkpoint(clean).id)
    result["faulty F1"] = label_f1(workspace, fault)
    result["warned"] = bool(audited.notes)
    if name != "val_flips":  # There the checkpoint and the decoder are the clean ones.
        result["gates stop"] = not run_gates(workspace).passed
    if seam is None:
        return result | {"top 3": False, "type right": False, "mended F1": result["faulty F1"]}
    ends = {"source": seam.source, "target": seam.target, "head": seam.head}
    found = diagnose(workspace, **ends)
    right = found.failure == fault.kind and (found.where == "train") == fault.retrains
    result |= {
        "rank": seams.index(seam) + 1,
        "top 3": seam in seams[:3],
        "type": found.verdict,
        "type right": right,
    }
    if fault.rows:
        result |= _attractors(workspace, fault, ends) | _cleanlab(workspace, fault)
    if fault.tails:
        result |= _tails(workspace, fault, ends, get_checkpoint(clean).id)
    if fault.pool:
        chance = bench.copy(workspace, f"{data}-random")
        promote(chance, np.random.default_rng(seed).permutation(fault.pool)[:RANDOM].tolist())
        bench.retrain(chance)
        result["random F1"] = label_f1(chance, fault)

    open_case(workspace, **ends)
    if found.fix.applies:
        apply_fix(workspace, found.fix)
    elif fault.pool:  # The held-back rows have their labels, which stands in for the review.
        promote(workspace, list(mine_anchors(workspace, **ends, count=MINED).queue["id"]), anchor=True)
    bench.retrain(workspace)
    result |= {"fix": found.fix.summary, "mended F1": label_f1(workspace, fault)}
    if name != "val_flips":
        gated = run_gates(workspace)
        result |= {
            "gates pass": gated.passed,
            "all but the case's": run_gates(workspace, cases=[]).passed,
            "failed": [each.name for each in gated.gates if each.outcome == "fail"],
        }
    return result


def _attractors(workspace: Workspace, fault: Fault, ends: dict[str, str]) -> dict[str, Any]:
    found = {method: attractors(workspace, **ends, method=method, top=TOP) for method in METHODS}
    shares = {method: float(each.rows["id"].isin(fault.rows).sum() / TOP) for method, each in found.items()}
    return shares | {"tranche first": list(found["held_out"].tranches["tranche"][:1]) == [fault.tranche]}


def _cleanlab(workspace: Workspace, fault: Fault) -> dict[str, float]:
    """The planted share of cleanlab's worst rows, given five-fold probabilities on the untuned vectors.

    It is run on the whole head, as a user would; and again told the label and the direction, as we are.
    """
    learnt = training_set(workspace, get_checkpoint(workspace), fault.head)
    vectors = row_vectors(workspace, learnt.checkpoint, learnt.rows, learnt.stream, tuned=False)
    known = ~np.isnan(learnt.gold).any(1)
    inputs, gold = standardised(vectors[known], vectors[:0])[0], learnt.gold[known].astype(int)
    model = LogisticRegression(C=10, max_iter=300)
    chances = np.stack(
        [cross_val_predict(model, inputs, each, method="predict_proba")[:, 1] for each in gold.T], 1
    )
    whole = multi_label_quality([row.nonzero()[0].tolist() for row in gold], chances)
    at = learnt.labels.index(fault.labels[0])
    told = (
        get_label_quality_scores(gold[:, at], np.stack([1 - chances[:, at], chances[:, at]], 1)) + gold[:, at]
    )
    planted = learnt.rows["id"][known].isin(fault.rows).to_numpy()
    return {
        name: float(planted[np.argsort(quality)[:TOP]].mean())
        for name, quality in (("cleanlab", whole), ("cleanlab, told", told))
    }


def _tails(workspace: Workspace, fault: Fault, ends: dict[str, str], clean: str) -> dict[str, int]:
    """Of the tailed rows that only the faulty checkpoint misses, those whose named span is mostly tail."""
    now, before = (set(audit(workspace, checkpoint=each).seam_rows(**ends)["id"]) for each in (None, clean))
    caused, named = (now - before) & set(fault.tails), 0
    for id in caused:
        found = ablate(workspace, id, **ends)
        span, start = found.named_span, found.texts["response"].rindex(fault.tails[id])
        named += span["field"] == "response" and span["start"] + span["end"] > 2 * start
    return {"tail misses": len(caused), "tail named": named}


def report(results: list[dict[str, Any]]) -> None:
    runs = pd.DataFrame(results)
    lost = runs["clean F1"] - runs["faulty F1"]
    for name in {"mended", "random"} & {column.removesuffix(" F1") for column in runs}:
        runs[f"{name} recovers"] = ((runs[f"{name} F1"] - runs["faulty F1"]) / lost).where(lost >= LEAST_LOSS)
    if "tail named" in runs:
        runs["tail named"] /= runs["tail misses"]
    finding = [
        "top 3",
        "warned",
        "type right",
        *METHODS,
        "cleanlab",
        "cleanlab, told",
        "tranche first",
        "tail named",
    ]
    mending = [
        "clean F1",
        "faulty F1",
        "mended F1",
        "mended recovers",
        "random recovers",
        "gates stop",
        "gates pass",
        "all but the case's",
    ]
    groups = [
        *((f"{data}, {name}", part) for (data, name), part in runs.groupby(["set", "fault"], sort=False)),
        ("all", runs),
    ]
    for columns in (finding, mending):
        print_table(
            [
                {"fault": name, "runs": len(part)}
                | {
                    column: None if pd.isna(mean) else mean
                    for column, mean in part.reindex(columns=columns).astype(float).mean().items()
                }
                for name, part in groups
            ]
        )
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3, 4, 5])
    parser.add_argument("--sets", nargs="+", choices=list(SETS), default=list(SETS))
    parser.add_argument("--faults", nargs="+", choices=list(FAULTS), default=list(FAULTS))
    parser.add_argument("--rough", action="store_true", help="Fit only the heads, on the frozen layers.")
    parser.add_argument("--config", type=Path, help="A training config to lay over `quick`.")
    arguments = parser.parse_args()
    settings = resolve_config("quick", read_yaml(arguments.config) if arguments.config else None)
    config = settings.recipe()
    if arguments.rough and settings.model.layers and settings.model.tuned_layers:
        config["model"] |= {"layers": settings.model.layers - settings.model.tuned_layers, "tuned_layers": 0}
    # Results are kept by recipe and corpus, so that a change of either starts afresh.
    stamp = hashlib.sha256(json.dumps(config).encode() + CORPUS.read_bytes()).hexdigest()[:8]
    bench = Bench(f"planted-{'rough' if arguments.rough else 'quick'}-{stamp}", config, arguments.rough)
    results = []
    for seed in arguments.seeds:
        for data in arguments.sets:
            for name in (each for each in SETS[data][1] if each in arguments.faults):
                results.append(
                    saved(f"{bench.name}/{data}-{name}-{seed}", partial(run, bench, data, name, seed))
                )
                print(json.dumps(results[-1], ensure_ascii=False), flush=True)
    report(results)


if __name__ == "__main__":
    main()
