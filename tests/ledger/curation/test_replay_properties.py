"""Random edits and reverts, held against a plain-Python model of what they mean."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.curation import Decision, decide, revert, stream_rows
from ledger.curation.state import newest_event, state_at
from ledger.maintenance import export_events, import_events
from ledger.store.connection import reading
from ledger.workspace import Workspace, init_workspace
from tests.ledger_rows import add, sighting, standing

ROWS = [sighting(n) for n in range(3)]
IDS = [each.row.id for each in ROWS]
FAMILIES = ["creative_writing", "code_help_tutor"]
STATUS = {"promote": "promoted", "remove": "removed", "edge": "edge"}

decisions = st.builds(
    Decision,
    id=st.sampled_from(IDS),
    action=st.sampled_from([None, *STATUS]),
    set=st.sampled_from([{}, {"stance": "refusal"}, {"stance": "compliance"}]),
).filter(lambda each: each.action or each.set) | st.builds(
    lambda row, how, label: Decision(row, **{how: [label]}),
    *map(st.sampled_from, (IDS, ["add", "drop", "clear"], FAMILIES)),
)
steps = st.lists(decisions, min_size=1, max_size=3, unique_by=lambda each: each.id) | st.integers(0, 9)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    workspace = init_workspace(tmp_path_factory.mktemp("template"))
    add(workspace, *ROWS)
    return workspace.root


def modelled(tranches):
    rows = {row: {"status": "candidate", "stance": None} | dict.fromkeys(FAMILIES) for row in IDS}
    for each in (each for tranche in tranches for each in tranche):
        row = rows[each.id]
        row |= each.set
        row["status"] = STATUS.get(each.action, row["status"])
        for labels, value in ((each.add, True), (each.drop, False), (each.clear, None)):
            row |= dict.fromkeys(labels, value)
    return rows


def observed(workspace):
    rows = {}
    for row in stream_rows(workspace):
        known = dict.fromkeys(row["labels_yes"], True) | dict.fromkeys(row["labels_no"], False)
        rows[row["id"]] = {name: row[name] for name in ("status", "stance")}
        rows[row["id"]] |= {name: known.get(f"family/{name}") for name in FAMILIES}
    return rows


@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(st.lists(steps, min_size=5, max_size=8))
def test_revert_is_as_if_never_made_and_every_past_state_replays(template, tmp_path_factory, script):
    folder = tmp_path_factory.mktemp("replay")
    workspace = Workspace(shutil.copytree(template, folder / "edited"))
    edits, undoing, standing_now, past = [], {}, [], {}
    for step in script:
        if isinstance(step, list):
            undoing[len(edits)] = decide(workspace, step).tranche
            edits.append(step)
            standing_now.append(True)
        elif edits:
            # Reverting a revert brings the edit back.
            which = step % len(edits)
            undoing[which] = revert(workspace, undoing[which]).tranche
            standing_now[which] = not standing_now[which]
        assert observed(workspace) == modelled(e for e, on in zip(edits, standing_now, strict=True) if on)
        with reading(workspace.database) as db:
            past[newest_event(db)] = db.execute("FROM row_state ORDER BY row_id").fetchall()
    with reading(workspace.database) as db:
        for event, state in past.items():
            assert db.execute(f"FROM {state_at(db, event)} ORDER BY row_id").fetchall() == state
    copy = Workspace(shutil.copytree(template, folder / "merged"))
    import_events(copy, export_events(workspace, folder / "events.jsonl").path)
    assert standing(copy) == standing(workspace)
