"""Time import, first build, an edit and a rebuild on made-up rows of real length.

    python -m benchmarks.ledger_speed --rows 21000
    python -m benchmarks.ledger_speed --rows 100000 1000000

The larger run needs about 6 GB of disk in the temporary folder.
"""

import argparse
import json
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.made_up import Writer
from benchmarks.running import report
from ledger.building import build
from ledger.building.folder import read_split
from ledger.curation import relabel
from ledger.importing import import_files
from ledger.workspace import Workspace, init_workspace


def seconds(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


def time_import(workspace: Workspace, source: Path) -> tuple[float, float]:
    return seconds(import_files, workspace, source, promote=True), peak_gigabytes()


def time_first_build(workspace: Workspace) -> tuple[float, float]:
    return seconds(build, workspace), peak_gigabytes()


def time_edits(workspace: Workspace, rebuilds: int) -> tuple[float, float]:
    """Medians for relabelling one train row, and for a rebuild after five of those."""
    rows = read_split(build(workspace).folder, "train", columns=["id"])["id"]
    label = workspace.schema.label_keys("family")[-1]
    edits, builds = [], []
    for start in range(0, 5 * rebuilds, 5):
        edits += [seconds(relabel, workspace, id, add=[label]) for id in rows[start : start + 5]]
        builds.append(seconds(build, workspace))
    return statistics.median(edits), statistics.median(builds)


def apart(work: Callable[..., tuple[float, float]], *arguments: Any) -> tuple[float, float]:
    """Run in a new process, as a command would, so that the peak memory is that step's own."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def measure(rows: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "rows.jsonl"
        with source.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in Writer(seed=0).rows(rows))
        workspace = init_workspace(Path(folder) / "workspace")
        importing, import_peak = apart(time_import, workspace, source)
        building, build_peak = apart(time_first_build, workspace)
        edit, rebuild = apart(time_edits, workspace, 5 if rows <= 100_000 else 1)
        return {
            "rows": rows,
            "input MB": source.stat().st_size / 1e6,
            "import s": importing,
            "first build s": building,
            "both s": importing + building,
            "import peak GB": import_peak,
            "build peak GB": build_peak,
            "edit ms": edit * 1000,
            "rebuild s": rebuild,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[21_000])
    lines = [measure(rows) for rows in parser.parse_args().rows]
    growth = {}
    if len(lines) > 1:
        small, large = lines[-2:]
        growth = {"rows_grew": large["rows"] / small["rows"], "time_grew": large["both s"] / small["both s"]}
    report("ledger_speed", lines, **growth)


if __name__ == "__main__":
    main()
