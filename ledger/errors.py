"""The errors that a user can act on."""

import difflib
from collections.abc import Iterable


class SeamsError(Exception):
    """Bad input or an unusable state. The message is one line and names the cause."""


def unknown(kind: str, name: str, known: Iterable[str]) -> SeamsError:
    """The error for a name that is not among `known`, with the nearest one as a hint."""
    names = list(known)
    if near := difflib.get_close_matches(name, names, n=1):
        return SeamsError(f"Unknown {kind} '{name}'. Did you mean '{near[0]}'?")
    if not names:
        return SeamsError(f"Unknown {kind} '{name}'. There is none yet.")
    more = ", …" if len(names) > 20 else "."
    return SeamsError(f"Unknown {kind} '{name}'. Choose from: {', '.join(names[:20])}{more}")
