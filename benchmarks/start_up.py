"""Time commands from start to exit in processor seconds, beside a bare Python, and name what each loads.

python -m benchmarks.start_up WORKSPACE [--repeats 5]

WORKSPACE needs a build and a checkpoint. The commands run on a copy, which has been audited once.
"""

import argparse
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from ledger.curation import list_rows
from ledger.maintenance import backup
from ledger.workspace import open_workspace
from pipelines.audit.audit import audit

COMMANDS = (
    *("--help", "init", "status", "import answers.csv", "rows --limit 20", "pools", "promote {id}"),
    *("edge {id}", "undo", "history {id}", "tranches", "conflicts", "build", "builds", "why {id}", "leaks"),
    *("train", "checkpoints", "audit", "metrics", "calibrate --dry-run", "probes list", "case list"),
    *("releases", "judge answers.csv", "rollout over_refusal --adapter synthetic", "report", "jobs"),
    *("eval --adapter synthetic --suite over_refusal", "labels list", "sql 'SELECT 1'", "check"),
)
HEAVY = ("duckdb", "numpy", "pyarrow", "pandas", "plotly", "scipy", "sklearn", "datasets", "torch")
# An installed copy has its bytecode.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
_RUN = f"""
import atexit, sys
atexit.register(lambda: print("\\n", *(name for name in {HEAVY} if name in sys.modules), file=sys.stderr))
from workbench.cli.main import main
main()
"""


def spent(words: list[str], folder: str) -> tuple[float, subprocess.CompletedProcess[str]]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [sys.executable, "-c", *words], cwd=folder, env=_ENVIRONMENT, capture_output=True, text=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = open_workspace(backup(open_workspace(options.workspace), Path(folder) / "workspace"))
        audit(workspace)
        row = list_rows(workspace, split="val", limit=1)["id"][0]
        (Path(folder) / "answers.csv").write_text("prompt,response\nName a fish.,Cod.\n")
        lines = {"(bare Python)": ["pass"]} | {
            command: [_RUN, "-w", str(workspace.root), *shlex.split(command.format(id=row))]
            for command in COMMANDS
        }
        seconds: dict[str, list[float]] = {name: [] for name in lines}
        loaded = {}
        for _ in range(options.repeats):
            for name, words in lines.items():
                taken, done = spent(words, folder)
                if done.returncode > 1:
                    sys.exit(f"{name}: {done.stderr}")
                seconds[name].append(taken)
                loaded[name] = ", ".join(done.stderr.rstrip("\n").rpartition("\n")[2].split())
    print("| command | processor seconds | loads |\n|---|--:|---|")
    for name, taken_each in seconds.items():
        print(f"| `{name}` | {statistics.median(taken_each):.2f} | {loaded[name]} |")


if __name__ == "__main__":
    main()
