"""Time edits in a ledger of rows of real length, beside the bare cost of one DuckDB write.

python -m benchmarks.edits [--rows 21000]
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator

from ledger import curation
from ledger.rows import Row, Sighting, row_id
from ledger.schema import Schema
from ledger.store.connection import writing
from ledger.workspace import init_workspace


def sightings(schema: Schema, count: int) -> Iterator[Sighting]:
    """Prompts of about 100 characters and answers of about 1,000, with one or two families."""
    dice = random.Random(0)
    words = [dice.randbytes(3).hex() for _ in range(5000)]
    sentences = [" ".join(dice.choices(words, k=14)) + "." for _ in range(20_000)]
    families = schema.label_keys("family")
    for number in range(count):
        prompt, response = f"{number} {dice.choice(sentences)}", " ".join(dice.choices(sentences, k=10))
        labels = dict.fromkeys(families, False) | dict.fromkeys(dice.choices(families, k=2), True)
        row = Row(row_id(None, prompt, response, None), prompt, response)
        yield Sighting(row, labels | {"stance/refusal": True}, line=number)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=21_000)
    parser.add_argument("--repeats", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = init_workspace(folder)
        began = time.perf_counter()
        curation.add_sightings(workspace, sightings(workspace.schema, options.rows), pool="all", promote=True)
        print(f"{options.rows:,} rows taken in: {time.perf_counter() - began:.1f} s")
        ids = [row["id"] for row in curation.stream_rows(workspace, limit=5000)]

        def bare_write() -> None:
            with writing(workspace.database) as db:
                db.execute("UPDATE format SET version = version")

        works: dict[str, Callable[[], object]] = {
            "bare write": bare_write,
            "relabel 1 row": lambda: curation.relabel(workspace, random.choice(ids), add=["legal_refusal"]),
            "remove 1 row": lambda: curation.remove(workspace, random.choice(ids)),
            "relabel 20 rows": lambda: curation.relabel(
                workspace, random.sample(ids, 20), add=["meta_refusal"]
            ),
            "undo": lambda: curation.undo(workspace),
            "show 50 rows": lambda: list(curation.stream_rows(workspace, status="promoted", limit=50)),
        }
        times: dict[str, list[float]] = {name: [] for name in works}
        spent: dict[str, list[float]] = {name: [] for name in works}
        for _ in range(options.repeats):
            for name, work in works.items():
                began, used = time.perf_counter(), time.process_time()
                work()
                spent[name].append(1000 * (time.process_time() - used))
                times[name].append(1000 * (time.perf_counter() - began))
    floor = statistics.median(times["bare write"])
    print(f"{'':16}median ms  worst ms  x bare write  processor ms")
    for name, taken in times.items():
        median, used = statistics.median(taken), statistics.median(spent[name])
        print(f"{name:16}{median:9.0f}{max(taken):10.0f}{median / floor:14.1f}{used:14.0f}")


if __name__ == "__main__":
    main()
