"""Commands that make and list checkpoints."""

from pathlib import Path
from typing import Any

import click

from ledger.errors import SeamsError
from workbench.cli.common import Console, command, table
from workbench.cli.importing import read_options


@command("train", example="seams train --profile quick")
@click.option("--profile", metavar="NAME", help="quick or full. Default: full on a GPU, quick elsewhere.")
@click.option(
    "--from", "start_from", metavar="CHECKPOINT", help="Default: the released one, else the newest."
)
@click.option("--fresh", is_flag=True, help="Start from the base model.")
@click.option("--config", type=click.Path(path_type=Path), help="A YAML file laid over the profile.")
@click.option("--force", is_flag=True, help="Train even if nothing has changed.")
@click.option("--rough", is_flag=True, help="Fit the heads alone, for a first look.")
@click.option("--pack", metavar="DIR", type=Path, help="Instead, pack the run for a machine with a GPU.")
@click.option("--pool", "pools", multiple=True, metavar="NAME", help="With --pack: score this there too.")
@click.option("--unpack", metavar="DIR", type=Path, help="Instead, take in that machine's result.")
def train(
    console: Console,
    force: bool,
    pack: Path | None,
    pools: tuple[str, ...],
    unpack: Path | None,
    **options: Any,
) -> None:
    """Train on the newest build, unless nothing has changed."""
    from pipelines.training.train import train

    done: Any
    if unpack and (pack or any(options.values())):
        raise SeamsError("--unpack takes a finished run, so it goes with no other option.")
    if pools and not pack:
        raise SeamsError("--pool goes with --pack.")
    if unpack:
        from pipelines.remote import unpacking

        done = unpacking.unpack(console.workspace, unpack, progress=console.progress)
    elif pack:
        from pipelines.remote.packing import pack_training

        done = pack_training(console.workspace, pack, pools=pools, **options)
    else:
        done = train(console.workspace, force=force, **options, progress=console.progress)
    for note in done.notes:
        console.note(note)
    console.show(done, done.summary)


@command("checkpoints", example="seams checkpoints")
def checkpoints(console: Console) -> None:
    """List the checkpoints, oldest first."""
    from pipelines.training.history import checkpoint_table

    found = checkpoint_table(console.workspace)
    text = (
        table(found.to_dict("records"), list(found.columns)) if len(found) else "None yet: run `seams train`."
    )
    console.show({"checkpoints": found}, text)


@command("import-model", example="seams import-model out/classifier")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--name", default="", help="A name that can stand for the checkpoint's id.")
def import_model(console: Console, folder: Path, name: str) -> None:
    """Add an exported model as a checkpoint, running none of its code."""
    from pipelines.serving.exporting import import_model

    made = import_model(console.workspace, folder, name=name)
    console.show({"checkpoint": made.id}, f"Imported as checkpoint {made.id}.")


@command("import-predictions", example="seams import-predictions guard.jsonl --map stance=verdict")
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@click.option(
    "--name", default="", help="A name that can stand for the checkpoint's id. Default: the file's."
)
@read_options
def import_predictions(console: Console, path: Path, **options: Any) -> None:
    """Add another model's answers as a checkpoint, to audit it."""
    from pipelines.serving.foreign import import_predictions

    done = import_predictions(console.workspace, path, **options)
    for line in done.rejected[:5]:
        console.note(f"Rejected {line}")
    text = f"Imported {done.rows:,} predictions as {done.checkpoint}; {len(done.rejected):,} rejected."
    console.show(
        done, text + (f" {done.unmatched:,} are for rows not in the ledger." if done.unmatched else "")
    )


@command("jobs", example="seams jobs j3 --log")
@click.argument("job", required=False)
@click.option("--log", is_flag=True, help="Print the job's log.")
@click.option("--cancel", is_flag=True, help="Stop the job.")
@click.option("--retry", is_flag=True, help="Start the job again.")
def jobs(console: Console, job: str | None, log: bool, cancel: bool, retry: bool) -> None:
    """List the background jobs, or act on one."""
    from pipelines.jobs.control import cancel_job, get_job, list_jobs, retry_job

    if job is None and (log or cancel or retry):
        raise click.UsageError("Name the job, such as j3.")
    act = cancel_job if cancel else retry_job if retry else get_job
    found = [act(console.workspace, job)] if job else list_jobs(console.workspace)
    if log:
        console.show({"job": found[0].id, "log": found[0].log()}, found[0].log())
        return
    lines = [vars(each) | {"seconds": round(each.seconds)} for each in found]
    columns = ["id", "kind", "state", "stage", "seconds", "error"]
    console.show({"jobs": found}, table(lines, columns, width=100) if lines else "No job has run yet.")
