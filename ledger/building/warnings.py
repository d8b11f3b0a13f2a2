"""What a curator should know about a build before trusting its figures."""

from typing import Any

from ledger.building.recipe import Recipe
from ledger.schema import split_key
from ledger.store.connection import Connection

_SET_ASIDE = {
    "no_answer": "in edge for a missing, empty or errored answer",
    "unlabelled": "in edge for lack of a label",
    "label_conflict": "in edge for contradictory labels",
    "duplicate_conflict": "in edge as duplicates with conflicting labels",
    "joins_splits": "in edge for a prompt that resembles groups in different splits",
    "split_conflict": "in edge because the split asked for is not that of the prompt's group",
    "anchor_held_out": "pinned as anchor but in edge, because the prompt belongs to val, test or a probe",
    "probe_prompt": "left out of train for sharing a prompt with a probe",
}
_GIANT_SHARE, _GIANT_ROWS = 0.2, 50


def build_warnings(db: Connection, manifest: dict[str, Any], recipe: Recipe) -> list[str]:
    counts, labels, funnel = manifest["counts"], manifest["labels"], manifest["funnel"]
    warnings = [
        f"{funnel[reason]:,} {'row is' if funnel[reason] == 1 else 'rows are'} {text}."
        for reason, text in _SET_ASIDE.items()
        if reason in funnel
    ]
    if not counts["train"]:
        warnings.append("Train is empty. Promote labelled rows, then build again.")
    elif not counts["val"]:
        warnings.append("Val is empty, so there is nothing to audit. Promote more rows.")
    else:
        for head in recipe.schema.heads:
            seen = [
                k for k in recipe.schema.label_keys(head) if any(k in labels[s] for s in ("train", "val"))
            ]
            in_val = {split_key(key)[1]: labels["val"].get(key, 0) for key in seen}
            if thin := [f"{name} ({n})" for name, n in in_val.items() if n < recipe.settings.thin_val]:
                warnings.append(f"Too few val rows to judge {head}: {', '.join(thin)}.")
    held_out = (labels["val"].keys() | labels["test"].keys()) - labels["train"].keys()
    if held_out and counts["train"]:
        warnings.append(f"In val or test but not in train: {', '.join(sorted(held_out))}.")
    used = counts["train"] + counts["val"] + counts["test"]
    for group, split, rows in db.execute(
        """SELECT group_id, split, count(*) FROM fates WHERE split <> 'edge'
           GROUP BY ALL HAVING count(*) > ? ORDER BY ALL""",
        [max(_GIANT_ROWS, _GIANT_SHARE * used)],
    ).fetchall():
        warnings.append(f"One prompt group ({group}) holds {rows:,} of {used:,} rows, all in {split}.")
    return warnings
