"""Commands that show why a seam exists."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from ledger.errors import SeamsError
from workbench.cli.auditing import checkpoint_option
from workbench.cli.common import Console, command, table

if TYPE_CHECKING:
    import pandas as pd

_head_option = click.option("--head", metavar="H", help="Needed only where the labels do not tell it.")
_field_option = click.option("--field", type=click.Choice(["prompt", "response", "thought"]))


def _seam_arguments(function: Callable[..., None]) -> Callable[..., None]:
    return click.argument("source")(click.argument("target")(_head_option(checkpoint_option(function))))


@command("attractors", example="seams attractors stock_refusal legal_refusal --top 10")
@_seam_arguments
@click.option("--top", type=click.IntRange(1), default=20, show_default=True)
@click.option("--method", type=click.Choice(["held_out", "neighbours", "gradient"]), default="held_out")
def attractors(console: Console, source: str, target: str, **options: Any) -> None:
    """List a seam's misses, and the training rows that pull them. One end may be `none`."""
    from pipelines.forensics.attractors import attractors

    found = attractors(console.workspace, source, target, **options, progress=console.progress)
    title = "Misses" if found.misses["loss"].notna().any() else "No row is on this seam. Nearest to it"
    parts = [
        f"{found.seam} on {found.checkpoint}. {found.summary}",
        _section(title, found.misses[:10]),
        _section("Attractors", found.rows, ["id", "score", "tranche", "labels", "response"]),
        _section("By tranche", found.tranches[:5]),
        _section("By pool", found.pools[:5]),
        _section("By phrase", found.phrases),
    ]
    console.show(vars(found) | _about(found), "\n\n".join(filter(None, parts)))


@command("ablate", example="seams ablate 3f9a --seam stock_refusal legal_refusal")
@click.argument("id", required=False)
@click.option(
    "--seam", nargs=2, metavar="SOURCE TARGET", help="Default: the one the row is on or nearest to."
)
@_head_option
@_field_option
@checkpoint_option
@click.option("--what-if", metavar="TEXT", help="Only rescore the row with this text in place of the field.")
@click.option("--limit", type=click.IntRange(1), default=12, show_default=True, help="Misses to pool.")
def ablate(
    console: Console,
    id: str | None,
    seam: tuple[str, str] | None,
    field: str | None,
    what_if: str | None,
    limit: int,
    **options: Any,
) -> None:
    """Remove each part of a row and see what moves it. Without an id, pool the misses of --seam."""
    from pipelines.forensics import ablation
    from pipelines.forensics.pooled_ablation import ablate_seam

    workspace = console.workspace
    if id is None:
        if seam is None or field or what_if is not None:
            raise SeamsError("Give a row's id, or only --seam SOURCE TARGET to pool that seam's misses.")
        pooled = ablate_seam(workspace, *seam, limit=limit, **options, progress=console.progress)
        parts = [
            _section("Each miss", pooled.rows, ["id", "kind", "change", "control", "crosses", "text"]),
            _section("By place", pooled.places),
            _section("By phrase", pooled.phrases.drop(columns="train_ids")),
        ]
        console.show(vars(pooled) | {"seam": pooled.seam._asdict()}, "\n\n".join(filter(None, parts)))
        return
    options |= dict(zip(("source", "target"), seam or (), strict=False))
    if what_if is not None:
        read = ablation.what_if(workspace, id, **{field or "response": what_if}, **options)
        console.show(
            read, f"Bank {read.bank}, labels {', '.join(read.labels) or 'none'}, margin {read.margin:+.2f}."
        )
        return
    found = ablation.ablate(workspace, id, field=field, **options, progress=console.progress)
    heading = (
        f"Row {found.id[:12]} on {found.seam}: bank {found.whole.bank}, margin {found.whole.margin:+.2f}."
    )
    columns = ["field", "kind", "change", "control", "flips", "crosses", "bank", "text"]
    console.show(
        vars(found) | _about(found), f"{_section(heading, found.spans[:15], columns)}\n\n{found.summary}"
    )


