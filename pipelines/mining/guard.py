"""Checking a tranche for a mix of kinds of rows, which can widen the seam that it should close."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ledger.checkpoints import Checkpoint
from ledger.curation import Decision, Tranche, decide, list_rows, promote, send_to_edge
from ledger.errors import SeamsError, unknown
from ledger.progress import Progress, silent
from ledger.schema import Schema, split_key
from ledger.workspace import Workspace
from pipelines.audit.scoring import already_scored, score_rows
from pipelines.mining.guard_rules import GuardRule, GuardSettings, guard_rules, guard_settings
from pipelines.mining.readings import checkpoint_if_any, decoded, fired_labels, unsealed

_AS_LABELLED, _SCATTERED, _UNREAD = "read as labelled", "read in other ways", "not read"


@dataclass(frozen=True)
class Part:
    name: str
    ids: list[str]
    suspect: bool  # Its labels are at odds with a rule or with the model.
    lacks: str | None = None  # The label that a rule expects on these rows.


@dataclass(frozen=True)
class Guard:
    """A set of rows in parts. Each row is in exactly one."""

    rows: int
    checkpoint: str | None
    read: int  # By the model. It never reads rows of a test group.
    mixed: bool
    warnings: list[str]
    parts: list[Part]


def guard(
    workspace: Workspace,
    ids: Sequence[str] | None = None,
    *,
    pool: str | None = None,
    tranche: int | None = None,
    checkpoint: str | None = None,
    sample: int | None = None,
    progress: Progress = silent,
) -> Guard:
    """Say whether some rows, a pool or a tranche are mixed, and how they would split. Nothing changes.

    The model reads at most `sample` rows that have no score yet, and by default all of them.
    """
    if ids is None and not pool and tranche is None:
        raise SeamsError("Name the rows to check: ids, a pool or a tranche.")
    live = ("candidate", "promoted") if ids is None else None
    rows = list_rows(workspace, ids=ids, pool=pool, tranche=tranche, status=live)
    settings, parts, warnings = guard_settings(workspace), [], []
    rest = rows
    for rule in guard_rules(workspace):
        if lacking := _lacking(workspace.schema, rule, rest, settings):
            name = f"{rule.name} without {split_key(rule.label)[1]}"
            parts.append(Part(name, lacking, True, rule.label))
            warnings.append(f"{name[0].upper()}{name[1:]}: {len(lacking):,} of {len(rows):,} rows.")
            rest = rest[~rest["id"].isin(lacking)]

    model = checkpoint_if_any(workspace, checkpoint)
    groups = _read(workspace, model, rest, sample, progress) if model else {}
    parts += (read := _grouped(groups, settings))
    if len(named := [part for part in read if part.name != _SCATTERED]) > 1 or any(x.suspect for x in named):
        shares = "; ".join(f"{len(part.ids):,} {part.name}" for part in read)
        warnings.append(f"Of the {len(groups):,} rows that the model has read: {shares}.")
    if unread := [id for id in rest["id"] if id not in groups]:
        parts.append(Part(_UNREAD, unread, False))
    return Guard(len(rows), model.id if model else None, len(groups), bool(warnings), warnings, parts)


def quick_guard(
    workspace: Workspace,
    ids: Sequence[str] | None = None,
    *,
    tranche: int | None = None,
    progress: Progress = silent,
) -> list[str]:
    """The warnings that go with a promotion: none for a small one, and from a sample for a large one."""
    settings = guard_settings(workspace)
    if ids is None:
        ids = list(list_rows(workspace, tranche=tranche, status="promoted", limit=5000)["id"])
    if len(ids) < settings.large:
        return []
    return guard(workspace, ids[:5000], sample=settings.sample, progress=progress).warnings


def split_tranche(
    workspace: Workspace,
    checked: Guard,
    *,
    keep: Sequence[str] | None = None,
    mend: bool = False,
    reason: str = "",
) -> dict[str, Tranche]:
    """Promote each part in `keep`, by default those that are not suspect, as a tranche of its own.

    `mend` gives a rule's part the label that it lacks, and keeps it. The rows of the other parts stay
    candidates, or go to edge if they were promoted already. Returns what was done, by part.
    """
    names = [part.name for part in checked.parts]
    for name in keep or ():
        if name not in names:
            raise unknown("part", name, names)
    schema, made = workspace.schema, {}
    for part in checked.parts:
        why = f"{reason or 'Split by the guard'}: {part.name}"
        if mend and part.lacks:
            labels = [part.lacks, *_implied(schema, part.lacks)]
            decisions = [Decision(id, "promote", add=labels) for id in part.ids]
            made[f"{part.name}: mended"] = decide(workspace, decisions, reason=why, origin="rule")
        elif not part.suspect if keep is None else part.name in keep:
            waiting = list_rows(workspace, ids=part.ids, status=("candidate", "edge", "removed"))["id"]
            made[f"{part.name}: promoted"] = promote(workspace, waiting, reason=why)
        else:
            admitted = list_rows(workspace, ids=part.ids, status="promoted")["id"]
            made[f"{part.name}: sent to edge"] = send_to_edge(workspace, admitted, reason=why)
    return {name: tranche for name, tranche in made.items() if tranche.events}


def _implied(schema: Schema, key: str) -> list[str]:
    """The label of the parent head that a row with this label must have, if any."""
    name, label = split_key(key)
    head = schema.head(name)
    side = head.labels[label].side
    return [f"{head.parent}/{side}"] if side in head.strict_sides else []


def _lacking(schema: Schema, rule: GuardRule, rows: pd.DataFrame, settings: GuardSettings) -> list[str]:
    """The rows that match a rule and are labelled against it. An unknown label takes no loss."""
    matching = [row for row in rows.to_dict("records") if rule.matches(row[rule.field])]
    lacking = [row for row in matching if rule.label in row["labels_no"]]
    implied = set(_implied(schema, rule.label))
    same_side = [row for row in lacking if implied.isdisjoint(row["labels_no"])]
    # A few on the other side are quotes, translations and song lyrics. Many are a fault.
    many = len(lacking) - len(same_side) >= max(settings.group_rows, settings.group_share * len(matching))
    return [row["id"] for row in (lacking if many else same_side)]


def _read(
    workspace: Workspace, model: Checkpoint, rows: pd.DataFrame, sample: int | None, progress: Progress
) -> dict[str, tuple[str, bool]]:
    """By row id: its group, and whether that is at odds with its labels."""
    rows = unsealed(workspace, rows)
    if sample is not None:
        known = rows["id"].isin(already_scored(workspace, model, rows)["id"])
        # Ids are hashes, so the first by id are a fair sample, and the same one each time.
        rows = rows[known | rows["id"].isin(sorted(rows["id"])[:sample])]
    scored, schema = score_rows(workspace, model, rows, progress=progress), workspace.schema
    readings = decoded(workspace, scored)
    heads = [name for name, head in schema.heads.items() if schema.main_head in (name, head.parent)]
    said = {name: fired_labels(readings[name]) for name in heads}
    records: list[Any] = scored.rows.to_dict("records")
    groups = {}
    for at, row in enumerate(records):
        leading = [f"{name}/{said[name][at][0]}" for name in heads if said[name][at]]
        if denied := [key for key in leading if key in row["labels_no"]]:
            groups[row["id"]] = (f"read as {split_key(denied[-1])[1]} against their labels", True)
        elif any(split_key(key)[0] in heads for key in row["labels_yes"]):
            groups[row["id"]] = (_AS_LABELLED, False)
        else:
            groups[row["id"]] = (
                f"unlabelled, read as {split_key(leading[-1])[1]}" if leading else _SCATTERED,
                False,
            )
    return groups


def _grouped(groups: dict[str, tuple[str, bool]], settings: GuardSettings) -> list[Part]:
    """The groups by falling size. Those too small to mean anything go together."""
    least = max(settings.group_rows, settings.group_share * len(groups))
    sizes, members = Counter(groups.values()), dict[tuple[str, bool], list[str]]()
    for id, group in groups.items():
        counts = sizes[group] >= least or group[0] == _AS_LABELLED
        members.setdefault(group if counts else (_SCATTERED, False), []).append(id)
    parts = [Part(name, ids, suspect) for (name, suspect), ids in members.items()]
    return sorted(parts, key=lambda part: (part.name == _SCATTERED, -len(part.ids)))
