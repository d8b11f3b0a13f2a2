"""`seams ui`."""

import os
import sys
from pathlib import Path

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
    from ledger.curation import count_rows
    from ledger.workspace import init_workspace
    from pipelines.jobs.control import start_job

    workspace = init_workspace(console.path)
    if starter and not count_rows(workspace):
        start_job(workspace, "first_run")
    app = Path(__file__).parents[1] / "streamlit_app.py"
    flags = [f"--server.port={port}"] * bool(port) + ["--server.headless=true"] * no_browser
    environment = os.environ | {"SEAMS_WORKSPACE": str(workspace.root)}
    os.execve(sys.executable, [sys.executable, "-P", "-m", "streamlit", "run", str(app), *flags], environment)


@command("status", example="seams status")
def status(console: Console) -> None:
    """Say where the workspace stands, and what is out of date."""
    from pipelines.status import status

    now = status(console.workspace)
    newest = now.checkpoints[-1].id if now.checkpoints else None
    lines = [
        f"Rows: {now.rows:,}, of which {now.promoted:,} promoted. Edits not built: {now.unbuilt:,}.",
        f"Build: {now.build.id if now.build else 'none'}. Newest checkpoint: {newest or 'none'}.",
        *(["The build is not trained on yet: run `seams train`."] if now.needs_retrain else []),
    ]
    console.show(vars(now) | {"checkpoints": [each.id for each in now.checkpoints]}, "\n".join(lines))
