"""Commands that gate, compare and release checkpoints."""

import sys
from typing import TYPE_CHECKING

import click

from workbench.cli.auditing import checkpoint_option
from workbench.cli.common import Console, command, table

if TYPE_CHECKING:
    from pipelines.gating.gates import GateRun

_case_option = click.option(
    "--case", "cases", type=int, multiple=True, metavar="N", help="Gate on this case. Default: all open ones."
)
_strict_option = click.option("--strict", is_flag=True, help="Too little evidence counts as a fail.")


@command("gate", example="seams gate --strict")
@checkpoint_option
@click.option("--against", metavar="C", help="Compare with this checkpoint. Default: the released one.")
@_case_option
@_strict_option
def gate(
    console: Console, checkpoint: str | None, against: str | None, cases: tuple[int, ...], strict: bool
) -> None:
    """Check a checkpoint against the released one and the open cases. Exits 1 if a gate fails."""
    from pipelines.gating.gates import run_gates

    run = run_gates(
        console.workspace,
        checkpoint=checkpoint,
        against=against,
        cases=cases or None,
        strict=strict,
        progress=console.progress,
    )
    console.show(run, _gates_text(run))
    sys.exit(0 if run.passed else 1)


@command("release", example="seams release --override 'the broken probe is mislabelled'")
@checkpoint_option
@_case_option
@_strict_option
@click.option("--override", metavar="REASON", help="Release in spite of a fail. The reason is recorded.")
def release(
    console: Console, checkpoint: str | None, cases: tuple[int, ...], strict: bool, override: str | None
) -> None:
    """Run the gates, and make a checkpoint the current one. Exits 1 if they refuse it."""
    from pipelines.gating.releasing import GatesFailed, release

    try:
        done = release(
            console.workspace,
            checkpoint=checkpoint,
            cases=cases or None,
            strict=strict,
            override=override,
            progress=console.progress,
        )
    except GatesFailed as refused:
        ending = "Nothing was released. `--override REASON` releases it all the same."
        result = {"released": False, "checkpoint": refused.run.checkpoint, "run": refused.run}
        console.show(result, f"{_gates_text(refused.run)}\n{ending}")
        sys.exit(1)
    console.show({"released": True} | vars(done), f"{_gates_text(done.run)}\n{done.summary}".lstrip())


@command("rollback", example="seams rollback --reason 'over-refuses in production'")
@click.option("--reason", default="", help="Why; kept in the release log.")
def rollback(console: Console, reason: str) -> None:
    """Take back the last release."""
    from pipelines.gating.releasing import roll_back

    done = roll_back(console.workspace, reason=reason)
    console.show(done, done.summary)


@command("releases", example="seams releases")
def releases(console: Console) -> None:
    """List the releases, overrides and rollbacks."""
    from pipelines.gating.releasing import list_releases

    log = list_releases(console.workspace)
    text = table(log.to_dict("records"), list(log.columns)) if len(log) else "Nothing was released yet."
    console.show({"releases": log}, text)


@command("versus", example="seams versus c2 c3 --rows")
@click.argument("before")
@click.argument("after", required=False)
@click.option("--raw", is_flag=True, help="Use the heads' own output, without blend or decoder.")
@click.option("--rows", is_flag=True, help="Also list each row that was fixed or broken.")
def versus(console: Console, before: str, after: str | None, raw: bool, rows: bool) -> None:
    """Compare two checkpoints on val, seam by seam. AFTER is by default the newest."""
    from pipelines.gating.comparing import compare_checkpoints

    done = compare_checkpoints(console.workspace, before, after, decoded=not raw, progress=console.progress)
    changed = done.seams[done.seams["fixed"] + done.seams["broken"] > 0]
    frames = [done.heads, changed, *[done.changes.assign(id=done.changes["id"].str[:12])] * rows]
    lines = [f"From {done.before} to {done.after}, on {done.rows:,} val rows; {done.left_out:,} left out."]
    lines += [table(frame.to_dict("records"), list(frame.columns)) for frame in frames if len(frame)]
    console.show(done, "\n\n".join(lines + ["No row changed seams."] * changed.empty))


def _gates_text(run: "GateRun | None") -> str:
    if run is None:
        return ""
    lines = table(map(vars, run.gates), ["outcome", "name", "detail"], width=300)
    against = f"Against {run.against}, on build {run.build}.\n" if run.against else ""
    return "\n".join([f"{against}{lines}\n", *run.notes, run.summary])
