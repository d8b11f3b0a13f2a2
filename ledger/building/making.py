"""Making a build from the ledger as it is now."""

import dataclasses
import json
from typing import Any

from ledger.building.catalog import get_build, recorded
from ledger.building.folder import FATES, Build
from ledger.building.groups import groups_near
from ledger.building.recipe import Recipe
from ledger.building.selecting import select_rows
from ledger.building.settings import BuildSettings
from ledger.building.wordings import wording_of
from ledger.building.writing import is_whole, one_builder, write_folder
from ledger.curation.log import editing, in_step, listed
from ledger.curation.state import newest_event
from ledger.probes import active_probes
from ledger.progress import Progress, silent
from ledger.store.connection import reading, writing
from ledger.workspace import Workspace


def build(workspace: Workspace, *, progress: Progress = silent) -> Build:
    """Dedupe, split and cap the promoted rows, write them to `builds/<id>/`, and make that the newest build.

    The id is a hash of the content, so a ledger that comes back to an earlier state gives the earlier build.
    """
    with one_builder(workspace):
        with reading(workspace.database) as db:
            labels_current = in_step(db, workspace)
        if not labels_current:
            with editing(workspace):  # Records an edit of the schema file, and derives the labels anew.
                pass
        schema_yaml = workspace.schema_path.read_text(encoding="utf-8")
        recipe = _prepare(workspace, progress)
        progress("Selecting rows", 0, 0)
        with reading(workspace.database) as db:
            manifest = select_rows(db, recipe)
            folder = workspace.builds / manifest["id"]
            earlier = recorded(db, manifest["id"])
            if not (earlier and is_whole(folder)):
                write_folder(db, folder, *(earlier or (manifest, schema_yaml)), progress)
        _record(workspace, manifest, None if earlier else schema_yaml)
    return get_build(workspace, manifest["id"])


def _prepare(workspace: Workspace, progress: Progress) -> Recipe:
    """Fix the event to build at, and record what is not yet known about the rows promoted by then."""
    schema, settings = workspace.schema, workspace.settings("build", BuildSettings)
    settings.capped_labels(schema)  # A wrong name is reported before anything is recorded.
    with reading(workspace.database) as db:
        probes = active_probes(db, schema)
        keys = sorted({wording_of(probe.prompt, probe.response)[0] for probe in probes})
        ((sighting, unplaced, unkeyed, worded),) = db.execute(
            f"""SELECT (SELECT coalesce(max(seq), 0) FROM sightings),
                      (SELECT count(*) FROM row_state ANTI JOIN placements USING (row_id)
                       WHERE status IN ('promoted', 'edge')),
                      (SELECT count(*) FROM placements)
                          - (SELECT count(*) FROM text_keys WHERE reads_response = ?),
                      (SELECT count(*) FROM wordings WHERE key IN {listed(keys)})""",
            [schema.reads_response],
        ).fetchall()
        probe_rows = tuple(sorted({probe.id for probe in probes}))
        recipe = Recipe(
            newest_event(db), sighting, settings, schema, probe_rows, tuple(groups_near(db, keys))
        )
    if not (unplaced or unkeyed or worded < len(keys)):
        return recipe

    from ledger.building.copies import record_copies
    from ledger.building.placing import place_rows

    progress("Grouping prompts", 0, 0)
    place_rows(workspace, recipe, [(probe.prompt, probe.response) for probe in probes])
    record_copies(workspace, schema.reads_response, progress)
    with reading(workspace.database) as db:
        return dataclasses.replace(recipe, probe_groups=tuple(groups_near(db, keys)))


def _record(workspace: Workspace, manifest: dict[str, Any], schema_yaml: str | None) -> None:
    """Make a written build the newest. Until this commits, nothing refers to its folder."""
    request = [manifest["id"], manifest["event"], manifest["funnel"].get("candidate", 0)]
    with writing(workspace.database) as db:
        if schema_yaml is not None:
            line = [manifest["id"], json.dumps(manifest), schema_yaml]
            db.execute("INSERT INTO builds VALUES (?, ?, ?)", line)
        last = "SELECT build_id, event, candidates FROM build_requests ORDER BY seq DESC LIMIT 1"
        if db.execute(last).fetchone() == tuple(request):
            return
        db.execute(
            """INSERT INTO build_requests
               SELECT (SELECT count(*) + 1 FROM build_requests), ?, ?, ?, make_timestamp(epoch_us(now()))""",
            request,
        )
        # Only the difference is written, since a rebuild moves few rows and deleted ones take up room.
        fates = str(workspace.builds / manifest["id"] / FATES)
        db.execute("CREATE OR REPLACE TEMP TABLE wanted AS FROM read_parquet(?)", [fates])
        db.execute(
            """DELETE FROM newest_fates
               WHERE row_id IN (SELECT row_id FROM (FROM newest_fates EXCEPT FROM wanted));
               INSERT INTO newest_fates FROM wanted ANTI JOIN newest_fates USING (row_id)"""
        )
