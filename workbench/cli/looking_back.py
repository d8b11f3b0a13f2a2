"""Commands that look back: at a tranche's events, and at the seams of past checkpoints."""

import click

from workbench.cli.common import Console, command, table


@command("tranche", example="seams tranche 12")
@click.argument("tranche", type=int)
@click.option(
    "--limit", type=click.IntRange(0), default=50, show_default=True, help="How many events to list."
)
@click.option("--offset", type=click.IntRange(0), default=0, help="How many events to pass over.")
def tranche(console: Console, tranche: int, limit: int, offset: int) -> None:
    """Show who made a tranche and why, and its events."""
    from ledger.timeline import get_tranche, tranche_events

    about = get_tranche(console.workspace, tranche)
    events = tranche_events(console.workspace, tranche, limit=limit, offset=offset)
    reverted = f" Reverted by tranche {about.reverted_by}." if about.reverted_by else ""
    heading = (
        f"{about.kind} by {about.who}, {about.when:%Y-%m-%d %H:%M} UTC, {about.events:,} events.{reverted}"
    )
    lines = [line | {"id": (line["id"] or "")[:12]} for line in events.to_dict("records")]
    text = "\n".join(filter(None, [heading, about.reason, table(lines, list(events.columns))]))
    console.show({"tranche": about, "events": events}, text)


@command("trend", example="seams trend c2 c3 c4")
@click.argument("checkpoints", metavar="[CHECKPOINT]...", nargs=-1)
@click.option("--top", type=click.IntRange(1), default=15, show_default=True, help="How many seams to print.")
def trend(console: Console, checkpoints: tuple[str, ...], top: int) -> None:
    """Show seam loss across checkpoints, by default the five newest, on the same val rows."""
    from pipelines.audit.trend import seam_trend

    found = seam_trend(console.workspace, checkpoints, progress=console.progress)
    losses = found.losses()[:top]
    console.show(found, f"{found.summary}\n{table(losses.to_dict('records'), list(losses.columns))}")
