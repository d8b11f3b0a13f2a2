"""Commands that put a checkpoint to use."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from workbench.cli.common import Console, command
from workbench.cli.importing import read_options

model_option = click.option("--checkpoint", metavar="C", help="Default: the released one, else the newest.")


@command("predict", example="seams predict answers.jsonl --only refusal --min-confidence 0.9 --json")
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@model_option
@click.option("--only", multiple=True, metavar="LABEL", help="Keep only rows with this label.")
@click.option("--without", multiple=True, metavar="LABEL", help="Drop rows with this label.")
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="The least probability of each --only label, or without one of the first head's answer.",
)
@click.option("--with-text", is_flag=True, help="Add the prompt, response and thought to each JSON line.")
@read_options
def predict(console: Console, path: Path, **options: Any) -> None:
    """Classify a file of any size, a line for each row, in order. Exits 2 if a record was unreadable."""
    from pipelines.serving.predicting import predict_file

    unreadable = 0
    for result in predict_file(console.workspace, path, **options):
        console.progress("Predicting", result["line"], 0)
        if "error" in result:
            unreadable += 1
            console.note(f"{path}, line {result['line']}: {result['error']}.")
            if console.as_json:
                console.stream(result, "")
            continue
        answers = (result[key] for key in result["raw"])
        words = (",".join(each) if isinstance(each, list) else each for each in answers)
        console.stream(result, "\t".join([str(result["line"]), *(word or "-" for word in words)]))
    if unreadable:
        sys.exit(2)


@command("serve", example="seams serve --port 8600")
@model_option
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8600, show_default=True, help="0 takes a free one."
)
@click.option(
    "--max-bytes", type=click.IntRange(1), default=8 * 2**20, show_default=True, help="In a request."
)
@click.option("--max-rows", type=click.IntRange(1), default=1024, show_default=True, help="In a request.")
def serve(console: Console, **options: Any) -> None:
    """Answer POST /predict on loopback."""
    from pipelines.serving.server import serve

    with suppress(KeyboardInterrupt):
        serve(
            console.workspace,
            **options,
            ready=lambda url: console.show({"url": url}, f"POST to {url}/predict"),
        )
