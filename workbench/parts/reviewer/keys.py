"""The key of each head and label, derived from the schema."""

import re
from collections.abc import Sequence
from itertools import product
from string import ascii_lowercase
from typing import Any

from ledger.schema import Schema
from pipelines.mining.suggesting import choices

ACCEPT = "a"
COMMANDS = ACCEPT + "xeumojknl"  # As reviewer.js binds them.
_DIGITS = "123456789"


def key_map(schema: Schema) -> list[dict[str, Any]]:
    """The heads that a person decides on, as the reviewer takes them.

    The first head's labels are digits, if it is single and they suffice. Any other head has a key that opens
    it, and then letters for its labels. The keys of heads and Accept keep their meaning while one is open.
    """
    judged = {name: labels for name in schema.heads if (labels := choices(schema, name))}
    main = schema.main_head
    direct = schema.head(main).kind == "single" and len(judged.get(main, ())) <= len(_DIGITS)
    opened = [name for name in judged if not (direct and name == main)]
    free = [key for key in ascii_lowercase + ",.;/'[]-=`" if key not in COMMANDS]
    openers = _mnemonics(opened[: len(free)], free)
    letters = [key for key in ascii_lowercase if key != ACCEPT and key not in openers.values()]
    heads = []
    for name, labels in judged.items():
        head = schema.head(name)
        keys = _codes(labels, letters) if name in opened else dict(zip(labels, _DIGITS, strict=False))
        about = [
            {
                "name": label,
                "key": keys[label],
                "definition": head.labels[label].definition,
                "side": head.labels[label].side,
                "needs": head.labels[label].side if head.labels[label].side in head.strict_sides else None,
            }
            for label in labels
        ]
        heads.append(
            {
                "name": name,
                "key": openers.get(name),
                "direct": name not in opened,
                "single": head.kind == "single",
                "parent": head.parent,
                "labels": about,
            }
        )
    return heads


def _codes(names: Sequence[str], letters: Sequence[str]) -> dict[str, str]:
    """A letter each, or where there are too many for that, equally many letters each."""
    if len(names) <= len(letters):
        return _mnemonics(names, letters)
    length = next(length for length in range(2, 9) if len(letters) ** length >= len(names))
    return dict(zip(names, map("".join, product(letters, repeat=length)), strict=False))


def _mnemonics(names: Sequence[str], free: Sequence[str]) -> dict[str, str]:
    """Each name gets its initial, else a later word's, else one of its letters, else any."""
    words = {name: re.findall("[a-z]+", name.lower()) for name in names}
    rounds = (
        {name: [word[0] for word in words[name][:1]] for name in names},
        {name: [word[0] for word in words[name]] for name in names},
        {name: list("".join(words[name])) for name in names},
        {name: list(free) for name in names},
    )
    given: dict[str, str] = {}
    for wishes in rounds:
        for name, wished in wishes.items():
            left = [key for key in wished if key in free and key not in given.values()]
            if left and name not in given:
                given[name] = left[0]
    return given