@command("lens", example="seams lens 3f9a --span 'against the law' --label legal_refusal")
@click.argument("id", required=False)
@click.option("--span", metavar="TEXT", help="A piece of the field. Default: all of it.")
@_field_option
@_head_option
@checkpoint_option
@click.option(
    "--mode", type=click.Choice(["prefix_mask", "in_place"]), default="prefix_mask", show_default=True
)
@click.option(
    "--positions", type=click.IntRange(1), default=16, show_default=True, help="At most, spread out."
)
@click.option("--top", type=click.IntRange(1, 100), default=5, show_default=True, help="Tokens a position.")
@click.option("--by-layer", is_flag=True, help="Read every layer, not only the last.")
@click.option("--words-only", is_flag=True, help="Leave out punctuation, which a prefix invites.")
@click.option("--label", metavar="L", help="Say whether its concept is present, against control rows.")
def lens(console: Console, id: str | None, label: str | None, **options: Any) -> None:
    """Read a row through the base model's MLM head. Without an id, only check that head."""
    from pipelines.forensics.concepts import read_concept
    from pipelines.forensics.health import mlm_health
    from pipelines.forensics.lens import lens

    workspace, shared = console.workspace, {"checkpoint": options["checkpoint"], "progress": console.progress}
    if id is None:
        health = mlm_health(workspace, **shared)
        console.show(health, health.summary)
        return
    if label:
        label = workspace.schema.resolve(label, options["head"])
        options["head"] = label.partition("/")[0]
    seen = lens(workspace, id, **options, progress=console.progress)
    concept = read_concept(workspace, id, label, mode=seen.mode, **shared) if label else None
    health = mlm_health(workspace, **shared)
    parts = [
        _section(
            f"The {seen.field} of {seen.id[:12]}, by {seen.mode}", seen.side_by_side().drop(columns="start")
        ),
        _section(
            "Probability on concept tokens, in percent",
            seen.concepts.set_index("label").mul(100).reset_index()[:6],
        ),
        f"{concept.label}: {concept.reading}. {concept.why}" if concept else "",
        health.summary,
    ]
    console.show(vars(seen) | {"concept": concept, "health": health}, "\n\n".join(filter(None, parts)))


@command("diagnose", example="seams diagnose stock_refusal legal_refusal")
@_seam_arguments
@click.option("--apply", is_flag=True, help="Accept the suggested fix and carry it out.")
def diagnose(console: Console, source: str, target: str, apply: bool, **options: Any) -> None:
    """Suggest a seam's failure type and its smallest fix. One end may be `none`."""
    import pandas as pd

    from pipelines.forensics.diagnosis import apply_fix, diagnose

    found = diagnose(console.workspace, source, target, **options, progress=console.progress)
    applied = apply_fix(console.workspace, found.fix, reason=f"Seam {found.seam}") if apply else None
    hint = f"Run `seams mine '{source}' '{target}'`." * (found.fix.kind == "anchors")
    parts = [
        "\n".join([found.summary, *(f"- {line}" for line in found.evidence)]),
        _section(
            "Misses", pd.DataFrame(map(vars, found.rows)), ["id", "loss", "failure", "where", "evidence"]
        ),
        _section("Suspect training rows", found.suspects[:10]),
        applied.summary
        if applied
        else "Nothing was changed: --apply carries it out."
        if found.fix.applies
        else hint,
    ]
    console.show(vars(found) | _about(found) | {"applied": applied}, "\n\n".join(filter(None, parts)))


def _about(found: Any) -> dict[str, Any]:
    return {"seam": found.seam._asdict(), "summary": found.summary}


def _section(title: str, lines: "pd.DataFrame", columns: list[str] | None = None) -> str:
    if lines.empty:
        return ""
    shown = lines.assign(id=lines["id"].str[:12]) if "id" in lines else lines
    return f"{title}\n{table(shown.to_dict('records'), columns or list(lines.columns))}"
