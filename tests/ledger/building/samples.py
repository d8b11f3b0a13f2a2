"""Made-up rows for the tests of builds."""

import random

from ledger.building.folder import SPLITS, read_fates, read_split
from ledger.curation import add_sightings
from ledger.rows import Row, Sighting, row_id

_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]


def prose(seed, words=12):
    """Words that no other seed gives."""
    rng = random.Random(seed)
    return " ".join("".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))) for _ in range(words))


def retyped(text, at=None):
    at = len(text) // 2 if at is None else at
    return f"{text[:at]}x{text[at + 1 :]}"


def seen(prompt, response="Fine.", *families, stance="refusal", split=None, **texts):
    labels = {f"family/{name}": True for name in families} | ({f"stance/{stance}": True} if stance else {})
    if "thought" in texts:
        texts["thought_state"] = "present"
    row = Row(row_id(texts.get("context"), prompt, response, texts.get("thought")), prompt, response, **texts)
    return Sighting(row, labels, split=split)


def distinct(count, *families, start=0, **options):
    return [seen(prose(n), prose(-n - 1, 20), *families, **options) for n in range(start, start + count)]


def add(workspace, sightings, *, promote=True, pool="main"):
    add_sightings(workspace, sightings, pool=pool, promote=promote)
    return [each.row.id for each in sightings]


def fates(build):
    return {fate.row_id: fate for fate in read_fates(build.folder).itertuples()}


def splits(build):
    return {id: split for split in SPLITS for id in read_split(build.folder, split, columns=["id"]).id}
