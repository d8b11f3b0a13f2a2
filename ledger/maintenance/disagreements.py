"""What two people decided differently while neither had seen the other's events."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ledger.curation.labels import Labeling
from ledger.curation.log import Event
from ledger.curation.state import recorded_schema, renames_since, switched_off
from ledger.schema import split_key
from ledger.store.connection import Connection, json_list, records

_Stand = dict[str, tuple[str, Event]]
"""By the thing decided: the decision in words, and an event that makes it again."""


@dataclass(frozen=True)
class MergeConflict:
    id: str
    about: str  # "status", "anchor", a head, a label's key, or a reverted event.
    ours: str
    theirs: str


def disagreements(
    db: Connection, ours: Sequence[int], *, first_theirs: int, prefer: str | None
) -> tuple[tuple[MergeConflict, ...], list[Event]]:
    """The conflicts between our tranches and theirs, and the events that settle them for `prefer`.

    Imports are left out: they overwrite nothing, and their own conflicts show in `list_conflicts`.
    """
    events = records(
        db,
        f"""WITH unshared AS (
                SELECT *, tranche >= {first_theirs} AS theirs FROM events
                WHERE (theirs OR tranche IN {json_list("INTEGER")}) AND id NOT IN {switched_off()}
                  AND tranche NOT IN (SELECT id FROM tranches WHERE kind = 'import')
            )
            FROM unshared WHERE row_id IN (
                SELECT row_id FROM unshared GROUP BY row_id HAVING count(DISTINCT theirs) = 2)
            ORDER BY id""",
        json.dumps(list(ours)),
    )
    renames = renames_since(db)
    singles = {name for name, head in recorded_schema(db).heads.items() if head.kind == "single"}
    stands: dict[str, tuple[_Stand, _Stand]] = defaultdict(lambda: ({}, {}))
    for event in events:
        stands[event["row_id"]][event["theirs"]].update(_decided(event, renames, singles))
    conflicts, settling = [], []
    for row, (here, there) in stands.items():
        for about in sorted(here.keys() & there.keys()):
            if here[about][0] != there[about][0]:
                conflicts.append(MergeConflict(row, about, here[about][0], there[about][0]))
                settling.append((here if prefer == "ours" else there)[about][1])
        # A correction inherited the labels of its own side, so the other side's edit does not reach it.
        words = [side.get("status", ("relabel",))[0] for side in (here, there)]
        if "relabel" in words and any(word.startswith("supersede") for word in words) and here and there:
            conflicts.append(MergeConflict(row, "status", *words))
    return tuple(conflicts), settling


def _decided(event: dict[str, Any], renames: dict[str, str], singles: set[str]) -> _Stand:
    row, kind, link = event["row_id"], event["kind"], event["link"]
    stand: _Stand = {}
    if kind in ("promote", "remove", "edge", "supersede"):
        stand["status"] = (f"{kind} by {link[:12]}" if link else kind, Event(row, kind, link=link))
    if event["anchor"] is not None:
        stand["anchor"] = (_WORDS[event["anchor"]], Event(row, kind, anchor=event["anchor"]))
    if event["target"] is not None:
        stand[f"event {event['target']}"] = (kind, Event(row, kind, target=event["target"]))
    if kind in ("relabel", "inherit") and event["origin"]:
        values = Labeling.from_record(event).renamed(renames).values
        for key, value in values.items():
            head = split_key(key)[0]
            part = {
                k: v for k, v in values.items() if k == key or (head in singles and split_key(k)[0] == head)
            }
            again = Event(row, "relabel", Labeling(part, event["origin"]))
            if head in singles:
                stand[head] = (next((split_key(k)[1] for k in part if part[k]), "unknown"), again)
            else:
                stand[key] = (_WORDS[value], again)
    return stand


_WORDS = {True: "yes", False: "no", None: "unknown"}
