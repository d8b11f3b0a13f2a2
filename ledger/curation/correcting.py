"""Correcting text. An id is a hash of the text, so a correction is a new row in the old one's place."""

from dataclasses import dataclass, replace
from typing import Any

from ledger.curation.edits import Seen, require_editable
from ledger.curation.intake import insert_rows, rule_verdicts
from ledger.curation.labels import Known, Labeling
from ledger.curation.log import Event, Header, append, editing, listed, resolve_ids
from ledger.curation.state import newest_event, replays
from ledger.errors import SeamsError
from ledger.rows import Row
from ledger.store.connection import Connection, records, scalar
from ledger.workspace import Workspace

_EVENT_OF_STATUS = {"promoted": "promote", "removed": "remove", "edge": "edge"}


@dataclass(frozen=True)
class Superseded:
    tranche: int | None
    events: int
    id: str  # The corrected row.
    supersedes: str


def supersede(
    workspace: Workspace,
    id: str,
    *,
    prompt: str | None = None,
    response: str | None = None,
    thought: str | None = None,
    reason: str = "",
    seen: Seen = None,
) -> Superseded:
    """Correct a row's texts; those left out stay. The new row inherits labels, status, pools and split."""
    with editing(workspace) as db:
        (old_id,) = resolve_ids(db, id).values()
        require_editable(db, [old_id], seen)
        (old,) = records(db, "FROM rows JOIN row_status ON row_id = id WHERE id = ?", old_id)
        new = _corrected(old, prompt, response, thought)
        if (new.prompt, new.response, new.thought) == (old["prompt"], old["response"], old["thought"]):
            raise SeamsError("The correction changes no text.")
        played = replays(db, listed([old_id, new.id]))
        given = played[old_id].given
        events = [Event(old_id, "supersede", link=new.id)]
        if insert_rows(db, [new], [rule_verdicts(new)]):
            events.append(Event(new.id, "import"))
        else:
            _require_free(db, new.id, played[new.id].given, given)
        for labeling in _by_origin(given) or [None]:
            events.append(Event(new.id, "inherit", labeling, link=old_id))
        events += [Event(new.id, "label", said) for said in _by_origin(played[old_id].disputes())]
        if kind := _EVENT_OF_STATUS.get(old["status"]):
            events.append(Event(new.id, kind, anchor=old["anchor"] or None))
        made = append(db, Header("supersede", reason), events)
        db.execute(
            """INSERT INTO sightings
               SELECT pool, $new, source, line, split, meta,
                      (SELECT max(seq) FROM sightings) + row_number() OVER (ORDER BY seq), $event
               FROM sightings old WHERE row_id = $old AND NOT EXISTS (
                   FROM sightings WHERE row_id = $new AND pool = old.pool AND source = old.source
                                        AND line IS NOT DISTINCT FROM old.line)""",
            {"old": old_id, "new": new.id, "event": newest_event(db)},
        )
    return Superseded(made.tranche, made.events, new.id, old_id)


def _corrected(old: dict[str, Any], prompt: str | None, response: str | None, thought: str | None) -> Row:
    from ledger.importing.rowmaking import make_row  # That package imports this one.

    if response is None and thought is None:
        texts = (old["raw_response"] or old["response"], old["raw_thought"])
    else:
        texts = (old["response"] if response is None else response, thought)
    options = {"context": old["context"], "thought_hidden": old["thought_state"] == "hidden"}
    prompt = old["prompt"] if prompt is None else prompt
    new = make_row(prompt, texts[0], thought=texts[1], **options)
    if new.thought is None and old["thought"] is not None:
        new = make_row(prompt, texts[0], thought=old["thought"], **options)
    if response is None:  # What the source said of this answer, such as that it was cut off, still holds.
        flags = [*new.flags, *(flag for flag in old["flags"] if flag != "no_prompt")]
        new = replace(new, flags=tuple(dict.fromkeys(flags)))
    return new


def _require_free(db: Connection, row: str, own: Known, inherited: Known) -> None:
    status = scalar(db, "SELECT status FROM row_status WHERE row_id = ?", row)
    if status == "superseded":
        query = "SELECT max(tranche) FROM event_log WHERE row_id = ? AND kind = 'supersede'"
        raise SeamsError(
            f"That is the text of row {row[:12]}. Revert tranche {scalar(db, query, row)} instead."
        )
    if status != "candidate":
        raise SeamsError(f"Row {row[:12]} ({status}) already has that text. Remove this row instead.")
    if any(key in own and own[key][0] != value for key, (value, _) in inherited.items()):
        raise SeamsError(
            f"Row {row[:12]} already has that text, with other labels. Relabel one of them first."
        )


def _by_origin(known: Known) -> list[Labeling | None]:
    return [
        Labeling({key: value for key, (value, source) in known.items() if source == origin}, origin)
        for origin in sorted({origin for _, origin in known.values()})
    ]
