"""What every command shares: `--json`, the workspace, progress bars and one-line errors."""

import dataclasses
import functools
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ledger.errors import SeamsError

if TYPE_CHECKING:
    from ledger.workspace import Workspace


class Console:
    """A command's surroundings. Results go to stdout, everything else to stderr."""

    def __init__(self, path: Path | None, as_json: bool) -> None:
        self.path = path
        self.as_json = as_json
        self._bar: Any = None

    @functools.cached_property
    def workspace(self) -> "Workspace":
        from ledger.workspace import open_workspace

        return open_workspace(self.path)

    @property
    def workspace_if_any(self) -> "Workspace | None":
        """For a command that can work on files alone."""
        from ledger.workspace import Workspace, locate

        return self.workspace if Workspace(locate(self.path)).database.exists() else None

    def show(self, result: Any, text: str) -> None:
        """Print `result` as one line of JSON under `--json`, and `text` otherwise."""
        self.close()
        self.stream(result, text)

    def stream(self, result: Any, text: str) -> None:
        """`show` for one line of many. The progress bar stays, unless the lines go to the terminal too."""
        if sys.stdout.isatty():
            self.close()
        click.echo(to_json(result) if self.as_json else printable(text))

    def note(self, text: str) -> None:
        self.close()
        click.echo(printable(text), err=True)

    def progress(self, stage: str, done: float, total: float) -> None:
        from tqdm import tqdm

        if self._bar is None or self._bar.desc != stage:
            self.close()
            live = sys.stderr.isatty()
            self._bar = tqdm(desc=stage, leave=False, delay=1, mininterval=0.2 if live else 15)
        self._bar.total = total or None
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def epilog(*examples: str) -> str:
    return "\n  ".join(["\b\nExample:", *examples])


def command(
    name: str, *, example: str, group: click.Group | None = None
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of a function whose first argument is the `Console`. Put it above the options."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run(as_json: bool, **arguments: Any) -> None:
            console = Console(click.get_current_context().obj, as_json)
            try:
                function(console, **arguments)
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            except (SeamsError, OSError) as error:
                console.note(f"Error: {error}")
                sys.exit(2)
            finally:
                console.close()

        made = click.command(name, epilog=epilog(example))(run)
        made.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print only JSON."))
        if group is not None:
            group.add_command(made)
        return made

    return decorate


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain, allow_nan=False)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "to_json") and hasattr(value, "columns"):
        return json.loads(value.to_json(orient="records", date_format="iso"))
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    return sorted(value) if isinstance(value, set | frozenset) else str(value)


_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a row cannot drive the terminal."""
    return text.translate(_CONTROLS)


def table(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], width: int = 60) -> str:
    """Aligned text with a header line. Long cells are cut to `width`."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return "-" if value != value else f"{value:.3f}"
        if isinstance(value, list | tuple):
            value = ", ".join(map(str, value))
        text = "-" if value is None else " ".join(str(value).split())
        return text if len(text) <= width else text[: width - 1] + "…"

    lines = [list(columns), *([cell(row.get(name)) for name in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def given_ids(words: Sequence[str]) -> list[str]:
    """Row ids from the command line, where `-` stands for those on stdin."""
    return [row for word in words for row in (sys.stdin.read().split() if word == "-" else [word])]
