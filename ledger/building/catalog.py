"""The builds that a workspace has made, and making a lost one again."""

import json
from typing import TYPE_CHECKING, Any

import yaml

from ledger.building.folder import SPLITS, Build
from ledger.building.recipe import Recipe
from ledger.building.selecting import select_rows
from ledger.building.settings import BuildSettings
from ledger.building.writing import is_whole, one_builder, write_folder
from ledger.errors import SeamsError, unknown
from ledger.files import validated
from ledger.progress import silent
from ledger.schema import Schema
from ledger.store.connection import Connection, reading, scalar
from ledger.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

# Each build's last request, newest first.
_REQUESTS = """SELECT build_id, event, candidates, made_at FROM build_requests
               QUALIFY seq = max(seq) OVER (PARTITION BY build_id) ORDER BY seq DESC"""

# Every page asks, and the answer stands until the next tranche or build.
_last_unbuilt: dict[tuple[Any, ...], int] = {}


def get_build(workspace: Workspace, id: str | None = None) -> Build:
    """The build with that id or start of an id, else the one last asked for. A lost folder is made again."""
    from ledger.checkpoints import newest_train_fingerprint

    with reading(workspace.database) as db:
        id, event, candidates, _ = _find(db.execute(_REQUESTS).fetchall(), id)
        record = recorded(db, id)
    assert record, "a request and its build are recorded together"
    manifest, folder = record[0], workspace.builds / id
    if not is_whole(folder):
        with one_builder(workspace), reading(workspace.database) as db:
            if not is_whole(folder):
                select_again(db, *record)
                write_folder(db, folder, *record, silent)
    funnel = {"candidate": candidates} | manifest["funnel"] | {"candidate": candidates}
    return Build(
        id=id,
        **manifest["counts"],
        train_changed=manifest["train_fingerprint"] != newest_train_fingerprint(workspace),
        folder=folder,
        train_fingerprint=manifest["train_fingerprint"],
        event=event,
        funnel={reason: rows for reason, rows in funnel.items() if rows},
        warnings=tuple(manifest["warnings"]),
    )


def count_builds(workspace: Workspace) -> int:
    with reading(workspace.database) as db:
        return int(scalar(db, "SELECT count(*) FROM builds"))


def list_builds(workspace: Workspace) -> "pd.DataFrame":
    """Every build, newest first: id, made_at, event, train, val, edge, test and train_fingerprint."""
    counts = ", ".join(f"(manifest->>'$.counts.{split}')::BIGINT AS {split}" for split in SPLITS)
    with reading(workspace.database) as db:
        return db.execute(
            f"""SELECT id, arg_max(made_at, seq) AS made_at, arg_max(event, seq) AS event, {counts},
                       manifest->>'train_fingerprint' AS train_fingerprint
                FROM builds JOIN build_requests ON build_id = id
                GROUP BY id, manifest ORDER BY max(seq) DESC"""
        ).df()


def unbuilt_events(workspace: Workspace) -> int:
    """How many events came after the newest build. Those on rows that stay candidates are not counted."""
    with reading(workspace.database) as db:
        ((built, newest, *state),) = db.execute(
            """SELECT (SELECT coalesce(max(event), 0) FROM build_requests), coalesce(max(last_event), 0),
                      arg_max(uid, id), (SELECT arg_max(build_id, seq) FROM build_requests) FROM tranches"""
        ).fetchall()
        if newest <= built:
            return 0
        key = (workspace.root, built, *state)
        if (count := _last_unbuilt.get(key)) is None:
            count = scalar(
                db,
                f"""WITH later AS MATERIALIZED (SELECT row_id FROM event_log WHERE id > {built}),
                    counting AS (
                        SELECT row_id FROM row_status SEMI JOIN later USING (row_id)
                        WHERE status <> 'candidate'
                        UNION SELECT row_id FROM newest_fates SEMI JOIN later USING (row_id))
                    SELECT count(*) FROM later WHERE row_id IS NULL OR row_id IN (FROM counting)""",
            )
            _last_unbuilt.clear()
            _last_unbuilt[key] = count
    return count


def recorded(db: Connection, id: str) -> tuple[dict[str, Any], str] | None:
    """The manifest and schema file of a build that was made before."""
    found = db.execute("SELECT manifest, schema_yaml FROM builds WHERE id = ?", [id]).fetchone()
    return (json.loads(found[0]), found[1]) if found else None


def select_again(db: Connection, manifest: dict[str, Any], schema_yaml: str) -> None:
    """Run `select_rows` as it ran for a recorded build, and insist on the same outcome."""
    source = f"build {manifest['id']}"
    recipe = Recipe(
        event=manifest["event"],
        sighting=manifest["sighting"],
        settings=validated(BuildSettings, manifest["settings"], source),
        schema=validated(Schema, yaml.safe_load(schema_yaml), source),
        probe_rows=tuple(manifest["probe_rows"]),
        probe_groups=tuple(manifest["probe_groups"]),
    )
    if select_rows(db, recipe)["id"] != manifest["id"]:
        raise SeamsError(f"The ledger at event {recipe.event} no longer gives {source}. Restore a backup.")


def _find(requests: list[tuple[Any, ...]], id: str | None) -> tuple[Any, ...]:
    if not requests:
        raise SeamsError("There is no build yet. Promote rows, then run `seams build`.")
    if id is None:
        return requests[0]
    found = [request for request in requests if id and request[0].startswith(id)]
    if len(found) > 1:
        raise SeamsError(f"'{id}' starts several builds' ids: {', '.join(each[0] for each in found)}.")
    if not found:
        raise unknown("build", id, (request[0] for request in requests))
    return found[0]
