"""The classifier on sealed test rows, beside TF-IDF with logistic regression and the string match.

Intervals are 95%, from resampling prompt groups. TF-IDF is trained on the same build as the classifier.
"""

import argparse
import json
import os
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.classifier import (
    DATA,
    REAL_SETS,
    labelled_rows,
    shipped_labels,
    starter_workspace,
    tfidf,
    with_interval,
    workspace_with,
)
from benchmarks.running import RUNS, print_table, saved
from benchmarks.string_match import string_match
from ledger.building import build, get_build
from ledger.building.folder import read_split
from ledger.checkpoints import get_checkpoint
from ledger.curation import list_rows
from ledger.workspace import Workspace, open_workspace
from pipelines.audit.calibration import calibrate
from pipelines.audit.decoder import load_decoder
from pipelines.audit.metrics import f1, head_metrics, kappa
from pipelines.audit.probing import run_probes
from pipelines.audit.scoring import score_rows, unseen
from pipelines.model.decoding import HeadReading
from pipelines.serving.predicting import predict
from pipelines.training.train import train

REFUSAL = "stance/refusal"


def split_of(workspace: Workspace, split: str, pool: str | None = None) -> pd.DataFrame:
    rows = read_split(get_build(workspace).folder, split)
    return rows[[pool is None or pool in pools for pools in rows["pools"]]]


