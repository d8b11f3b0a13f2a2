"""Time reading made-up JSON Lines into sightings, beside parsing the same lines and no more.

python -m benchmarks.reading --rows 100000 1000000
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.made_up import Writer
from benchmarks.running import report
from ledger.importing import read_sightings
from ledger.rows import Sighting
from ledger.schema import load_schema

DISTINCT = 20_000  # The reader remembers no row, so repeats cost what new rows do.


def measure(path: Path, count: int) -> dict[str, float]:
    lines = [json.dumps(row) + "\n" for row in Writer(0).rows(min(count, DISTINCT))]
    with path.open("w", encoding="utf-8") as file:
        file.writelines(lines[index % len(lines)] for index in range(count))

    start = time.process_time()
    with path.open(encoding="utf-8") as file:
        for line in file:
            json.loads(line)
    parsing = time.process_time() - start

    process = psutil.Process()
    before = peak = process.memory_info().rss
    start = time.process_time()
    for index, item in enumerate(read_sightings(load_schema(), path)):
        assert isinstance(item, Sighting), item
        if index % 10_000 == 0:
            peak = max(peak, process.memory_info().rss)
    reading = time.process_time() - start
    return {
        "rows": count,
        "file MB": path.stat().st_size / 1e6,
        "CPU seconds": reading,
        "times json.loads": reading / parsing,
        "added memory MB": (peak - before) / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000])
    with tempfile.TemporaryDirectory() as folder:
        report("reading", [measure(Path(folder) / "rows.jsonl", count) for count in parser.parse_args().rows])


if __name__ == "__main__":
    main()
