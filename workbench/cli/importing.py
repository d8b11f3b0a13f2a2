"""`seams import` and `seams fetch`, and the options of every command that reads a file."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ledger.errors import SeamsError
from workbench.cli.common import Console, command, table
from workbench.cli.mining import no_guard_option, warn_if_mixed

if TYPE_CHECKING:
    from ledger.importing import FileReport, ImportPreview, ImportReport


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    for pair in given:
        if "=" not in pair:
            raise click.BadParameter(f"write {option.metavar}, not '{pair}'")
    return dict(pair.rsplit("=", 1) if option.name == "label_map" else pair.split("=", 1) for pair in given)


_READ_OPTIONS = (
    click.option(
        "--map",
        "mapping",
        multiple=True,
        callback=_pairs,
        metavar="FIELD=COLUMN",
        help="Read a field or head from a column, or a path such as reply.choices[0].text.",
    ),
    click.option(
        "--label",
        "label_map",
        multiple=True,
        callback=_pairs,
        metavar="VALUE=LABEL",
        help="Translate a label value, as in 1=a or 2=a,b,!c or 3=unknown.",
    ),
    click.option("--preset", metavar="NAME", help="A public set's name, or none. Default: detected."),
    click.option("--join", type=click.Path(path_type=Path), help="A second file that holds more columns."),
    click.option("--on", "join_on", metavar="COLUMN", help="The column that joins them, or HERE=THERE."),
    click.option("--encoding", metavar="NAME", help="The text encoding. Default: detected."),
)


def read_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that go to `read_sightings` as keywords."""
    for option in reversed(_READ_OPTIONS):
        function = option(function)
    return function


@command("import", example="seams import answers.csv --map response=reply --promote")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--pool", metavar="NAME", help="The pool for the rows. Default: named after the input.")
@click.option("--promote", is_flag=True, help="Also admit the rows to the dataset.")
@click.option("--reason", default="", help="Why, for the history.")
@click.option("--dry-run", is_flag=True, help="Show the mapping and the first rows, and change nothing.")
@read_options
@click.option("--split", metavar="SPLIT", help="train, val or test for every row; none ignores given splits.")
@click.option(
    "--origin", type=click.Choice(["person", "dataset", "rule", "model"]), help="Who made the labels."
)
@click.option("--keep-columns", is_flag=True, help="Keep unmapped columns with each row.")
@click.option("--trust-flagged", is_flag=True, help="Take labels as given on empty and errored answers too.")
@click.option("--no-shipped-labels", is_flag=True, help="Add no model-made labels to rows of public sets.")
@no_guard_option
def import_(
    console: Console,
    files: tuple[str, ...],
    pool: str | None,
    promote: bool,
    reason: str,
    dry_run: bool,
    no_shipped_labels: bool,
    no_guard: bool,
    **options: Any,
) -> None:
    """Import files, folders or hf:NAME data sets into a pool."""
    from ledger.importing import import_files, preview_import
    from ledger.schema import load_schema
    from ledger.workspace import Workspace, init_workspace, locate

    if dry_run:
        place = Workspace(locate(console.path))
        preview = preview_import(place if place.schema_path.exists() else load_schema(), files, **options)
        console.show(preview, _preview_text(preview))
        return
    report = import_files(
        init_workspace(console.path),
        files,
        pool=pool,
        promote=promote,
        reason=reason,
        shipped_labels=not no_shipped_labels,
        progress=console.progress,
        **options,
    )
    _show_report(console, report)
    if not no_guard:
        warn_if_mixed(console, report.promoted, tranche=report.tranche)


