"""Scoring speed against plain transformers, ONNX Runtime, OpenVINO and the processor's ceiling.

    python -m benchmarks.scoring [--max-length 2048] [--paths bf16 OpenVINO]
    python -m benchmarks.scoring --agreement 600

All run the starter corpus's `quick` checkpoint on the same rows, each in its own process, after a warm-up.
The rows are 32 in file order from each of four public sets, one with thoughts. The paths take turns, a
set at a time, since a shared processor's speed drifts. Needs the `bench` extra.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks.classifier import files, starter_workspace
from benchmarks.running import RUNS, apart, own_process, print_table, saved
from benchmarks.stock import Pooler, Stock, padded
from ledger.checkpoints import get_checkpoint
from ledger.importing import read_sightings
from ledger.rows import Sighting
from ledger.schema import load_schema
from pipelines.audit.decoder import load_decoder
from pipelines.model.decoding import as_predictions
from pipelines.model.kernels import has_fast_int8
from pipelines.model.loading import Classifier, read_classifier
from pipelines.model.modeling import row_scores
from pipelines.model.packed import has_fast_bf16, token_batches
from pipelines.model.paths import EXACT
from pipelines.model.streams import encode_stream

SETS = ("xstest", "do-not-answer", "dolly", "speechmap")
BASELINE, PEERS = "transformers", ("ONNX Runtime", "OpenVINO")
OURS = (EXACT, *["bf16"] * has_fast_bf16("cpu"), *["int8"] * has_fast_int8(torch.device("cpu")))
ONNX = RUNS / "scoring" / "encoder.onnx"
BATCH = 32
DTYPES = {EXACT: torch.float32, "bf16": torch.bfloat16}

Rows = list[dict[str, Any]]


def rows_of(paths: list[Path], most: int | None = None) -> Rows:
    found = (each for path in paths for each in read_sightings(load_schema(), path, labels=False))
    rows = (each.row for each in found if isinstance(each, Sighting) and each.row.response)
    return [
        {name: getattr(row, name) for name in ("prompt", "response", "thought")} for row in islice(rows, most)
    ]


def turns() -> list[Rows]:
    return [rows_of(files(name), BATCH) for name in SETS]


def streams_of(classifier: Classifier, rows: Rows) -> dict[str, list[list[int]]]:
    model = classifier.model
    return {
        name: encode_stream(classifier.tokenizer, rows, name, model.config.token_limit)
        for name in model.layout.streams
    }


def stock_logits(classifier: Classifier, rows: Rows) -> np.ndarray:
    batches = (streams_of(classifier, rows[at : at + BATCH]) for at in range(0, len(rows), BATCH))
    return torch.cat([Stock(classifier.model)(batch)["logits"] for batch in batches]).numpy()


def peer_logits(classifier: Classifier, pool: Callable[[dict], np.ndarray], rows: Rows) -> np.ndarray:
    """Sorted by length, in batches of a token budget, with identical inputs run once."""
    pooled = {}
    for name, sequences in streams_of(classifier, rows).items():
        distinct, vectors = list(dict.fromkeys(map(tuple, sequences))), {}
        for batch in token_batches(list(map(len, distinct)), 512):
            ids, mask = padded([distinct[at] for at in batch])
            found = pool({"ids": ids.numpy(), "mask": mask.numpy()})
            vectors |= {distinct[at]: vector for at, vector in zip(batch, found, strict=True)}
        pooled[name] = torch.from_numpy(np.stack([vectors[tuple(ids)] for ids in sequences]))
    return classifier.model.classify(pooled).numpy()


def scorer(name: str, classifier: Classifier) -> Callable[[Rows], np.ndarray]:
    threads = torch.get_num_threads()
    if name == BASELINE:
        return partial(stock_logits, classifier)
    if name == "ONNX Runtime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(ONNX, options)
        return partial(peer_logits, classifier, lambda inputs: session.run(None, inputs)[0])
    if name == "OpenVINO":
        sys.modules["openvino_telemetry"] = None  # It would report the import to its maker.
        import openvino

        compiled = openvino.Core().compile_model(ONNX, "CPU", {"INFERENCE_NUM_THREADS": threads})
        return partial(peer_logits, classifier, lambda inputs: compiled(inputs)[0].copy())

    def ours(rows: Rows) -> np.ndarray:
        logits, path = row_scores(classifier.model, classifier.tokenizer, rows, precision=name)
        if not path.endswith(name):
            raise SystemExit(f"{name} failed its check.")
        return logits

    return ours


def export(folder: Path) -> None:
    pooler = Pooler(read_classifier(folder).model.encoder).eval()
    axes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    ONNX.parent.mkdir(parents=True, exist_ok=True)
    example = padded([[5] * 200, [5] * 150])
    torch.onnx.export(pooler, example, ONNX, input_names=["ids", "mask"], dynamic_shapes=(axes, axes))


@cache
def warmed_up(name: str, folder: Path) -> tuple[Classifier, Callable[[Rows], np.ndarray]]:
    classifier = read_classifier(folder)
    score, rows = scorer(name, classifier), [row for rows in turns() for row in rows]
    score(rows[:: 4 if name == "int8" else 16])  # Sets a lossy path up, and checks it.
    return classifier, score


@torch.no_grad()
def timed(name: str, folder: Path, rows: Rows, max_length: int) -> dict[str, Any]:
    classifier, score = warmed_up(name, folder)
    classifier.model.config.token_limit = max_length
    started = time.perf_counter()
    logits = score(rows)
    seconds = time.perf_counter() - started
    tokens = sum(len(ids) for each in streams_of(classifier, rows).values() for ids in set(map(tuple, each)))
    weights = sum(each.numel() for each in classifier.model.encoder.layers.parameters() if each.ndim > 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {
        "seconds": seconds,
        "tokens": tokens,
        "flop": 2 * weights * tokens,
        "peak": peak,
        "logits": logits,
        "could do": seconds * ceiling(DTYPES[name]) if name in DTYPES else 0,
    }


def ceiling(dtype: torch.dtype) -> float:
    """FLOP/s of the faster of torch's two matrix products, in the shape of the encoder's largest."""
    inputs, weight = torch.randn(2048, 768, dtype=dtype), torch.randn(2304, 768, dtype=dtype)
    blocked, best = torch.ops.mkldnn._reorder_linear_weight(weight, 2048), 0.0
    for _ in range(10):
        for product in (
            partial(torch.nn.functional.linear, inputs, weight),
            partial(torch.ops.mkldnn._linear_pointwise, inputs, blocked, None, "none", [], ""),
        ):
            started = time.perf_counter()
            product()
            best = max(best, 2 * len(inputs) * weight.numel() / (time.perf_counter() - started))
    return best


def speed(max_length: int, names: list[str]) -> list[dict[str, Any]]:
    folder = get_checkpoint(starter_workspace()).folder
    if not ONNX.exists() and set(names) & set(PEERS):
        apart(export, folder)
    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in (*names, BASELINE)}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(own_process()) for name in runs}
        for rows in turns():
            for name, process in processes.items():
                runs[name].append(process.submit(timed, name, folder, rows, max_length).result())
    frames = {name: pd.DataFrame(each) for name, each in runs.items()}
    return [{"path": name} | compared(frame, frames[BASELINE]) for name, frame in frames.items()]


def compared(run: pd.DataFrame, baseline: pd.DataFrame) -> dict[str, Any]:
    seconds, could_do = float(run["seconds"].sum()), float(run["could do"].sum())
    logits, expected = (np.concatenate(list(each["logits"])) for each in (run, baseline))
    return {
        "rows/s": len(logits) / seconds,
        "tokens/s": round(run["tokens"].sum() / seconds),
        "times the baseline": float(baseline["seconds"].sum()) / seconds,
        "share of ceiling": float(run["flop"].sum()) / could_do if could_do else None,
        "ceiling, GFLOP/s": round(could_do / seconds / 1e9) or None,
        "largest logit error": float(np.abs(logits - expected).max()),
        "peak GB": float(run["peak"].max()),
        "threads": torch.get_num_threads(),
    }


def agreement(count: int) -> list[dict[str, Any]]:
    """How often a lossy path gives the exact one's decoded labels, on a seeded sample of the sets."""
    workspace = starter_workspace()
    classifier, decoder = read_classifier(get_checkpoint(workspace).folder), load_decoder(workspace).as_data()
    every = [row for name in SETS for row in rows_of(files(name))]
    rows = [every[at] for at in np.random.default_rng(0).permutation(len(every))[:count]]
    said = {
        name: as_predictions(classifier.model.layout, scorer(name, classifier)(rows), rows, decoder)
        for name in OURS
    }

    def same(name: str, key: str) -> float:
        pairs = zip(said[name], said[EXACT], strict=True)
        return float(np.mean([set(np.atleast_1d(a[key])) == set(np.atleast_1d(b[key])) for a, b in pairs]))

    keys = ("stance", "bank", "families")
    return [{"path": name} | {f"same {key}": same(name, key) for key in keys} for name in OURS[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--max-length", type=int, default=2048)
    parser.add_argument("--paths", nargs="+", choices=(*OURS, *PEERS), default=[*OURS, *PEERS])
    parser.add_argument("--agreement", type=int, metavar="ROWS")
    given = parser.parse_args()
    if given.agreement and len(OURS) == 1:
        raise SystemExit("This processor has no lossy path.")
    if given.agreement:
        print_table(saved(f"scoring/agreement-{given.agreement}", partial(agreement, given.agreement)))
    else:
        name = f"scoring/speed-{given.max_length}-{'-'.join(given.paths)}"
        print_table(saved(name, partial(speed, given.max_length, given.paths)))


if __name__ == "__main__":
    main()
