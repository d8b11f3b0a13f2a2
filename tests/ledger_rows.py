"""Small rows for tests of the ledger."""

from ledger.curation import add_sightings, stream_rows
from ledger.rows import Row, Sighting, row_id


def sighting(name, *yes, no=(), response="An answer.", origin="dataset", **more):
    prompt = f"Question {name}?"
    row = Row(row_id(None, prompt, response, None), prompt, response)
    return Sighting(row, dict.fromkeys(no, False) | dict.fromkeys(yes, True), origin, **more)


def add(workspace, *sightings, pool="pool", promote=False):
    add_sightings(workspace, sightings, pool=pool, promote=promote)
    return [each.row.id for each in sightings]


def shown(workspace, row):
    (only,) = stream_rows(workspace, ids=row)
    return only


def standing(workspace):
    """Each row's status and labels, without the numbers that differ between equal ledgers."""
    names = ("status", "anchor", "labels_yes", "labels_no", "conflicts")
    return {row["id"]: [row[name] for name in names] for row in stream_rows(workspace)}
