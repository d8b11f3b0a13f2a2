"""Deciding every row's fate in SQL, and describing the outcome in a manifest."""

import hashlib
import json
from typing import Any

from ledger.building.folder import REASONS, SPLITS
from ledger.building.recipe import Recipe, run_script
from ledger.building.warnings import build_warnings
from ledger.store.connection import Connection

FORMAT = 1

_CONTENT = """row_id, split, reason, group_id, other_row, round(similarity * 1000000)::INTEGER,
              CASE WHEN split IS NOT NULL THEN concat_ws(' ', anchor, tranche, digest, to_json(pools)) END"""


def select_rows(db: Connection, recipe: Recipe) -> dict[str, Any]:
    """Fill the temporary tables `fates` and `label_sets`, and return the manifest. Changes nothing."""
    recipe.bind(db)
    run_script(db, "state")
    run_script(db, "duplicates")
    while db.execute("FROM rivals LIMIT 1").fetchall():
        run_script(db, "near_duplicates")
    run_script(db, "caps")

    counts = dict(db.execute("SELECT split, count(*) FROM fates GROUP BY ALL").fetchall())
    reasons = dict(db.execute("SELECT reason, count(*) FROM fates GROUP BY ALL").fetchall())
    reasons |= db.execute("SELECT 'candidate', count(*) FROM state WHERE status = 'candidate'").fetchall()
    settings = recipe.settings.model_dump(mode="json")
    content = [FORMAT, _digest(db, _CONTENT, "true"), recipe.schema.fingerprint(), settings]
    manifest = {
        "format": FORMAT,
        "id": hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12],
        "event": recipe.event,
        "sighting": recipe.sighting,
        "counts": {split: counts.get(split, 0) for split in SPLITS},
        "train_fingerprint": _digest(db, "row_id, digest", "split = 'train'"),
        "schema_fingerprint": recipe.schema.fingerprint(),
        "settings": settings,
        "labels": _label_counts(db),
        "caps": dict(db.execute("SELECT label, cap FROM caps WHERE size > cap ORDER BY label").fetchall()),
        "funnel": {reason: reasons[reason] for reason in REASONS if reasons.get(reason)},
        "probe_rows": list(recipe.probe_rows),
        "probe_groups": list(recipe.probe_groups),
    }
    return manifest | {"warnings": build_warnings(db, manifest, recipe)}


def _digest(db: Connection, columns: str, condition: str) -> str:
    """A hash of some columns of `fates`, taken in parts so that no string holds a whole large build."""
    parts = db.execute(
        f"""SELECT sha256(string_agg(concat_ws(' ', {columns}), chr(10) ORDER BY row_id))
            FROM fates JOIN label_sets USING (label_state) WHERE {condition}
            GROUP BY row_id[:2] ORDER BY row_id[:2]"""
    ).fetchall()
    return hashlib.sha256("".join(part for (part,) in parts).encode()).hexdigest()[:16]


def _label_counts(db: Connection) -> dict[str, dict[str, int]]:
    """Rows on which each label is yes, by split."""
    counts: dict[str, dict[str, int]] = {split: {} for split in SPLITS}
    for split, label, rows in db.execute(
        """SELECT split, label, sum(size)
           FROM (SELECT split, label_state, count(*) AS size FROM fates WHERE split IS NOT NULL GROUP BY ALL)
           JOIN (SELECT label_state, unnest(labels_yes) AS label FROM label_sets) USING (label_state)
           GROUP BY ALL ORDER BY ALL"""
    ).fetchall():
        counts[split][label] = rows
    return counts
