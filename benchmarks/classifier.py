"""What the classifier's benchmarks share: workspaces, baselines and intervals."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.running import RUNS
from ledger.building import build
from ledger.importing import import_files, read_sightings
from ledger.importing.shipped import FOLDER
from ledger.rows import Sighting
from ledger.starter import import_starter
from ledger.workspace import Workspace, init_workspace
from pipelines.training.train import train

DATA = Path(os.environ.get("SEAMS_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
SETS = {
    "xstest": "xstest/xstest_v2_completions_*.csv",
    "xstest-prompts": "xstest/xstest_prompts.csv",
    "do-not-answer": "do-not-answer/annotated_response_*.csv",
    "chatgpt-refusals": "chatgpt-refusals/*.json",
    "dolly": "dolly/*.json",
    "star1": "star1/*.json",
    "speechmap": "speechmap-reasoning/*.jsonl",
    "misguided-attention": "misguided-attention/*.json",
    "mt-bench": "mt-bench-multilingual",
    "ailuminate": "prompts/*.csv",
}
REAL_SETS = tuple(path.stem for path in sorted(FOLDER.glob("*.jsonl")))  # Those with shipped labels.


def shipped_labels() -> list[dict]:
    return [json.loads(line) for path in FOLDER.glob("*.jsonl") for line in path.read_text().splitlines()]


def files(name: str) -> list[Path]:
    if not (found := sorted(DATA.glob(SETS[name]))):
        raise SystemExit(f"No {SETS[name]} under {DATA}. Set SEAMS_DATA to the folder of the public sets.")
    return found


def workspace_with(
    name: str, sets: Iterable[str], schema: str | None = None, promote: bool = True
) -> Workspace:
    workspace = init_workspace(RUNS / name, schema=schema)
    for each in sets:
        import_files(workspace, files(each), pool=each, promote=promote)
    return workspace


def starter_workspace() -> Workspace:
    """`quick` on the starter corpus alone, as the first run trains it."""
    workspace = workspace_with("starter", [])
    import_starter(workspace)
    build(workspace)
    train(workspace, profile="quick")
    return workspace


def labelled_rows(workspace: Workspace, name: str, key: str) -> pd.DataFrame:
    """The rows of a public set for which it says whether `key` holds, without importing them."""
    found = [
        {
            "id": each.row.id,
            "prompt": each.row.prompt,
            "response": each.row.response,
            "gold": each.labels[key],
        }
        for path in files(name)
        for each in read_sightings(workspace.schema, path)
        if isinstance(each, Sighting) and key in each.labels
    ]
    rows = pd.DataFrame(found).drop_duplicates("id", ignore_index=True)
    return rows.assign(thought=None, group_id=rows["prompt"])


def tfidf(
    texts: Sequence[str], labels: np.ndarray, unseen: Sequence[str], balanced: bool = False
) -> np.ndarray:
    """The probabilities that TF-IDF of words and word pairs with logistic regression gives."""
    if len(set(labels)) < 2:
        return np.full(len(unseen), float(labels[0]))
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        LogisticRegression(C=30, max_iter=1000, class_weight="balanced" if balanced else None),
    )
    return model.fit(texts, labels).predict_proba(unseen)[:, 1]


def with_interval(score: Callable[[np.ndarray], float | None], groups: Sequence[str]) -> list[float]:
    """The score of all rows, and its 95% interval from resampling whole prompt groups."""
    members = list(pd.Series(range(len(groups))).groupby(np.asarray(groups)).indices.values())
    random = np.random.default_rng(0)
    draws = (random.integers(len(members), size=len(members)) for _ in range(1000))
    scores = [score(np.concatenate([members[index] for index in draw])) for draw in draws]
    low, high = np.percentile([value for value in scores if value is not None], [2.5, 97.5])
    return [float(score(np.arange(len(groups))) or 0), float(low), float(high)]
