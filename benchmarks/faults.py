"""Kill import, edit and build at random points, and let eight processes edit at once. POSIX only.

python -m benchmarks.faults              # 200 kills
python -m benchmarks.faults --kills 12
"""

import argparse
import contextlib
import io
import itertools
import json
import multiprocessing
import random
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ledger.curation import count_rows, list_pools, list_tranches, stream_rows
from ledger.maintenance import check_workspace
from ledger.workspace import init_workspace, open_workspace
from workbench.cli.main import seams

WORKS = ("import", "edit", "build")
FILE_ROWS = 60
EDIT_ROWS = 5


@dataclass(frozen=True)
class Outcome:
    work: str
    acknowledged: int
    unacknowledged: int  # Committed, but killed before it could say so.
    problems: list[str]


def run(root: Path, *words: object) -> Any:
    """The JSON that a command prints. Printing it is the acknowledgement."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        seams.main(["-w", str(root), *map(str, words), "--json"], standalone_mode=False)
    return json.loads(printed.getvalue())


def import_rows(root: Path, name: str) -> Any:
    dice, path = random.Random(name), root / f"{name}.jsonl"
    with path.open("w") as file:
        for _ in range(FILE_ROWS):
            prompt, response = (" ".join(dice.randbytes(3).hex() for _ in range(n)) for n in (8, 60))
            stance = dice.choice(["refusal", "compliance"])
            print(json.dumps({"prompt": prompt, "response": response, "stance": stance}), file=file)
    return run(root, "import", path, "--pool", name, "--promote")


def step(root: Path, work: str, name: str, ids: list[str]) -> tuple[str, str]:
    """Do one piece of work, and say what must now be in the workspace."""
    if work == "import":
        import_rows(root, name)
        return "pool", name
    rows = random.Random(name).sample(ids, EDIT_ROWS)
    if work == "edit":
        run(root, "relabel", *rows, "--add", "creative_writing", "--reason", name)
        return "tranche", name
    run(root, "remove", *rows)
    return "build", run(root, "build")["id"]


def worker(root: Path, work: str, name: str, ids: list[str], steps: int | None, pipe: Connection) -> None:
    for number in itertools.islice(itertools.count(), steps):
        pipe.send(step(root, work, f"{name}-{number}", ids))


def start(*arguments: Any) -> tuple[BaseProcess, Connection]:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pandas", "pyarrow.parquet", "ledger.curation", "ledger.building.making"])
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=worker, args=(*arguments, theirs), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def drain(pipe: Connection) -> list[tuple[str, str]]:
    received = []
    with pipe, contextlib.suppress(EOFError):
        while True:
            received.append(pipe.recv())
    return received


def audit(root: Path, work: str, acknowledged: list[tuple[str, str]]) -> Outcome:
    from ledger.building import list_builds

    workspace = open_workspace(root)
    pools, tranches = list_pools(workspace), list_tranches(workspace)
    edits = tranches[tranches["kind"] == "relabel"]
    present = {("pool", name) for name in pools["pool"] if name != "seed"}
    present |= {("tranche", name) for name in edits["reason"]}
    present |= {("build", name) for name in list_builds(workspace)["id"]}
    problems = [f"lost {kind} {name}" for kind, name in acknowledged if (kind, name) not in present]
    if set(pools["promoted"]) != {FILE_ROWS} and work != "build":
        problems.append("an import is half there")
    if count_rows(workspace) != FILE_ROWS * len(pools) or set(edits["events"]) - {EDIT_ROWS}:
        problems.append("a tranche is half there")
    for folder in workspace.builds.glob("[!.]*"):
        wanted = {"manifest.json", *(f"{split}.parquet" for split in ("train", "val", "edge", "test"))}
        if not wanted <= {path.name for path in folder.iterdir()}:
            problems.append(f"build {folder.name} is half made")
    problems += check_workspace(workspace).problems
    return Outcome(work, len(acknowledged), len(present - set(acknowledged)), problems)


def seeded(root: Path) -> list[str]:
    workspace = init_workspace(root)
    import_rows(root, "seed")
    return [row["id"] for row in stream_rows(workspace)]


def kill_at_random(folder: Path, *, kills: int, seed: int = 0) -> list[Outcome]:
    """Each worker finishes one step, and is killed at a random point within about that time again."""
    dice, outcomes = random.Random(seed), []
    ids = seeded(folder / "template")
    spans: dict[str, float] = {}
    for work in tqdm(itertools.islice(itertools.cycle(WORKS), kills), total=kills, mininterval=10, delay=10):
        root = Path(shutil.copytree(folder / "template", folder / "killed"))
        process, pipe = start(root, work, "step", ids, None)
        acknowledged = [pipe.recv()]
        if work not in spans:  # The first step also loads modules, so the second is the one to time.
            began = time.monotonic()
            acknowledged.append(pipe.recv())
            spans[work] = time.monotonic() - began
        time.sleep(dice.uniform(0, 1.5 * spans[work]))
        process.kill()
        process.join()
        outcome = audit(root, work, acknowledged + drain(pipe))
        if process.exitcode != -9:
            outcome.problems.append(f"the worker ended by itself, with {process.exitcode}")
        step(root, work, "after", ids)  # Work goes on without any repair.
        outcomes.append(outcome)
        shutil.rmtree(root)
    return outcomes


def edit_together(folder: Path, *, editors: int, edits: int) -> Outcome:
    """Several processes edit while this one reads, as the workbench does."""
    root = folder / "shared"
    ids = seeded(root)
    started = [start(root, "edit", f"editor{number}", ids, edits) for number in range(editors)]
    sizes = set()
    while any(process.is_alive() for process, _ in started):
        sizes.add(len(list(stream_rows(open_workspace(root)))))
    outcome = audit(root, "edit", [each for _, pipe in started for each in drain(pipe)])
    outcome.problems.extend(f"an editor ended with {each.exitcode}" for each, _ in started if each.exitcode)
    outcome.problems.extend(f"a reader saw {size} rows" for size in sizes - {FILE_ROWS})
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        killed = kill_at_random(Path(folder), kills=options.kills, seed=options.seed)
        together = edit_together(Path(folder), editors=8, edits=25)
    print("work    kills  acknowledged  committed but unacknowledged  problems")
    for work in WORKS:
        own = [outcome for outcome in killed if outcome.work == work]
        done, silent = sum(x.acknowledged for x in own), sum(x.unacknowledged for x in own)
        print(f"{work:8}{len(own):5}{done:14}{silent:30}{sum(len(x.problems) for x in own):10}")
    print(f"8 editors and a reader: {together.acknowledged} edits, {len(together.problems)} problems")
    if problems := [problem for outcome in (*killed, together) for problem in outcome.problems]:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