@command("fetch", example="seams fetch xstest --import --promote")
@click.argument("name", required=False)
@click.option(
    "--to", "folder", type=click.Path(path_type=Path), help="Default: downloads/NAME in the workspace."
)
@click.option("--mirror", metavar="URL", help="A server that stands in for GitHub. Default: $SEAMS_MIRROR.")
@click.option("--import", "then_import", is_flag=True, help="Also import the files.")
@click.option("--promote", is_flag=True, help="Also import the files and admit their rows to the dataset.")
def fetch(
    console: Console,
    name: str | None,
    folder: Path | None,
    mirror: str | None,
    then_import: bool,
    promote: bool,
) -> None:
    """Download a public data set at a pinned commit. Without NAME, list them."""
    from ledger.importing import all_presets, fetch_dataset, fetchable, import_files
    from ledger.workspace import Workspace, init_workspace, locate

    if name is None:
        shown = {"title", "credit", "licence"}
        sets = [{"name": each, **all_presets()[each].model_dump(include=shown)} for each in fetchable()]
        console.show({"sets": sets}, table(sets, ["name", "title", "licence"], width=70))
        return
    place = Workspace(locate(console.path))
    fetched = fetch_dataset(place, name, folder=folder, mirror=mirror, progress=console.progress)
    text = f"{fetched.title} is in {fetched.folder}.\nCredit: {fetched.credit}. Licence: {fetched.licence}."
    if not (then_import or promote):
        console.show(fetched, f"{text}\nNext: seams import {shlex.quote(str(fetched.folder))}")
        return
    console.note(text)
    workspace = init_workspace(console.path)
    _show_report(
        console, import_files(workspace, fetched.files, pool=name, promote=promote, progress=console.progress)
    )


def _show_report(console: Console, report: "ImportReport") -> None:
    lines = [
        f"Pool {report.pool}: {report.added:,} added, {report.known:,} known, {report.rejected:,} rejected."
    ]
    if report.promoted:
        lines.append(f"Promoted {report.promoted:,} in tranche {report.tranche}.")
    if presets := sorted({file.preset for file in report.files if file.preset}):
        lines.append(f"Read as {', '.join(presets)}; --preset none turns that off.")
    if report.shipped_labels:
        lines.append(
            f"Added model-made labels to {report.shipped_labels:,}; --no-shipped-labels turns that off."
        )
    if report.conflicts:
        lines.append(f"Labels are at odds on {report.conflicts:,}; see `seams conflicts`.")
    console.show(report, "\n".join(lines + _counts("Flagged", report.flags)))
    for line in _remarks(report):
        console.note(line)
    if report.rejected_file:
        console.note(f"All rejected records are in {report.rejected_file}")
    if report.rejected and not report.added + report.known:
        raise SeamsError("No record could be imported.")


def _preview_text(preview: "ImportPreview") -> str:
    rows = [row | {"labels": [key.partition("/")[2] for key in row["labels"]]} for row in preview.first_rows]
    columns = [
        name
        for name in ("line", "prompt", "response", "thought", "labels", "flags", "split")
        if any(row[name] for row in rows)
    ]
    part = "" if preview.complete else " in the part that was read"
    return "\n".join(
        [
            *map(_file_text, preview.files),
            "",
            *([table(rows, columns, width=40), ""] if rows else []),
            *_counts("Labels", preview.labels),
            *_counts("Splits", preview.splits),
            *_counts("Flagged", preview.flags),
            *_remarks(preview),
            f"Rows: {preview.rows:,}, rejected: {preview.rejected:,}{part}. Nothing was imported.",
        ]
    )


def _file_text(file: "FileReport") -> str:
    facts = (file.container, file.encoding, file.format, file.preset and f"preset {file.preset}")
    mapping = "".join(f"\n  {name} <- {path}" for name, path in file.mapping.items())
    return f"{file.source}: {', '.join(filter(None, facts))}{mapping}"


def _counts(title: str, counts: dict[str, int]) -> list[str]:
    return [f"{title}: {', '.join(f'{name} {count:,}' for name, count in counts.items())}."] if counts else []


def _remarks(result: "ImportReport | ImportPreview") -> list[str]:
    rejected = [f"{item.source}, line {item.line}: {item.cause}." for item in result.first_rejected[:5]]
    return result.notes + rejected
