"""Commands that make builds and explain them."""

from ledger.building.folder import SPLITS
from workbench.cli.common import Console, command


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
