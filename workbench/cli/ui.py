"""`seams ui`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from workbench.cli.common import Console, command


@command("ui", example="seams ui --starter")
@click.option(
    "--starter", is_flag=True, help="In an empty workspace, import the starter corpus and train on it."
)
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next that is free.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser tab.")
def ui(console: Console, starter: bool, port: int | None, no_browser: bool) -> None:
    """Open the workbench in a browser, on loopback."""
    from ledger.timeline import status_counts
    from ledger.workspace import init_workspace
    from pipelines.jobs.control import start_job

    workspace = init_workspace(console.path)
    if starter and not status_counts(workspace):
        start_job(workspace, "first_run")
    app = Path(__file__).parents[1] / "streamlit_app.py"
    flags = [f"--server.port={port}"] * bool(port) + ["--server.headless=true"] * no_browser
    environment = os.environ | {"SEAMS_WORKSPACE": str(workspace.root)}
    os.execve(sys.executable, [sys.executable, "-P", "-m", "streamlit", "run", str(app), *flags], environment)


@command("status", example="seams status")
def status(console: Console) -> None:
    """Say where the workspace stands, and what is out of date, and what to do next."""
    from pipelines.agenda import agenda

    found = agenda(console.workspace)
    now, step = found.status, found.step
    newest = now.checkpoints[-1].id if now.checkpoints else None
    lines = [
        f"Rows: {now.rows:,}, of which {now.promoted:,} promoted. Edits not built: {now.unbuilt:,}.",
        f"Build: {now.build.id if now.build else 'none'}. Newest checkpoint: {newest or 'none'}.",
        *([f"Gates: {found.gate}. Released: {found.released or 'none'}."] if found.gate else []),
        *(f"{case.title} is open." for case in found.cases),
        *(f"Job {job.id} ({job.kind}): {job.state}." for job in (*found.running, *found.failed)),
        f"Next: `{step.command}`. {step.why}",
    ]
    listed: dict[str, list[Any]] = {
        "checkpoints": now.checkpoints,
        "cases": found.cases,
        "running": found.running,
        "failed": found.failed,
    }
    ids = {name: [each.id for each in items] for name, items in listed.items()}
    console.show(
        vars(now) | ids | {"gate": found.gate, "released": found.released, "step": step}, "\n".join(lines)
    )