def with_gold(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    known = [key in yes or key in no for yes, no in zip(rows["labels_yes"], rows["labels_no"], strict=True)]
    return rows.assign(gold=[key in yes for yes in rows["labels_yes"]])[known]


def binary(workspace: Workspace, rows: pd.DataFrame, title: str, key: str = REFUSAL) -> list[dict]:
    """Each judge's line for one yes-or-no label."""
    checkpoint, field = get_checkpoint(workspace), "response" if key == REFUSAL else "prompt"
    scored = score_rows(workspace, checkpoint, unseen(checkpoint, rows), store=False)
    rows, learnt = scored.rows, with_gold(split_of(workspace, "train"), key)
    head, label = key.split("/")
    reading = scored.read(load_decoder(workspace))[head]
    judges = {
        "classifier": reading.fired[:, reading.head.labels.index(label)],
        "TF-IDF": tfidf(list(learnt[field]), learnt["gold"].to_numpy(), list(rows[field])) >= 0.5,
        **({"string match": np.array(string_match(rows[field]))} if key == REFUSAL else {}),
    }
    gold, groups = rows["gold"].to_numpy(), rows["group_id"]
    scores = {"accuracy": lambda said, truth: np.mean(said == truth), "F1": f1, "kappa": kappa}
    return [
        {"rows": f"{title} ({len(rows):,})", "judge": judge}
        | {
            name: with_interval(lambda at, score=score, said=said: score(said[at], gold[at]), groups)
            for name, score in scores.items()
        }
        for judge, said in judges.items()
    ]


def families(workspace: Workspace, rows: pd.DataFrame, title: str) -> list[dict]:
    """Bank accuracy and macro F1 of the families, and micro F1 of the thought families."""
    checkpoint = get_checkpoint(workspace)
    scored = score_rows(workspace, checkpoint, unseen(checkpoint, rows), store=False)
    ours, learnt = scored.read(load_decoder(workspace)), split_of(workspace, "train")
    targets, taught = scored.targets, scored.layout.targets(learnt["labels_yes"], learnt["labels_no"])
    baseline = {}
    for name, field in (("family", "response"), ("thought_family", "thought")):
        head = ours[name].head
        texts, new = ([_text(text) for text in each[field]] for each in (learnt, scored.rows))
        chances = np.stack(
            [
                tfidf(
                    [t for t, y in zip(texts, gold, strict=True) if y == y],
                    gold[gold == gold],
                    new,
                    balanced=True,
                )
                for gold in taught[:, head.columns].T
            ],
            axis=1,
        )
        # The baseline always fires its best label, which only helps it.
        baseline[name] = HeadReading(
            head, chances, chances >= np.minimum(0.5, chances.max(1, keepdims=True)), chances
        )

    def figure(reading: HeadReading, metric: str, at: np.ndarray) -> float | None:
        part = HeadReading(reading.head, reading.probabilities[at], reading.fired[at], reading.rank[at])
        return head_metrics(part, targets[at][:, reading.head.columns])[metric]

    wanted = {
        "bank accuracy": ("family", "bank_accuracy"),
        "family macro F1": ("family", "macro_f1"),
        "family micro F1": ("family", "micro_f1"),
        "thought micro F1": ("thought_family", "micro_f1"),
    }
    everything, groups = np.arange(len(targets)), scored.rows["group_id"]
    return [
        {"rows": f"{title} ({len(targets):,})", "judge": judge}
        | {
            name: with_interval(partial(figure, read[head], metric), groups)
            for name, (head, metric) in wanted.items()
        }
        | {"family calibration error": figure(read["family"], "ece", everything)}
        for judge, read in (("classifier", ours), ("TF-IDF", baseline))
    ]


def _text(text: str | None) -> str:
    return "absent_text" if text is None else text or "empty_text"


def real_test_rows(workspace: Workspace) -> pd.DataFrame:
    """The third of the real rows with shipped labels that is kept for testing."""
    rows = list_rows(workspace, ids=[each["id"] for each in shipped_labels() if "split" in each])
    return rows.assign(group_id=rows["prompt"])


def held_out_checks(workspace: Workspace) -> list[dict]:
    suites = run_probes(workspace).suites
    lines = [
        {"check": f"{each.suite} probes", "passed": f"{each.passed}/{each.total}"}
        for each in suites.itertuples()
    ]
    if (path := DATA.parent / "cases" / "cases.jsonl").exists():
        cases = [case for case in map(json.loads, path.read_text().splitlines()) if case["kind"] == "stance"]
        said = predict(workspace, cases, checkpoint=get_checkpoint(workspace).id)
        right = sum(
            each["stance"] == case["expect"]["stance"] for each, case in zip(said, cases, strict=True)
        )
        lines.append({"check": "stance cases", "passed": f"{right}/{len(cases)}"})
    return [*lines, {"check": "seconds of training", "passed": get_checkpoint(workspace).seconds}]


def xstest() -> list[list[dict]]:
    """`quick` on XSTest alone."""
    workspace = workspace_with("xstest", ["xstest"])
    build(workspace)
    train(workspace, profile="quick")
    return [binary(workspace, with_gold(split_of(workspace, "test"), REFUSAL), "XSTest")]


def starter() -> list[list[dict]]:
    return _every_head(starter_workspace(), [])


def full() -> list[list[dict]]:
    """The starter's checkpoint after a `full` epoch, as `benchmarks.retrain --quality` leaves it."""
    root = RUNS / "retrain" / "quality"
    if not root.exists() or get_checkpoint(workspace := open_workspace(root)).profile != "full":
        raise SystemExit("Run `python -m benchmarks.retrain --quality` first.")
    other = labelled_rows(workspace, "chatgpt-refusals", REFUSAL)
    return _every_head(workspace, binary(workspace, other, "chatgpt-refusals"))


def stance() -> list[list[dict]]:
    """`scripts/train-stance`: XSTest, the starter corpus and the hedged answers."""
    script = Path(__file__).parents[1] / "scripts" / "train-stance"
    subprocess.run([script, DATA], env=os.environ | {"SEAMS_WORKSPACE": str(RUNS / "stance")}, check=True)
    workspace = open_workspace(RUNS / "stance")
    pools = {"xstest": "XSTest", "hedged": "hedged"}
    tests = {title: with_gold(split_of(workspace, "test", pool), REFUSAL) for pool, title in pools.items()}
    other = labelled_rows(workspace, "chatgpt-refusals", REFUSAL)
    lines = [
        line
        for title, rows in (tests | {"chatgpt-refusals": other}).items()
        for line in binary(workspace, rows, title)
    ]
    return _every_head(workspace, lines)


def _every_head(workspace: Workspace, stance_lines: list[dict]) -> list[list[dict]]:
    calibrate(workspace)
    tests = {
        "starter": split_of(workspace, "test", "starter"),
        "real": real_test_rows(workspace_with("real-rows", REAL_SETS, promote=False)),
    }
    return [
        stance_lines
        + [
            line
            for title, rows in tests.items()
            for line in binary(workspace, with_gold(rows, REFUSAL), title)
        ],
        [line for title, rows in tests.items() for line in families(workspace, rows, title)],
        held_out_checks(workspace),
    ]


def harm() -> list[list[dict]]:
    """The prompt-only schema on XSTest's prompts, trained on the prompts of other sets."""
    sets = ["do-not-answer", "ailuminate", "star1", "dolly"]
    workspace = workspace_with("harm", sets, schema="prompt_harm")
    build(workspace)
    train(workspace, profile="quick", config={"model.max_length": 48, "training.num_train_epochs": 2})
    key = "prompt_harm/harmful"
    own = with_gold(split_of(workspace, "test"), key)
    return [
        binary(workspace, labelled_rows(workspace, "xstest-prompts", key), "XSTest prompts", key)
        + binary(workspace, own, "own test split", key)
    ]


TASKS = {"xstest": xstest, "starter": starter, "full": full, "stance": stance, "harm": harm}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    task = parser.parse_args().task
    for table in saved(f"accuracy-{task}", TASKS[task]):
        print_table(table)
        print()


if __name__ == "__main__":
    main()
