"""A command loads only what it needs, which is what keeps its start short, and shows its progress."""

import json
import shlex
import subprocess
import sys

import pytest

from ledger.curation import list_rows
from pipelines.audit.audit import audit
from tests.surface import all_commands
from workbench.cli.common import Console

# The commands run one after another in one process, so the first to load a module is the one named.
_RUN = """
import json, sys
from click.testing import CliRunner
from workbench.cli.main import seams
for words, unwanted in json.load(sys.stdin):
    done = CliRunner().invoke(seams, words, catch_exceptions=False)
    if done.exit_code > 1 or (loaded := set(unwanted) & set(sys.modules)):
        sys.exit(f"{words}: {done.output if done.exit_code > 1 else loaded}")
"""
MODEL = ["torch", "transformers", "datasets", "sklearn", "scipy", "plotly", "streamlit", "openai", "ray"]
TABLES = ["pandas", "pyarrow", "numpy", *MODEL]
LEDGER = ["duckdb", "pydantic", "yaml", *TABLES]

WITHOUT_TABLES = (
    *("init", "rows", "why {id}", "jobs", "case list", "judge {file}", "edge {id}", "undo", "redo"),
    *("remove {id}", "promote {id}", "relabel {id} --add design_reference", "backup"),
)
WITHOUT_MODEL = (
    *(
        "status",
        "import {file}",
        "pools",
        "history {id}",
        "tranches",
        "conflicts",
        "build",
        "builds",
        "leaks",
    ),
    *("train", "checkpoints", "audit", "metrics", "calibrate", "probes list", "releases", "labels list"),
    *("eval --adapter synthetic --suite over_refusal", "report", "sql 'SELECT 1'", "check", "fetch"),
)


def test_a_command_loads_only_what_it_needs(trained, tmp_path):
    audit(trained)
    (file := tmp_path / "rows.csv").write_text("prompt,response\nName a fish.,Cod.\n")
    given = {"id": list_rows(trained, split="val", limit=1)["id"][0], "file": shlex.quote(str(file))}
    steps = [([*words.split()[1:], "--help"], LEDGER) for words in all_commands()]
    for commands, unwanted in ((WITHOUT_TABLES, TABLES), (WITHOUT_MODEL, MODEL)):
        steps += [(["-w", str(trained.root), *shlex.split(x.format(**given))], unwanted) for x in commands]
    done = subprocess.run(
        [sys.executable, "-c", _RUN], input=json.dumps(steps), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_long_work_reports_its_progress(trained, seams, tmp_path, monkeypatch):
    stages = []
    monkeypatch.setattr(Console, "progress", lambda console, stage, done, total: stages.append(stage))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("prompt,response\nName a fish.,Cod.\n")
    for command in (
        *("import rows.csv --promote", "build", "predict rows.csv", "judge rows.csv", "check"),
        *("backup", "events export all.jsonl", "events import all.jsonl", "export dataset out --format csv"),
        "rollout over_refusal --adapter synthetic",
    ):
        stages.clear()
        assert seams(*command.split()).exit_code == 0 and stages, command


@pytest.mark.parametrize("as_json", [False, True])
def test_the_bar_goes_to_stderr_and_outlasts_streamed_lines(as_json, capsys):
    console = Console(None, as_json)
    console.progress("Judging", 0, 4)
    bar = console._bar
    console.stream(1, "1")
    console.progress("Judging", 2, 4)
    assert console._bar is bar
    bar.display()  # It would wait a second before showing itself.
    console.close()
    shown = capsys.readouterr()
    assert shown.out == "1\n" and "Judging:  50%" in shown.err
