"""The state of rows, derived from the events: now, or as of any earlier event.

SQL reduces each row to a short story of its label events. Even a million rows have few distinct
stories, and only those are replayed in Python.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ledger.curation.labels import Labeling, Replay
from ledger.schema import Schema
from ledger.store.connection import Connection, json_list, json_table, records, scalar

STATUSES = ("candidate", "promoted", "removed", "edge", "superseded")

_LABEL_STATES = json_table(
    id="BIGINT",
    labels_yes="VARCHAR[]",
    labels_no="VARCHAR[]",
    origins="MAP(VARCHAR, VARCHAR)",
    conflicts="VARCHAR[]",
)


@dataclass(frozen=True)
class Epoch:
    """A label schema, in force from an event on."""

    event: int
    schema: Schema
    renames: dict[str, str]


def newest_event(db: Connection) -> int:
    """The id of the last event, or 0."""
    return int(scalar(db, "SELECT coalesce(max(last_event), 0) FROM tranches"))


def epochs(db: Connection, event: int | None = None) -> list[Epoch]:
    lines = db.execute("SELECT event, schema, renames FROM schemas ORDER BY event").fetchall()
    return [
        Epoch(since, _parsed(schema), json.loads(renames))
        for since, schema, renames in lines
        if event is None or since <= event
    ]


@lru_cache(maxsize=32)
def _parsed(schema: str) -> Schema:
    return Schema.model_validate_json(schema)


def recorded_schema(db: Connection) -> Schema:
    """The label schema that the ledger last recorded."""
    return epochs(db)[-1].schema


def renames_since(db: Connection, event: int = 0) -> dict[str, str]:
    """{key: its current key} for the labels that were renamed or merged after an event."""
    current: dict[str, str] = {}
    for epoch in epochs(db):
        if epoch.event > event:
            current = epoch.renames | {old: epoch.renames.get(new, new) for old, new in current.items()}
    return {old: new for old, new in current.items() if old != new}


def switched_off(event: int | None = None) -> str:
    """A subquery for the ids of the events that stand reverted."""
    until = "" if event is None else f"AND id <= {int(event)}"
    return f"""(SELECT target FROM event_log WHERE target IS NOT NULL {until}
                GROUP BY target HAVING arg_max(kind, id) = 'revert')"""


def state_at(db: Connection, event: int) -> str:
    """The name of a temporary view like `row_state` as of an event. It works on a read-only connection."""
    name = "state_at"
    states = _derive(db, event, None, f"{name}_rows")
    db.execute(f"CREATE OR REPLACE TEMP TABLE {name}_labels AS FROM {_LABEL_STATES}", [states])
    db.execute(
        f"""CREATE OR REPLACE TEMP VIEW {name} AS
            SELECT row_id, status, anchor, tranche, version, labels_yes, labels_no, origins, conflicts,
                   supersedes, label_state
            FROM {name}_rows JOIN {name}_labels ON id = label_state"""
    )
    return name


def refresh(db: Connection, only: str | None = None) -> None:
    """Bring `row_state` up to date for the row ids of the subquery `only`, or for all."""
    states = _derive(db, None, only, "refreshed")
    db.execute(f"INSERT INTO label_states FROM {_LABEL_STATES} ANTI JOIN label_states USING (id)", [states])
    db.execute(
        """MERGE INTO row_status USING refreshed AS new USING (row_id)
           WHEN MATCHED THEN UPDATE SET status = new.status, anchor = new.anchor, tranche = new.tranche,
               version = new.version, supersedes = new.supersedes, label_state = new.label_state
           WHEN NOT MATCHED THEN INSERT BY NAME;
           DROP TABLE refreshed"""
    )


def replays(db: Connection, only: str) -> dict[str, Replay]:
    """For each row of the subquery `only`, its labels as given, before rules and implications."""
    history = epochs(db)
    stories = dict(db.execute(f"SELECT row_id, story FROM ({_stories(history, None, only)})").fetchall())
    played = _replay(db, history, stories.values())
    return {row: played[story] for row, story in stories.items()}


def _derive(db: Connection, event: int | None, only: str | None, table: str) -> str:
    """Fill a temporary table like `row_status`, and return the label states that it names, as JSON."""
    history = epochs(db, event)
    db.execute(f"CREATE OR REPLACE TEMP TABLE stories AS {_stories(history, event, only)}")
    distinct = db.execute("SELECT DISTINCT story, rules FROM stories").fetchall()
    played = _replay(db, history, (story for story, _ in distinct))
    states, outcomes = {}, []
    for story, rules in distinct:
        state = played[story].record(rules)
        states[state["id"]] = state
        outcomes.append({"story": story, "rules": rules, "label_state": state["id"]})
    db.execute(
        f"""CREATE OR REPLACE TEMP TABLE {table} AS
            SELECT row_id, status, anchor, tranche, version, supersedes, label_state
            FROM stories JOIN {json_table(story="VARCHAR", rules="VARCHAR", label_state="BIGINT")}
            USING (story, rules)""",
        [json.dumps(outcomes)],
    )
    db.execute("DROP TABLE stories")
    return json.dumps(list(states.values()))


def _stories(history: list[Epoch], event: int | None, only: str | None) -> str:
    """A query for each row's status and its story: `epoch kind labeling` for each label event in force."""
    epoch = " + ".join(["0", *(f"(id > {each.event})::INTEGER" for each in history[1:])])
    return f"""
        WITH seen AS (
            SELECT id, tranche, row_id, kind, labeling, anchor, link, id NOT IN {switched_off(event)} AS live
            FROM event_log
            WHERE row_id {f"IN {only}" if only else "IS NOT NULL"}
                  {"" if event is None else f"AND id <= {int(event)}"}
        ), summed AS (
            SELECT row_id, max(id) AS version,
                   max(id) FILTER (live AND kind IN ('remove', 'edge', 'supersede')) AS left_at,
                   -- An import promotes candidates only, so it yields to any decision, even in a merge.
                   arg_max(kind, if(tranche IN (SELECT id FROM tranches WHERE kind = 'import'), 0, id))
                       FILTER (live AND kind IN ('promote', 'remove', 'edge', 'supersede')) AS verdict,
                   arg_max(link, id) FILTER (live AND kind = 'inherit') AS supersedes,
                   list(printf('%015d%d %s %d', id, {epoch}, kind, labeling))
                       FILTER (live AND labeling IS NOT NULL) AS steps
            FROM seen GROUP BY row_id
        ), promoted AS (
            -- Promoting a promoted row again does not take the credit from the tranche that admitted it.
            SELECT row_id,
                   coalesce(min(tranche) FILTER (id > coalesce(left_at, 0)), max(tranche)) AS tranche,
                   arg_max(anchor, id) FILTER (id > coalesce(left_at, 0) AND anchor IS NOT NULL) AS anchor
            FROM seen JOIN summed USING (row_id) WHERE live AND kind = 'promote' GROUP BY row_id
        )
        SELECT s.row_id,
               CASE verdict WHEN 'promote' THEN 'promoted' WHEN 'remove' THEN 'removed'
                   WHEN 'edge' THEN 'edge' WHEN 'supersede' THEN 'superseded' ELSE 'candidate' END AS status,
               coalesce(p.anchor, false) AS anchor, p.tranche, version, supersedes, r.rules,
               coalesce(array_to_string(list_transform(list_sort(steps), lambda s: s[16:]), ','), '')
                   AS story
        FROM summed s JOIN rows r ON r.id = s.row_id LEFT JOIN promoted p USING (row_id)
        {f"WHERE r.id IN {only}" if only else ""}"""


def load_labelings(db: Connection, ids: Iterable[int]) -> dict[int, Labeling]:
    found = records(db, f"FROM labelings WHERE id IN {json_list('BIGINT')}", json.dumps(list(ids)))
    return {line["id"]: Labeling.from_record(line) for line in found}


def _replay(db: Connection, history: list[Epoch], stories: Iterable[str]) -> dict[str, Replay]:
    steps: dict[str, Any] = {story: [step.split() for step in story.split(",") if step] for story in stories}
    labelings = load_labelings(db, {int(step[2]) for story in steps.values() for step in story})
    played = {}
    for story, events in steps.items():
        replay = played[story] = Replay(history[0].schema)
        for number, epoch in enumerate(history):
            replay.change_schema(epoch.schema, epoch.renames)
            for during, kind, labeling in events:
                if int(during) == number:
                    replay.play(kind, labelings[int(labeling)])
    return played
