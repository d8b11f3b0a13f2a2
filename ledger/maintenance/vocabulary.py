"""Adding, defining, renaming and merging labels. Old events keep the names that they had."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ledger.curation.listing import frame
from ledger.curation.log import Header, Tranche, editing, record_schema
from ledger.curation.state import renames_since
from ledger.errors import SeamsError, unknown
from ledger.files import validated
from ledger.maintenance.schema_files import load_document, rename_key, stage
from ledger.schema import Label, Schema, split_key
from ledger.store.connection import reading
from ledger.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


def list_labels(workspace: Workspace) -> "pd.DataFrame":
    """Each label with its `side` and `definition`, and on how many promoted rows it is yes, no or unknown."""
    schema = workspace.schema
    with reading(workspace.database) as db:
        states = db.execute(
            """SELECT labels_yes, labels_no, rows FROM label_states JOIN (
                   SELECT label_state AS id, count(*) AS rows FROM row_status
                   WHERE status = 'promoted' GROUP BY ALL) USING (id)"""
        ).fetchall()
    total, lines = sum(state[2] for state in states), []
    for key in schema.label_keys():
        head, name = split_key(key)
        yes, no = (sum(state[2] for state in states if key in state[side]) for side in (0, 1))
        about = schema.head(head).labels[name].model_dump(include={"side", "definition"})
        lines.append(
            {"head": head, "label": name, "yes": yes, "no": no, "unknown": total - yes - no, **about}
        )
    columns = ["head", "label", "side", "yes", "no", "unknown", "definition"]
    return frame(lines, columns, yes=int, no=int, unknown=int)


def label_renames(workspace: Workspace) -> dict[str, str]:
    """{old key: current key} for every label that was renamed or merged. Keys are `head/label`."""
    with reading(workspace.database) as db:
        return renames_since(db)


def add_label(
    workspace: Workspace,
    head: str,
    name: str,
    *,
    definition: str = "",
    side: str | None = None,
    concepts: Sequence[str] = (),
    reason: str = "",
) -> Tranche:
    """Add a label to a head. It is unknown on the rows there are, unless their other labels rule it out."""
    with _changing(workspace, reason or f"Add {head}/{name}") as change:
        parent = change.schema.head(head).parent
        change.require_unused(f"{head}/{name}")
        if parent and side is None:
            sides = ", ".join(change.schema.head(parent).assignable)
            raise SeamsError(f"A label of head '{head}' needs a side: {sides}.")
        if parent and side not in change.schema.head(parent).assignable:
            raise unknown("side", str(side), change.schema.head(parent).assignable)
        about = {"side": side, "definition": definition, "concepts": list(concepts)}
        change.document["heads"][head]["labels"][name] = {key: value for key, value in about.items() if value}
    return change.made


def define_label(
    workspace: Workspace,
    label: str,
    *,
    definition: str | None = None,
    concepts: Sequence[str] | None = None,
    seen: Label | None = None,
) -> Label:
    """Reword a label's definition, or replace the words that the lens looks for. No row or build changes.

    `seen` is the label as the caller read it: if it has changed since, nothing is saved.
    """
    with _changing(workspace, f"Define {label}") as change:
        head, name = split_key(change.schema.resolve(label))
        if seen is not None and change.schema.head(head).labels[name] != seen:
            raise SeamsError(f"'{name}' was changed elsewhere since it was shown, so nothing was saved.")
        about = change.document["heads"][head]["labels"][name]
        if definition is not None:
            about["definition"] = " ".join(definition.split())
        if concepts is not None:
            words = list(dict.fromkeys(filter(None, map(str.strip, concepts))))
            about.setdefault("concepts", [])[:] = words  # In place, which keeps the list's layout.
    return workspace.schema.head(head).labels[name]


def rename_label(workspace: Workspace, label: str, name: str, *, reason: str = "") -> Tranche:
    """Rename a label on every row, and in the schema, the decoder's rules and the settings."""
    with _changing(workspace, reason or f"Rename {label} to {name}") as change:
        old = change.schema.resolve(label)
        head = split_key(old)[0]
        new = f"{head}/{name.removeprefix(f'{head}/')}"
        change.require_unused(new, heir=old)
        change.rename(old, new)
    return change.made


def merge_labels(workspace: Workspace, label: str, into: str, *, reason: str = "") -> Tranche:
    """Fold `label` into another of its head. That one is then yes if either was, and no if both were."""
    with _changing(workspace, reason or f"Merge {label} into {into}") as change:
        old = change.schema.resolve(label)
        head = split_key(old)[0]
        new = change.schema.resolve(into, head)
        first, second = (change.schema.head(head).labels[split_key(key)[1]] for key in (old, new))
        if old == new:
            raise SeamsError("A label cannot be merged into itself.")
        if first.side != second.side:
            raise SeamsError(f"'{label}' is on the side {first.side} and '{into}' on {second.side}.")
        if first.rule or second.rule:
            raise SeamsError("A label that a rule sets cannot be merged.")
        change.rename(old, new)
    return change.made


@dataclass
class _Change:
    schema: Schema
    document: Any
    retired: dict[str, str]
    renames: dict[str, str] = field(default_factory=dict)
    made: Tranche = field(default_factory=lambda: Tranche(None, 0))

    def require_unused(self, key: str, heir: str | None = None) -> None:
        head, name = split_key(key)
        taken = (label for label in self.schema.head(head).labels if f"{head}/{label}" != heir or key == heir)
        if name.casefold() in map(str.casefold, taken):
            raise SeamsError(f"Head '{head}' already has a label '{name}'. `seams labels merge` joins two.")
        if self.retired.get(key, heir) != heir:
            raise SeamsError(
                f"Older builds and checkpoints use '{name}' for what is now {self.retired[key]}. "
                "Choose another name."
            )

    def rename(self, old: str, new: str) -> None:
        self.renames[old] = new
        (name, before), after = split_key(old), split_key(new)[1]
        heads = self.document["heads"]
        rename_key(heads[name]["labels"], before, after)
        if heads[name].get("positive") == before:
            heads[name]["positive"] = after
        for child in (head for head in heads.values() if head.get("parent") == name):
            if before in (sides := child.get("strict_sides", ())):
                sides[sides.index(before)] = after
            for label in child["labels"].values():
                if label.get("side") == before:
                    label["side"] = after


@contextmanager
def _changing(workspace: Workspace, reason: str) -> Iterator[_Change]:
    with editing(workspace) as db:
        change = _Change(workspace.schema, load_document(workspace.schema_path), renames_since(db))
        yield change
        schema = validated(Schema, change.document, "The schema would not be valid")
        stage(workspace, change.document, schema, change.renames)
        if schema.fingerprint() != change.schema.fingerprint():  # Wording is no event.
            change.made = record_schema(db, schema, change.renames, Header("schema", reason))
    with editing(workspace):  # Puts the staged files in place.
        pass
