"""Near-duplicate search beside datasketch and SemHash, on texts with planted copies.

    pip install -e '.[bench]'
    python -m benchmarks.near_duplicates --data FILE_OR_FOLDER...    # the answers in real data
    python -m benchmarks.near_duplicates --texts 20000               # made-up text

A tenth of the texts get one copy with 1 to 3% of its words changed. Another twentieth get a decoy, which
shares only their first half. Recall is the share of copies joined to their original, directly or through
other texts; precision is the share of reported pairs that were planted. A near-duplicate that real data
already held counts against every tool's precision. Times run from text to pairs, without imports and
model loading. `--model` takes any Model2Vec model, by name or folder.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from scipy.cluster.hierarchy import DisjointSet

from benchmarks.made_up import Writer
from benchmarks.running import report
from ledger.building.similarity import fold, near_pairs
from ledger.curation import list_rows
from ledger.importing import import_files
from ledger.workspace import init_workspace

Pairs = set[tuple[int, int]]
Search = Callable[[Sequence[str]], Pairs]

FEWEST_WORDS = 40  # In a shorter text, one changed word is more than the share that is planted.


def ours(texts: Sequence[str]) -> Pairs:
    return {(a, b) for a, b, _ in near_pairs([fold(text) for text in texts], 0.8)}


def byte_pieces(text: str) -> set[bytes]:
    data = fold(text)
    return {data[start : start + 5] for start in range(len(data) - 4)}


def word_pairs(text: str) -> set[bytes]:
    words = fold(text).split()
    return set(map(b" ".join, pairwise(words)))


def datasketch_search(shingles: Callable[[str], set[bytes]], threshold: float) -> Search:
    from datasketch import MinHash, MinHashLSH

    def search(texts: Sequence[str]) -> Pairs:
        # Its index finds only about half of the pairs at its threshold, so that is set below the one wanted.
        index, pairs = MinHashLSH(threshold=0.7, num_perm=128), set()
        sketches = MinHash.bulk(map(shingles, texts), num_perm=128)
        for number, sketch in enumerate(sketches):
            pairs |= {(n, number) for n in index.query(sketch) if sketch.jaccard(sketches[n]) >= threshold}
            index.insert(number, sketch)
        return pairs

    return search


def semhash_search(model_name: str, threshold: float) -> Search:
    from model2vec import StaticModel
    from semhash import SemHash

    model = StaticModel.from_pretrained(model_name)

    def search(texts: Sequence[str]) -> Pairs:
        numbers = {text: number for number, text in enumerate(texts)}
        result = SemHash.from_records(list(texts), model=model).self_deduplicate(threshold=threshold)
        found = ((numbers[each.record], numbers[each.duplicate_of]) for each in result.filtered)
        return {(min(pair), max(pair)) for pair in found}

    return search


def real_texts(paths: Sequence[Path]) -> list[str]:
    with TemporaryDirectory() as folder:
        workspace = init_workspace(folder)
        for path in paths:
            import_files(workspace, path)
        return [text for text in list_rows(workspace)["response"] if isinstance(text, str)]


def plant(originals: Sequence[str], writer: Writer) -> tuple[list[str], Pairs]:
    texts = list({fold(text): text for text in originals if len(text.split()) >= FEWEST_WORDS}.values())
    count, planted = len(texts), set()
    chosen = writer.rng.sample(range(count), count * 3 // 20)
    for number in chosen[: count // 10]:
        copy = writer.edited(texts[number], writer.rng.uniform(0.01, 0.03))
        if fold(copy) != fold(texts[number]):
            planted.add((number, len(texts)))
            texts.append(copy)
    for number in chosen[count // 10 :]:
        own, other = texts[number].split(), texts[writer.rng.randrange(count)].split()
        half = len(own) // 2
        texts.append(" ".join(own[:half] + other[-min(half, len(other) // 2) :]))
    return texts, planted


def recall(found: Pairs, planted: Pairs) -> float:
    joined = DisjointSet({number for pair in found | planted for number in pair})
    for pair in found:
        joined.merge(*pair)
    return sum(joined.connected(*pair) for pair in planted) / len(planted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, nargs="+", help="Anything that `seams import` reads.")
    parser.add_argument("--texts", type=int, default=20_000, help="At most this many, before planting.")
    parser.add_argument("--model", default="minishlab/potion-base-8M", help="SemHash's encoder.")
    options = parser.parse_args()
    writer = Writer(seed=0)
    originals = real_texts(options.data) if options.data else [writer.text(130) for _ in range(options.texts)]
    texts, planted = plant(writer.rng.sample(originals, min(options.texts, len(originals))), writer)

    tools: dict[str, Callable[[], Search]] = {
        "Seam Workbench": lambda: ours,
        "datasketch, 5-byte shingles": partial(datasketch_search, byte_pieces, 0.8),
        "datasketch, word pairs": partial(datasketch_search, word_pairs, 0.75),
        "SemHash at 0.9, its default": partial(semhash_search, options.model, 0.9),
        "SemHash at 0.98": partial(semhash_search, options.model, 0.98),
    }
    lines: list[dict] = []
    for name, prepare in tools.items():
        search = prepare()
        search(texts[:50])  # Loads whatever it loads on first use.
        start = time.perf_counter()
        found = search(texts)
        seconds = time.perf_counter() - start
        lines.append(
            {
                "tool": name,
                "seconds": seconds,
                "times ours": seconds / lines[0]["seconds"] if lines else 1.0,
                "precision": len(found & planted) / max(len(found), 1),
                "recall": recall(found, planted),
            }
        )
    report(
        "near_duplicates",
        lines,
        data=", ".join(path.name for path in options.data or ()) or "made up",
        texts=len(texts),
        megabytes=sum(len(text.encode()) for text in texts) / 1e6,
        planted=len(planted),
        datasketch=version("datasketch"),
        semhash=version("semhash"),
        model=options.model,
    )


if __name__ == "__main__":
    main()
