"""Commands that make builds and explain them."""

import sys
from typing import TYPE_CHECKING

import click

from ledger.building.folder import REASONS, SPLITS
from workbench.cli.common import Console, command, table

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 50  # Lines of a list in the terminal; --json gives them all.
_build_option = click.option("--build", "build_id", metavar="ID", help="Default: the newest.")


@command("build", example="seams build")
def build(console: Console) -> None:
    """Dedupe, split and cap the promoted rows into train, val, edge and test."""
    from ledger import building

    made = building.build(console.workspace, progress=console.progress)
    sizes = ", ".join(f"{getattr(made, split):,} {split}" for split in SPLITS)
    funnel = ", ".join(f"{rows:,} {reason.replace('_', ' ')}" for reason, rows in made.funnel.items())
    verdict = (
        "No checkpoint is up to date with this training set. Run `seams train`."
        if made.train_changed
        else "The training set is that of the newest checkpoint. No retrain is needed."
    )
    lines = [f"Build {made.id}: {sizes}.", f"Rows: {funnel or 'none'}.", *([verdict] if made.train else [])]
    console.show(made, "\n".join(lines))
    for warning in made.warnings:
        console.note(f"Warning: {warning}")


@command("builds", example="seams builds")
def builds(console: Console) -> None:
    """List the builds, newest first."""
    from ledger.building import list_builds

    found = list_builds(console.workspace)
    lines = [line | {"made_at": f"{line['made_at']:%Y-%m-%d %H:%M}"} for line in found.to_dict("records")]
    console.show({"builds": found}, table(lines, list(found.columns)) if lines else "There is no build yet.")


@command("why", example="seams why 3fa85f64")
@click.argument("id", required=False)
@click.option("--reason", help="List the rows that have this reason.")
@_build_option
def why(console: Console, id: str | None, reason: str | None, build_id: str | None) -> None:
    """Say where a row went in a build, and why. Without ID, count the rows by reason."""
    from ledger import building

    if id is not None and reason is not None:
        raise click.UsageError("Give a row's ID or --reason, not both.")
    if id is not None:
        fate = building.why(console.workspace, id, build=build_id)
        place = f"in {fate.split}" if fate.split else "in no split"
        lines = [f"Row {fate.row_id[:12]} is {place} of build {fate.build}. {fate.explanation}"]
        if fate.other_row:
            role = "Conflicts with" if fate.split else "Kept instead:"
            lines.append(f"{role} {fate.other_row[:12]} (similarity {fate.similarity:.3f}).")
        if fate.group_id:
            lines.append(f"Prompt group: {fate.group_id}.")
        if fate.edited_since:
            lines.append("The row has changed since that build.")
        console.show(fate, "\n".join(lines))
    elif reason is not None:
        fates = building.list_fates(console.workspace, build=build_id, reason=reason)
        console.show({"rows": fates}, _listing(fates, ["row_id", "split", "other_row", "similarity"]))
    else:
        made = building.get_build(console.workspace, build_id)
        funnel = [{"reason": key, "rows": rows, "meaning": REASONS[key]} for key, rows in made.funnel.items()]
        text = f"Build {made.id}\n{table(funnel, ['reason', 'rows', 'meaning'], width=100)}"
        console.show({"build": made.id, "funnel": made.funnel}, text)


@command("diff", example="seams diff 9012dc21 d75d509d")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option("--rows", "with_rows", is_flag=True, help="Also list the rows that changed.")
def diff(console: Console, old: str | None, new: str | None, with_rows: bool) -> None:
    """Compare two builds by split and label. Default: the newest with the one before it."""
    from ledger.building import diff_builds

    found = diff_builds(console.workspace, old=old, new=new)
    verdict = "changed" if found.train_changed else "is the same"
    parts = [f"From {found.old} to {found.new}: the training set {verdict}."]
    frames = [frame for frame in (found.splits, found.labels) if len(frame)]
    parts += [table(frame.to_dict("records"), list(frame.columns)) for frame in frames]
    if with_rows:
        parts.append(_listing(found.rows, list(found.rows.columns)))
    console.show(found, "\n\n".join(parts))


@command("leaks", example="seams leaks")
@_build_option
def leaks(console: Console, build_id: str | None) -> None:
    """Look for train prompts in val, test and the probes. Exits 1 if it finds one."""
    from ledger.building import find_leaks

    found = find_leaks(console.workspace, build=build_id)
    real, templated = found[~found["template"]], found.loc[found["template"], "row_id"].nunique()
    lines = ["No train row shares its prompt with val, test or a probe."]
    if len(real):
        lines = [_listing(real, ["row_id", "side", "other_row", "similarity"])]
    if (real["side"] == "probe").any():
        lines.append("`seams build` takes the prompts of new probes out of train.")
    if templated:
        lines.append(f"{templated:,} train rows share only a prompt template with one of them.")
    console.show({"leaks": len(real), "rows": found}, "\n".join(lines))
    if len(real):
        sys.exit(1)


def _listing(frame: "pd.DataFrame", columns: list[str]) -> str:
    if frame.empty:
        return "No rows."
    lines = frame.head(_SHOWN).to_dict("records")
    for line in lines:
        line |= {name: line[name][:12] for name in ("id", "row_id", "other_row") if line.get(name)}
    more = f"\n… and {len(frame) - _SHOWN:,} more. --json gives them all." if len(frame) > _SHOWN else ""
    return table(lines, columns) + more
