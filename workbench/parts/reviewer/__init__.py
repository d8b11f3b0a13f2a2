"""The keyboard reviewer: a component that holds a window of a queue, and the server's half of its talk.

The browser owns the position and the unsaved decisions. Each of its messages repeats all that still lacks
an answer, so a lost one costs nothing. An answer runs only this fragment, and reads only the rows asked for.
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

from ledger.checkpoints import Checkpoint
from ledger.errors import SeamsError
from pipelines.mining.readings import checkpoint_if_any
from pipelines.mining.suggesting import Labels, given_labels, suggested
from pipelines.review.opinions import Said, opinions
from pipelines.review.queues import Queue, queue_rows
from pipelines.review.saving import Receipt, save_submission
from workbench.parts import session
from workbench.parts.reviewer.keys import key_map
from workbench.parts.row_card import row_facts, row_parts
from workbench.parts.text import counted

_KEY = "reviewer"
_BEHIND, _AHEAD = 5, 30
_STYLE = """<style>
[data-testid="stMain"]:has(.st-key-reviewer) [data-stale="true"] { opacity: 1; }
.st-key-reviewer-bell { display: none; }
</style>"""


def _source(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)


_reviewer = st.components.v2.component(
    "seams_reviewer", css=_source("reviewer.css"), js=_source("outbox.js", "view.js", "reviewer.js")
)
# Outside the fragment, so that the browser can have the whole page drawn again.
_bell = st.components.v2.component("seams_bell", js=_source("bell.js"))


@dataclass(frozen=True)
class Together:
    """How a queue is reviewed whose decisions are saved as one tranche."""

    button: str
    anchor: bool
    suggested: Mapping[str, Labels]  # By row id.
    more_like: Callable[[str], None] | None = None


@dataclass
class _Sitting:
    """What a tab has been told so far."""

    about: tuple[str | None, ...] = ()
    said: dict[str, Said] = field(default_factory=dict)
    receipts: dict[str, Receipt] = field(default_factory=dict)
    heard: str | None = None  # The last message that was acted on.
    page_runs: int = 0
    page_run_answered: int = 0


def is_on_screen() -> bool:
    """Whether the last run of the page showed a reviewer."""
    return _KEY in st.session_state


def reviewer(
    queue: Queue,
    name: str,
    *,
    start: int = 0,
    checkpoint: str | None = None,
    build: str | None = None,
    together: Together | None = None,
) -> None:
    """Review a queue from position `start`. While `name` stays the same, the browser keeps its row."""
    model = checkpoint_if_any(session.workspace(), checkpoint)
    stamp = hashlib.sha256(name.encode() + queue.numbers.tobytes()).hexdigest()[:16]
    sitting = st.session_state.setdefault("_sitting", _Sitting())
    if sitting.about != (about := (stamp, model.id if model else None, build)):
        sitting.about, sitting.said = about, {}
    sitting.page_runs += 1
    _answer(queue, {"name": name, "stamp": stamp, "start": start}, model, together, sitting)
    _bell(key=f"{_KEY}-bell", on_rung_change=lambda: None)
    st.html(_STYLE)


@st.fragment
@session.plain_errors()
def _answer(
    queue: Queue,
    place: dict[str, Any],
    model: Checkpoint | None,
    together: Together | None,
    sitting: _Sitting,
) -> None:
    workspace = session.workspace()
    message = (st.session_state.get(_KEY) or {}).get("message") or {}
    receipts = _receipts(message.get("sent", []), sitting)
    is_new, sitting.heard = message.get("nonce") != sitting.heard, message.get("nonce")
    if message.get("stamp") != place["stamp"]:
        message = {}
    if is_new and message.get("like") and together and together.more_like:
        together.more_like(message["like"])
        st.rerun()

    found = queue.position(workspace, message["find"]) if message.get("find") else None
    wanted = set(message.get("want", ()))
    # Anything on the page may have changed a row, Undo for one.
    if sitting.page_run_answered != sitting.page_runs or found is not None:
        at = message.get("at", place["start"]) if found is None else found
        wanted |= set(range(at - _BEHIND, at + _AHEAD))
    asked = set(message.get("ask", ())) if is_new else set()
    places = sorted(at for at in wanted | asked if 0 <= at < len(queue))
    rows = dict(zip(places, queue_rows(workspace, queue, places), strict=True))
    notice = _hear_model(model, rows, asked, sitting) if model else ""

    data = place | {
        "space": hashlib.sha256(bytes(workspace.root)).hexdigest()[:12],
        "reason": queue.title,
        "total": len(queue),
        "heads": key_map(workspace.schema),
        "checkpoint": model.id if model else None,
        "canScore": model is not None and model.kind != "predictions",
        "together": together
        and {"button": together.button, "anchor": together.anchor, "like": bool(together.more_like)},
        "rows": {at: _card(row, sitting.said.get(row["id"]), together) for at, row in rows.items()},
        "receipts": receipts,
        "found": None if found is None else {"id": message["find"], "at": found},
        "notice": notice,
        "nonce": sitting.heard,
        "run": sitting.page_runs,
    }
    _reviewer(key=_KEY, data=data, on_message_change=lambda: None)
    sitting.page_run_answered = sitting.page_runs


def _receipts(sent: list[dict[str, Any]], sitting: _Sitting) -> dict[str, dict[str, Any]]:
    workspace, receipts, saved = session.workspace(), {}, []
    for each in sent:  # No call of Streamlit in here: a change of page would stop the run at it.
        token = each["token"]
        if token not in sitting.receipts:
            sitting.receipts[token] = receipt = save_submission(workspace, each["submission"])
            if each.get("together") and receipt.tranche:
                saved.append(_summary(receipt.tranche, each["submission"]["decisions"]))
        receipts[token] = asdict(sitting.receipts[token])
    for summary in saved:
        session.tell(summary)
    return receipts


def _summary(tranche: int, decisions: list[dict[str, Any]]) -> str:
    actions = [decision["action"] for decision in decisions]
    promoted = counted(actions.count("promote"), "anchor" if any(d["anchor"] for d in decisions) else "row")
    edge = f", {actions.count('edge'):,} sent to edge" * ("edge" in actions)
    return f"Tranche {tranche}: {promoted} promoted, {actions.count('remove'):,} removed{edge}."


def _hear_model(
    model: Checkpoint, rows: dict[int, dict[str, Any]], asked: set[int], sitting: _Sitting
) -> str:
    """Look up stored scores, and run the model on the rows that the user asked it about."""
    try:
        for run_model, places in ((True, asked & rows.keys()), (False, rows.keys())):
            unheard = [rows[at] for at in places if rows[at]["id"] not in sitting.said]
            sitting.said |= opinions(session.workspace(), model, unheard, run_model=run_model)
    except SeamsError as error:
        return f"The model could not be asked. {error}"
    return ""


def _card(row: dict[str, Any], said: Said | None, together: Together | None) -> dict[str, Any]:
    schema = session.workspace().schema
    if row["split"] == "test":
        said = Said(sealed=True)
    offered = together.suggested.get(row["id"]) if together else None
    if not offered or not any(offered.values()):
        offered = suggested(schema, row, said.labels if said else {}, None)
    return {name: row[name] for name in ("id", "version", "status", "flags", "why")} | {
        "parts": list(row_parts(row).items()),
        "facts": row_facts(row),
        "labels": given_labels(schema, row),
        "suggested": offered,
        "model": said and asdict(said),
    }
