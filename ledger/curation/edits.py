"""Decisions on rows. Each call appends one tranche, or nothing. An id may be any unique prefix."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from ledger.curation.labels import Labeling, contradictions
from ledger.curation.log import Event, Header, Tranche, append, editing, listed, resolve_ids
from ledger.errors import SeamsError, unknown
from ledger.rows import Origin
from ledger.schema import Schema, split_key
from ledger.store.connection import Connection, records, scalar
from ledger.workspace import Workspace

Action = Literal["promote", "remove", "edge"]
Ids = str | Iterable[str]
Seen = Mapping[str, int] | None
"""{row id: the `version` that was on screen}. The edit is refused if one of its rows has changed since."""


class StaleView(SeamsError):
    """An edit was made on a view that no longer shows the row as it is."""


@dataclass(frozen=True)
class Decision:
    """What to do with one row. The label fields are those of `relabel`."""

    id: str
    action: Action | None = None
    set: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    add: Sequence[str] = ()
    drop: Sequence[str] = ()
    clear: Sequence[str] = ()
    anchor: bool | None = None  # With promote: pin, unpin, or leave as it is.


def promote(
    workspace: Workspace, ids: Ids, *, reason: str = "", anchor: bool | None = None, seen: Seen = None
) -> Tranche:
    """Admit rows to the dataset. `anchor=True` pins them to train, and False unpins them."""
    decisions = [Decision(row, "promote", anchor=anchor) for row in _each(ids)]
    return _decide(workspace, decisions, Header("promote", reason), "person", seen)


def remove(workspace: Workspace, ids: Ids, *, reason: str = "", seen: Seen = None) -> Tranche:
    """Keep rows out of the dataset. They stay in the ledger."""
    decisions = [Decision(row, "remove") for row in _each(ids)]
    return _decide(workspace, decisions, Header("remove", reason), "person", seen)


def send_to_edge(workspace: Workspace, ids: Ids, *, reason: str = "", seen: Seen = None) -> Tranche:
    """Put rows in the edge split, which is never trained on."""
    decisions = [Decision(row, "edge") for row in _each(ids)]
    return _decide(workspace, decisions, Header("edge", reason), "person", seen)


def relabel(
    workspace: Workspace,
    ids: Ids,
    *,
    set: Mapping[str, str | Sequence[str]] | None = None,
    add: Sequence[str] = (),
    drop: Sequence[str] = (),
    clear: Sequence[str] = (),
    reason: str = "",
    origin: Origin = "person",
    seen: Seen = None,
) -> Tranche:
    """Change the labels of rows.

    `set` gives a head its label or labels and makes its other labels no. `add` and `drop` make one label
    yes or no and leave the others. `clear` makes a label, or a whole head, unknown.
    """
    if not (set or add or drop or clear):
        raise SeamsError("Nothing to change: give a label to set, add, drop or clear.")
    decisions = [Decision(row, None, set or {}, add, drop, clear) for row in _each(ids)]
    return _decide(workspace, decisions, Header("relabel", reason), origin, seen)


def decide(
    workspace: Workspace,
    decisions: Iterable[Decision],
    *,
    reason: str = "",
    origin: Origin = "person",
    seen: Seen = None,
) -> Tranche:
    """Apply a different decision to each row, as one tranche."""
    return _decide(workspace, list(decisions), Header("review", reason), origin, seen)


def _each(words: Ids) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def _decide(
    workspace: Workspace, decisions: Sequence[Decision], header: Header, origin: str, seen: Seen
) -> Tranche:
    if origin not in get_args(Origin):
        raise unknown("origin", origin, get_args(Origin))
    with editing(workspace) as db:
        return append_decisions(db, workspace.schema, decisions, header, origin, seen)


def append_decisions(
    db: Connection, schema: Schema, decisions: Sequence[Decision], header: Header, origin: str, seen: Seen
) -> Tranche:
    ids = resolve_ids(db, [decision.id for decision in decisions])
    require_editable(db, ids.values(), seen)
    labelings: dict[str, Labeling] = {}
    events: dict[tuple[str, str, str], Event] = {}  # A row that is named twice is decided once.
    for decision in decisions:
        row = ids[decision.id]
        wording = repr((decision.set, decision.add, decision.drop, decision.clear))
        if wording not in labelings:
            labelings[wording] = Labeling(label_values(schema, decision), origin)
        if labelings[wording].values:
            events[row, "relabel", wording] = Event(row, "relabel", labelings[wording])
        if decision.anchor and decision.action != "promote":
            raise SeamsError(f"Row {row[:12]} can be an anchor only if it is promoted.")
        if decision.action:
            if decision.action not in get_args(Action):
                raise unknown("action", decision.action, get_args(Action))
            anchor = decision.anchor if decision.action == "promote" else None
            events[row, decision.action, ""] = Event(row, decision.action, anchor=anchor)
    made = append(db, header, list(events.values()))
    refuse_contradictions(db, schema, made)
    return made


def require_editable(db: Connection, ids: Iterable[str], seen: Seen) -> None:
    """Refuse rows that changed since they were seen, or that a correction has replaced."""
    versions = {full: int(seen[given]) for given, full in resolve_ids(db, seen).items()} if seen else {}
    query = f"SELECT row_id, status, version FROM row_status WHERE row_id IN {listed(ids)}"
    for row, status, version in db.execute(query).fetchall():
        if versions.get(row, version) != version:
            (last,) = records(db, "SELECT who, kind, tranche FROM events WHERE id = ?", version)
            raise StaleView(
                f"Row {row[:12]} changed since it was shown ({last['kind']} by {last['who']}, "
                f"tranche {last['tranche']}). Nothing was saved. Look at it again."
            )
        if status == "superseded":
            query = "SELECT link FROM event_log WHERE row_id = ? AND kind = 'supersede' ORDER BY id DESC"
            successor = records(db, query, row)[0]["link"]
            raise SeamsError(f"Row {row[:12]} was superseded. Edit its correction, {successor[:12]}.")


def _head_named(schema: Schema, name: str) -> str | None:
    wanted = name.strip().casefold()
    return next((head for head in schema.heads if wanted in (head.casefold(), schema.key_of(head))), None)


def label_values(schema: Schema, decision: Decision) -> dict[str, bool | None]:
    """What a decision says about labels, by key. None makes a label unknown."""
    closed: dict[str, bool | None] = {}
    named: list[tuple[str, bool | None]] = []
    for name, labels in decision.set.items():
        if not (head_name := _head_named(schema, name)):
            raise unknown("head", name, schema.heads)
        head = schema.head(head_name)
        chosen = {schema.resolve(label, head_name) for label in _each(labels)}
        if head.kind == "single" and len(chosen) != 1:
            raise SeamsError(f"Head '{head_name}' takes exactly one label.")
        closed |= schema.closed(head_name, chosen)
        named += [(key, True) for key in chosen]
    named += [(schema.resolve(label), True) for label in _each(decision.add)]
    named += [(schema.resolve(label), False) for label in _each(decision.drop)]
    for name in _each(decision.clear):
        head_name = _head_named(schema, name) or split_key(schema.resolve(name))[0]
        whole = _head_named(schema, name) or schema.head(head_name).kind == "single"
        named += [(key, None) for key in (schema.label_keys(head_name) if whole else [schema.resolve(name)])]
    values = dict(named)
    for key, value in named:
        head_name, label = split_key(key)
        if values[key] != value:
            raise SeamsError(f"The edit gives '{label}' two different values.")
        siblings = schema.label_keys(head_name)
        if value is False and schema.head(head_name).kind == "single" and not any(map(values.get, siblings)):
            raise SeamsError(f"Head '{head_name}' always has one label. Set another one, or clear the head.")
    for first, second in contradictions(schema, [key for key, value in values.items() if value]):
        raise SeamsError(f"A row cannot be both '{split_key(first)[1]}' and '{split_key(second)[1]}'.")
    return closed | values


def refuse_contradictions(db: Connection, schema: Schema, made: Tranche) -> None:
    """A contradiction that was there before may stay, so that it can be mended one label at a time."""
    # Most ledgers never had a conflict, and this is the cheaper question.
    if not scalar(db, "SELECT 1 FROM label_states WHERE len(conflicts) > 0 LIMIT 1"):
        return
    suspects = db.execute(
        """SELECT min(row_id), s.labels_yes, l.labels_yes
           FROM event_log e JOIN row_state s USING (row_id) JOIN labelings l ON l.id = e.labeling
           WHERE e.tranche = ? AND len(conflicts) > 0 GROUP BY ALL ORDER BY 1""",
        [made.tranche],
    ).fetchall()
    for row, now, said in suspects:
        if pairs := [pair for pair in contradictions(schema, now) if pair[0] in said or pair[1] in said]:
            labels = [split_key(label)[1] for label, _ in pairs]
            parent, rival = split_key(pairs[0][1])
            if pairs[0][1] in said:
                fix = f"Drop {', '.join(labels)} in the same edit ({' '.join(f'--drop {x}' for x in labels)})"
            else:
                side = schema.head(split_key(pairs[0][0])[0]).labels[labels[0]].side
                fix = f"Set {parent} to {side} in the same edit (--set {parent}={side})"
            raise SeamsError(f"Row {row[:12]} cannot be both {rival} and {', '.join(labels)}. {fix}.")
