"""Whether a workspace is whole: its texts, its events, what is derived from them, and its builds."""

from collections.abc import Iterator
from dataclasses import dataclass

from ledger.curation.labels import Labeling
from ledger.curation.log import editing
from ledger.curation.state import newest_event, refresh, state_at
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.rows import row_id
from ledger.store.connection import Connection, reading, records, scalar
from ledger.workspace import Workspace

# Each query gives what offends.
_INVARIANTS = {
    "row ids that are stored twice": "SELECT id FROM rows GROUP BY id HAVING count(*) > 1",
    "rows that no event imported": """
        SELECT id FROM rows EXCEPT SELECT row_id FROM event_log WHERE kind = 'import'""",
    "rows that events or pools name, but that are missing": """
        SELECT row_id FROM (SELECT row_id FROM event_log UNION SELECT link FROM event_log
                            UNION SELECT row_id FROM sightings)
        WHERE row_id IS NOT NULL EXCEPT SELECT id FROM rows""",
    "tranches with events missing or added": """
        SELECT id FROM (SELECT *, lag(last_event, 1, 0) OVER (ORDER BY id) AS before FROM tranches)
        FULL JOIN (SELECT tranche AS id, min(id) AS low, max(id) AS high, count(*) AS events,
                          count(DISTINCT id) AS ids FROM event_log GROUP BY tranche) USING (id)
        WHERE (low = first_event AND low = before + 1 AND high = last_event AND events = ids
               AND events = high - low + 1) IS NOT true""",
    "events whose labels are missing": """
        SELECT id FROM event_log WHERE labeling IS NOT NULL AND labeling NOT IN (SELECT id FROM labelings)""",
    "reverts of an event that is not the row's": """
        SELECT e.id FROM event_log e ANTI JOIN event_log t ON t.id = e.target AND t.row_id = e.row_id
        WHERE e.target IS NOT NULL""",
}


@dataclass(frozen=True)
class Checkup:
    """What `check_workspace` found."""

    ok: bool
    problems: tuple[str, ...]
    rows: int
    events: int
    conflicts: int  # Rows whose labels are at odds. They are work to do, and no damage.


def check_workspace(
    workspace: Workspace, *, repair: bool = False, every_build: bool = False, progress: Progress = silent
) -> Checkup:
    """Verify every row's hash, the order of events, the current state against a full replay, and builds.

    The newest builds are made again and compared, or with `every_build` all of them.
    `repair` first derives the current state again from the events. It changes no event.
    """
    from ledger.building import verify_builds

    problems: list[str] = []
    rows = events = conflicts = 0
    try:
        if repair:
            _derive_again(workspace)
        with reading(workspace.database) as db:
            rows, events = scalar(db, "SELECT count(*) FROM rows"), newest_event(db)
            conflicts = scalar(
                db,
                """SELECT count(*) FROM row_state
                   WHERE len(conflicts) > 0 AND status NOT IN ('removed', 'superseded')""",
            )
            problems += _damage(db, progress)
            if not problems:  # A replay needs whole events.
                progress("Replaying the events", 0, 0)
                problems += _drift(db)
        progress("Verifying the builds", 0, 0)
        problems += verify_builds(workspace, every=every_build)
    except SeamsError as error:
        problems.append(str(error))
    return Checkup(not problems, tuple(problems), rows, events, conflicts)


def _derive_again(workspace: Workspace) -> None:
    with editing(workspace) as db:
        if not any(_damage(db)):
            db.execute("DELETE FROM row_status; DELETE FROM label_states")
            refresh(db)


def _report(what: str, offenders: list[object]) -> Iterator[str]:
    if offenders:
        examples = ", ".join(sorted(str(each)[:12] for each in offenders)[:3])
        yield f"Found {what}: {len(offenders):,}, such as {examples}."


def _damage(db: Connection, progress: Progress = silent) -> Iterator[str]:
    for what, query in _INVARIANTS.items():
        yield from _report(what, [offender for (offender,) in db.execute(query).fetchall()])
    labelings = records(db, "FROM labelings")
    altered = [line["id"] for line in labelings if Labeling.from_record(line).record()["id"] != line["id"]]
    yield from _report("stored labels that were altered", altered)
    done, total = 0, scalar(db, "SELECT count(*) FROM rows")
    texts = db.execute("SELECT id, context, prompt, coalesce(raw_response, response), raw_thought FROM rows")
    altered = []
    while lines := texts.fetchmany(2000):
        altered += [line[0] for line in lines if row_id(*line[1:]) != line[0]]
        progress("Hashing the rows", done := done + len(lines), total)
    yield from _report("rows whose text does not match their id", altered)


def _drift(db: Connection) -> Iterator[str]:
    name = state_at(db, newest_event(db))
    differing = db.execute(
        f"""(FROM row_status EXCEPT ALL FROM {name}_rows)
            UNION ALL (FROM {name}_rows EXCEPT ALL FROM row_status)
            UNION ALL FROM row_status
            WHERE label_state IN (SELECT id FROM (FROM {name}_labels EXCEPT FROM label_states))"""
    ).fetchall()
    for problem in _report("rows whose state differs from their events", list({x[0] for x in differing})):
        yield f"{problem} `seams check --repair` mends that."
