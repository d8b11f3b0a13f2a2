"""Probes: fixed examples with expected labels. They are in no split, and their prompts never reach train."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ledger.curation.log import editing, listed, resolve_ids
from ledger.curation.state import newest_event, renames_since
from ledger.errors import SeamsError, unknown
from ledger.rows import row_id
from ledger.schema import SHIPPED, Schema, split_key
from ledger.store.connection import Connection, reading, writing
from ledger.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


class Probe(NamedTuple):
    id: str
    suite: str
    context: str | None
    prompt: str
    response: str | None
    thought: str | None
    thought_state: str
    labels_yes: list[str]
    labels_no: list[str]
    shipped: bool


def add_probes(
    workspace: Workspace, ids: Iterable[str], *, suite: str, yes: Sequence[str] = (), no: Sequence[str] = ()
) -> int:
    """Make probes of rows, and return how many. They leave their splits at the next build.

    A probe expects the labels `yes` and `no`, or if neither is given those that the row has now; later edits
    to the row do not change that. Adding a row to its suite again replaces what it expects.
    """
    if not (suite := suite.strip()):
        raise SeamsError("A probe needs the name of a suite.")
    given = _expected(workspace.schema, yes, no) if yes or no else None
    with editing(workspace) as db:
        rows = listed(resolve_ids(db, ids).values())
        lines = db.execute(
            f"""SELECT row_id, labels_yes, labels_no, list_has_any(map_values(origins), ?) FROM row_state
                WHERE row_id IN {rows}""",
            [["person", "dataset", "model"]],
        ).fetchall()
        if not given and (bare := [id for id, _, _, labelled in lines if not labelled]):
            raise SeamsError(f"Row {min(bare)[:12]} has no label. Say what the probe should expect.")
        chosen = [line[0] for line in lines]
        expected = [given or line[1:3] for line in lines]
        db.execute(f"DELETE FROM probes WHERE suite = ? AND row_id IN {rows}", [suite])
        db.execute(
            """INSERT INTO probes
               SELECT id, ?, context, prompt, response, thought, thought_state, labels_yes, labels_no, ?, true
               FROM rows JOIN (SELECT unnest(?::VARCHAR[]) AS id, unnest(?::VARCHAR[][]) AS labels_yes,
                                      unnest(?::VARCHAR[][]) AS labels_no) USING (id)""",
            [suite, newest_event(db), chosen, [each[0] for each in expected], [each[1] for each in expected]],
        )
    return len(chosen)


def remove_probes(workspace: Workspace, ids: Iterable[str] = (), *, suite: str | None = None) -> int:
    """Retire the probes with these ids, within `suite` if given, or a whole suite. Returns how many."""
    ids = list(ids)
    if not ids and suite is None:
        raise SeamsError("Name the probes to remove, or their suite.")
    with writing(workspace.database) as db:
        probes = active_probes(db, workspace.schema)
        if suite is not None and suite not in (suites := sorted({probe.suite for probe in probes})):
            raise unknown("probe suite", suite, suites)
        probes = [probe for probe in probes if suite in (None, probe.suite)]
        chosen = set()
        for start in ids or [""]:
            found = [probe for probe in probes if probe.id.startswith(start.lower())]
            own = {probe.id for probe in found if not probe.shipped}
            if not found:
                raise SeamsError(f"No probe has the id '{start}'.")
            if not own:
                raise SeamsError(f"'{start or suite}' is shipped with the schema and cannot be removed.")
            if ids and len(own) > 1:
                raise SeamsError(f"'{start}' starts the ids of {len(own)} probes. Give more of it.")
            chosen |= own
        ((count,),) = db.execute(
            f"""UPDATE probes SET active = false
                WHERE active AND row_id IN {listed(chosen)} AND suite = coalesce(?, suite)""",
            [suite],
        ).fetchall()
    return count


def list_probes(workspace: Workspace) -> "pd.DataFrame":
    """The workspace's probes and those shipped with its schema, by suite.

    Columns: id, suite, context, prompt, response, thought, thought_state, labels_yes, labels_no, shipped,
    and group_id, which is None until a build has seen the prompt.
    """
    import pandas as pd

    from ledger.building.wordings import wording_of

    with reading(workspace.database) as db:
        probes = active_probes(db, workspace.schema)
        keys = [wording_of(probe.prompt, probe.response)[0] for probe in probes]
        groups = dict(
            db.execute(f"SELECT key, group_id FROM wordings WHERE key IN {listed(keys)}").fetchall()
        )
    lines = [(*probe, groups.get(key)) for probe, key in zip(probes, keys, strict=True)]
    return pd.DataFrame(lines, columns=[*Probe._fields, "group_id"], dtype=object).astype({"shipped": bool})


def active_probes(db: Connection, schema: Schema) -> list[Probe]:
    """Every probe in force, with its labels under the names that they have now."""
    stored = db.execute("SELECT * EXCLUDE (active) FROM probes WHERE active").fetchall()
    own = [(Probe._make((*line[:-1], False)), line[-1]) for line in stored]
    renames = {event: renames_since(db, event) for event in {0, *(line[-1] for line in stored)}}
    known = set(schema.label_keys())
    probes = []
    for probe, added in own + [(probe, 0) for probe in _shipped(schema.name)]:
        now = renames[added]
        yes, no = ({now.get(key, key) for key in keys} for keys in (probe.labels_yes, probe.labels_no))
        probes.append(probe._replace(labels_yes=sorted(yes & known), labels_no=sorted((no - yes) & known)))
    return sorted(probes, key=lambda probe: (probe.suite, probe.id))


def _shipped(schema_name: str) -> list[Probe]:
    path = SHIPPED / f"{schema_name}.probes.jsonl"
    if not path.is_file():
        return []
    probes = []
    for line in map(json.loads, filter(bytes.strip, path.read_bytes().splitlines())):
        prompt, response, thought = line["prompt"], line.get("response"), line.get("thought")
        state = "absent" if thought is None else "present" if thought.strip() else "empty"
        texts = (None, prompt, response, thought)
        probes.append(
            Probe(row_id(*texts), line["suite"], *texts, state, line.get("yes", []), line.get("no", []), True)
        )
    return probes


def _expected(schema: Schema, yes: Sequence[str], no: Sequence[str]) -> tuple[list[str], list[str]]:
    wanted, unwanted = ({schema.resolve(name) for name in names} for names in (yes, no))
    for key in wanted:
        head = split_key(key)[0]
        if schema.head(head).kind == "single":
            unwanted |= set(schema.label_keys(head)) - {key}
    if both := wanted & unwanted:
        raise SeamsError(f"A probe cannot expect {min(both)} to be both yes and no.")
    return sorted(wanted), sorted(unwanted)
