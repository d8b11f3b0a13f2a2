"""The commands of a machine that has no workspace.

python -m pipelines.remote train .
torchrun --nproc-per-node 8 -m pipelines.remote train .
python -m pipelines.remote score .
"""

import sys
import time
from pathlib import Path
from typing import Any

import click

from ledger.errors import SeamsError

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_ANY = click.Path(resolve_path=True, path_type=Path)
_REPORT_SECONDS = 10

_out_option = click.option(
    "--out", type=_ANY, default="result", show_default=True, help="What to bring back."
)


class _Log:
    """A line now and then, which unlike a bar survives a launcher's log."""

    def __init__(self) -> None:
        self.stage, self.when = "", 0.0

    def __call__(self, stage: str, done: float, total: float) -> None:
        if stage != self.stage or time.monotonic() - self.when > _REPORT_SECONDS:
            self.stage, self.when = stage, time.monotonic()
            click.echo(f"{stage}: {done:,.0f} of {total:,.0f}" if total else stage, err=True)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def commands() -> None:
    """Train or score from a pack or a build folder, alone or under torchrun or accelerate."""


@commands.command()
@click.argument("folder", type=_FOLDER)
@_out_option
@click.option("--profile", help="For a build folder. Default: full on a GPU, quick elsewhere.")
@click.option("--config", type=_ANY, help="A YAML file laid over the profile, or over the pack's config.")
@click.option("--from", "start_from", type=_FOLDER, help="A checkpoint folder. Default: the pack's parent.")
@click.option("--cache", type=_ANY, default="cache", show_default=True, help="Holds a run's saves too.")
def train(**options: Any) -> None:
    """Train a checkpoint. The same command resumes a run that was stopped."""
    from pipelines.remote.working import train_folder
    from pipelines.training.team import launched

    with launched() as team:
        made = train_folder(**options, team=team, progress=_Log())
    if made:
        click.echo("\n".join([*made.notes, f"Trained {made.folder} in {made.seconds:,.0f} s."]))


@commands.command()
@click.argument("folder", type=_FOLDER)
@_out_option
@click.option("--checkpoint", type=_FOLDER, help="Default: the pack's, else the one trained into --out.")
@click.option("--split", "splits", multiple=True, help="train, val or edge, in place of a pack's rows.")
def score(**options: Any) -> None:
    """Score a pack's rows. The same command resumes a run that was stopped."""
    from pipelines.remote.working import score_folder
    from pipelines.training.team import launched

    with launched() as team:
        shards = score_folder(**options, team=team, progress=_Log())
    click.echo(f"Shards scored into {options['out']}: {shards:,}.")


if __name__ == "__main__":
    try:
        commands(prog_name="python -m pipelines.remote")
    except (SeamsError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
