"""The API, the commands and the routes may grow, and may not break."""

import json

import click
import pytest

from tests import surface


def test_nothing_that_was_released_is_broken():
    stored = json.loads(surface.STORED.read_bytes())
    assert {"api audit(checkpoint)", "api audit().seams", "seams audit --json", "http /predict"} <= set(
        stored
    )
    assert surface.breaks(stored, surface.current()) == []


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, None),
        (lambda a=0, b=1, c=2: 0, None),
        (lambda a, b=1: 0, "f(c) is gone"),
        (lambda a, b=1, *, c=3: 0, "its default was 2, and is 3"),
        (lambda a, b=1, *, c: 0, "its default was 2, and is required"),
        (lambda a, b=1, *, c=2, d: 0, "f(d) is new, and has no default"),
        (lambda a, d=0, b=1, *, c=2: 0, "its place was 1, and is 2"),
        (lambda a, *, b=1, c=2: 0, "its place was 1, and is None"),
    ],
)
def test_which_changes_of_a_signature_are_breaks(later, cause):
    found = surface.breaks(surface.of_call("f", lambda a, b=1, *, c=2: 0), surface.of_call("f", later))
    assert [cause in line for line in found] == ([True] if cause else [])


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ([click.Option(["--by", "-b"], type=click.Choice("xyz")), click.Option(["--new"])], None),
        ([click.Option(["--by"], type=click.Choice("x"))], "its choices"),
        ([click.Option(["--by"], is_flag=True)], "its values"),
        ([click.Option(["--with"])], "is gone"),
        ([click.Option(["--by"]), click.Argument(["file"])], "has no default"),
    ],
)
def test_which_changes_of_a_command_are_breaks(later, cause):
    before = surface.of_command(
        "c", click.Command("c", params=[click.Option(["--by"], type=click.Choice("xy"))])
    )
    found = surface.breaks(before, surface.of_command("c", click.Command("c", params=later)))
    assert [cause in line for line in found] == ([True] if cause else [])
