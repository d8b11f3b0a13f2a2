"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with the stage's name, the amount done and the total. A total of 0 means not known."""


def silent(stage: str, done: float, total: float) -> None:
    """Report nothing."""
