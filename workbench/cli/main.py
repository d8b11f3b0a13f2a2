"""The entry point, which loads a command's module only when that command is used."""

import atexit
import gc
import importlib
import sys
from pathlib import Path

import click

from workbench.cli.common import epilog

# Command: the module in this package that defines it. In the order of the user's day.
COMMANDS = {
    "ui": "ui",
    "status": "ui",
    "init": "maintain",
    "fetch": "importing",
    "import": "importing",
    "rows": "listing",
    "pools": "listing",
    "promote": "curate",
    "remove": "curate",
    "edge": "curate",
    "relabel": "curate",
    "supersede": "curate",
    "conflicts": "listing",
    "history": "listing",
    "tranches": "listing",
    "tranche": "looking_back",
    "revert": "curate",
    "undo": "curate",
    "redo": "curate",
    "build": "building",
    "builds": "building",
    "why": "building",
    "diff": "building",
    "leaks": "building",
    "train": "training",
    "checkpoints": "training",
    "import-model": "training",
    "import-predictions": "training",
    "audit": "auditing",
    "metrics": "auditing",
    "calibrate": "auditing",
    "probes": "auditing",
    "case": "cases",
    "attractors": "forensics",
    "ablate": "forensics",
    "lens": "forensics",
    "diagnose": "forensics",
    "score": "mining",
    "mine": "mining",
    "guard": "mining",
    "versus": "gating",
    "trend": "looking_back",
    "gate": "gating",
    "release": "gating",
    "rollback": "gating",
    "releases": "gating",
    "rollout": "rollouts",
    "judge": "judging",
    "eval": "evaluation",
    "report": "evaluation",
    "compare": "evaluation",
    "reproduce": "evaluation",
    "demo": "evaluation",
    "predict": "serving",
    "serve": "serving",
    "jobs": "training",
    "settings": "settings",
    "labels": "maintain",
    "events": "maintain",
    "sql": "maintain",
    "check": "maintain",
    "backup": "maintain",
    "export": "export",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"workbench.cli.{COMMANDS[cmd_name]}")
        return next(c for c in vars(module).values() if isinstance(c, click.Command) and c.name == cmd_name)


@click.group(
    cls=_LazyGroup,
    epilog=epilog("seams init --starter", "seams build", "seams train", "seams audit"),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option(
    "-w",
    "--workspace",
    type=click.Path(path_type=Path),
    help="The workspace folder. Default: $SEAMS_WORKSPACE, then ./workspace.",
)
@click.version_option(package_name="seam-workbench")
@click.pass_context
def seams(ctx: click.Context, workspace: Path | None) -> None:
    """Find the confusion that costs a classifier the most, learn why, and fix the data."""
    ctx.obj = workspace


def main() -> None:
    gc.set_threshold(50_000)  # Importing pandas makes many objects and no garbage.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    seams(prog_name="seams")


if __name__ == "__main__":
    main()
