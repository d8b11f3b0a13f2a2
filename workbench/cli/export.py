"""Commands that take a data set or a model out of the workspace."""

from pathlib import Path

import click

from workbench.cli.common import Console, command, epilog


@click.group("export", epilog=epilog("seams export model out/classifier"))
def export() -> None:
    """Write a build or a checkpoint to a folder that other tools can read."""


@command("dataset", example="seams export dataset out/refusals --format jsonl", group=export)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice(["datasets", "jsonl", "csv"], case_sensitive=False),
    default="datasets",
    show_default=True,
    help="A DatasetDict with typed features, or one file for each split.",
)
@click.option("--build", metavar="ID", help="Default: the newest.")
def dataset(console: Console, folder: Path, format: str, build: str | None) -> None:
    """Write a build's splits, its label schema and a data card."""
    from ledger.building import export_dataset

    done = export_dataset(console.workspace, folder, format=format, build=build, progress=console.progress)
    sizes = ", ".join(f"{rows:,} {split}" for split, rows in done.rows.items())
    console.show(done, f"Wrote build {done.build} to {done.folder}: {sizes}.")


@command("model", example="seams export model out/classifier", group=export)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--checkpoint", metavar="C", help="Default: the released one, else the newest.")
def model(console: Console, folder: Path, checkpoint: str | None) -> None:
    """Write a Hugging Face folder that works without this package."""
    from pipelines.serving.exporting import export_model

    written = export_model(console.workspace, folder, checkpoint=checkpoint)
    console.show({"folder": written}, f"Wrote {written}. Its README.md shows how to load it.")


@command("predictions", example="seams export predictions out/test.jsonl", group=export)
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@click.option("--split", default="test", show_default=True, help="Each export of test is logged.")
@click.option("--checkpoint", metavar="C", help="Default: the released one, else the newest.")
def predictions(console: Console, path: Path, split: str, checkpoint: str | None) -> None:
    """Write a split's rows with probabilities, as .jsonl or .parquet."""
    from pipelines.audit.evaluation import export_predictions

    count = export_predictions(
        console.workspace, path, split=split, checkpoint=checkpoint, progress=console.progress
    )
    console.show({"file": path, "rows": count}, f"Wrote {count:,} {split} rows to {path}.")
