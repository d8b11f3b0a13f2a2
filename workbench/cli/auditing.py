"""Commands that measure a checkpoint."""

import sys
from collections.abc import Mapping
from typing import Any

import click

from workbench.cli.common import Console, command, epilog, table

checkpoint_option = click.option("--checkpoint", metavar="C", help="Default: the newest.")
_raw_option = click.option("--raw", is_flag=True, help="Use the heads' own output, without blend or decoder.")


@command("audit", example="seams audit --head family --top 10")
@checkpoint_option
@_raw_option
@click.option("--head", metavar="H", help="Only this head's seams.")
@click.option("--top", type=click.IntRange(1), help="Only the costliest. Default: 20 as text, all as JSON.")
@click.option("--seam", nargs=2, metavar="SOURCE TARGET", help="List the rows of one seam.")
@click.option("--thin", is_flag=True, help="List the right rows with a thin margin instead.")
def audit(
    console: Console,
    checkpoint: str | None,
    raw: bool,
    head: str | None,
    top: int | None,
    seam: tuple[str, str] | None,
    thin: bool,
) -> None:
    """Score val and list its seams by falling loss."""
    from pipelines.audit.audit import audit
    from pipelines.audit.calibration import rule_effects
    from pipelines.audit.seams import find_seam

    workspace = console.workspace
    if head:
        workspace.schema.head(head)
    result = audit(workspace, checkpoint=checkpoint, decoded=not raw, progress=console.progress)
    if seam or thin:
        named = find_seam(workspace.schema, *seam, head=head) if seam else None
        rows = result.thin_margins(named.head if named else head) if thin else result.seam_rows(*named)  # type: ignore[misc]
        if named and thin:
            rows = rows[(rows["source"] == named.source) & (rows["target"] == named.target)]
        console.show(
            {"rows": rows[:top]}, table(rows[: top or 20].to_dict("records"), list(rows.columns), 64)
        )
        return
    seams = result.seams[result.seams["head"] == head] if head else result.seams
    about = {
        name: getattr(result, name)
        for name in ("checkpoint", "build", "decoded", "rows", "left_out", "metrics", "notes")
    }
    lines = [
        f"Checkpoint {result.checkpoint} on {result.rows:,} val rows of build {result.build}"
        + (f"; {result.left_out:,} left out." if result.left_out else "."),
        _metrics_table(result.metrics),
        table(seams[: top or 20].to_dict("records"), list(seams.columns))
        if len(seams)
        else "No seam: try --thin.",
        *result.notes,
    ]
    if not raw:
        about["rules"] = rules = rule_effects(workspace, checkpoint=result.checkpoint)
        if len(changing := rules[rules["changed"] > 0]):
            lines.append(table(changing.to_dict("records"), ["rule", "head", "changed", "fixed", "broke"]))
    console.show({"seams": seams[:top]} | about, "\n\n".join(lines))


@command("metrics", example="seams metrics --split test")
@checkpoint_option
@_raw_option
@click.option("--split", default="val", show_default=True, help="Each use of test is logged.")
def metrics(console: Console, checkpoint: str | None, raw: bool, split: str) -> None:
    """Give accuracy, F1, kappa and calibration error on a split."""
    from pipelines.audit.evaluation import split_metrics

    done = split_metrics(
        console.workspace, split=split, checkpoint=checkpoint, decoded=not raw, progress=console.progress
    )
    title = f"Checkpoint {done.checkpoint} on {done.rows:,} {split} rows; {done.left_out:,} left out."
    looks = f" Uses of the test split so far: {done.test_looks}." if split == "test" else ""
    console.show(done, f"{title}{looks}\n\n{_metrics_table(done.metrics)}")


@command("calibrate", example="seams calibrate --dry-run")
@checkpoint_option
@click.option("--dry-run", is_flag=True, help="Show the thresholds, and leave the decoder as it is.")
def calibrate(console: Console, checkpoint: str | None, dry_run: bool) -> None:
    """Fit the decoder's thresholds on val."""
    from pipelines.audit.calibration import calibrate

    done = calibrate(console.workspace, checkpoint=checkpoint, save=not dry_run, progress=console.progress)
    ending = "Nothing was saved." if dry_run else f"Saved to {console.workspace.decoder_path}."
    console.show(done, f"{table(done.labels.to_dict('records'), list(done.labels.columns))}\n{ending}")


@click.group("probes", epilog=epilog("seams probes run"))
def probes() -> None:
    """Run, list, add and remove probes: fixed examples that are never trained on."""


@command("run", example="seams probes run --suite family", group=probes)
@checkpoint_option
@click.option("--suite", metavar="NAME", help="Default: all.")
def run(console: Console, checkpoint: str | None, suite: str | None) -> None:
    """Run the probes. Exits 1 if one fails."""
    from pipelines.audit.probing import run_probes

    done = run_probes(console.workspace, checkpoint=checkpoint, suite=suite, progress=console.progress)
    failed = done.probes[~done.probes["passed"]]
    lines = [f"{each.suite}: {each.passed}/{each.total}" for each in done.suites.itertuples()] or [
        "No probe ran."
    ]
    if done.left_out:
        lines.append(f"{done.left_out} left out: this checkpoint trained on their prompts.")
    if len(failed):
        lines.append(table(failed.to_dict("records"), ["suite", "prompt", "missed", "intruding"], 45))
    console.show(vars(done) | {"suites": done.suites}, "\n".join(lines))
    sys.exit(1 if len(failed) else 0)


@command("list", example="seams probes list", group=probes)
def list_(console: Console) -> None:
    """List the probes."""
    from ledger.probes import list_probes

    found = list_probes(console.workspace)
    lines = [each | {"id": each["id"][:12]} for each in found.to_dict("records")]
    console.show({"probes": found}, table(lines, ["id", "suite", "prompt", "labels_yes"]))


@command("add", example="seams probes add 3f9a --suite regressions", group=probes)
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option("--suite", default="own", show_default=True)
@click.option("--yes", multiple=True, metavar="LABEL", help="Must fire. Default: the row's labels.")
@click.option("--no", multiple=True, metavar="LABEL", help="Must not fire.")
def add(console: Console, ids: tuple[str, ...], **options: Any) -> None:
    """Turn rows into probes. They leave their splits at the next build."""
    from ledger.probes import add_probes

    count = add_probes(console.workspace, ids, **options)
    console.show({"added": count}, f"Added {count:,} to the suite {options['suite']}.")


@command("remove", example="seams probes remove 3f9a", group=probes)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--suite", metavar="NAME", help="Only from this suite. Without ids, all of it.")
def remove(console: Console, ids: tuple[str, ...], suite: str | None) -> None:
    """Turn probes back into ordinary rows."""
    from ledger.probes import remove_probes

    count = remove_probes(console.workspace, ids, suite=suite)
    console.show({"removed": count}, f"Removed {count:,}.")


def _metrics_table(by_head: Mapping[str, Mapping[str, Any]]) -> str:
    columns = dict.fromkeys(name for values in by_head.values() for name in values)
    return table([{"head": head, **values} for head, values in by_head.items()], ["head", *columns])
