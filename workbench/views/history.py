"""The ledger's tranches and their events, and taking one back."""

from functools import partial

import pandas as pd
import streamlit as st

from ledger.curation import Reverted, revert
from ledger.errors import SeamsError
from ledger.timeline import (
    TrancheInfo,
    find_tranches,
    get_tranche,
    tranche_changes,
    tranche_counts,
    tranche_events,
)
from workbench.parts import session
from workbench.parts.charts import table
from workbench.parts.loop_bar import loop_bar
from workbench.parts.pickers import pick_line, pick_page
from workbench.parts.text import counted, escaped, plain, shortened

_ANY = "any kind"
_TRANCHES, _EVENTS, _CONFLICTS = 12, 50, 200


def page() -> None:
    loop_bar("History")
    workspace = session.workspace()
    if not (newest := find_tranches(workspace, limit=1)):
        st.info("Nothing has happened yet. Every import and edit will be listed here, and can be reverted.")
        session.link("importing", "Import a file")
        return
    listing, detail = st.columns([2, 3], gap="medium")
    with listing:
        with st.container(horizontal=True):
            text = session.typed(
                "Search",
                "text",
                resets=["page"],
                placeholder="Reason or author",
                label_visibility="collapsed",
            )
            kinds = [_ANY, *tranche_counts(workspace)]
            kind = session.choose(
                st.selectbox, "Kind", "kind", kinds, label_visibility="collapsed", width=130
            )
        counts, lines = tranche_counts(workspace, text=text), st.container()
        offset = pick_page("page", sum(counts.values()) if kind == _ANY else counts.get(kind, 0), _TRANCHES)
        found = find_tranches(
            workspace, kind=None if kind == _ANY else kind, text=text, limit=_TRANCHES, offset=offset
        )
        chosen = _asked_for() or (found or newest)[0]
        with lines:
            labels = {str(each.id): _line(each) for each in found}
            pick_line("tranche", labels, str(chosen.id), resets=["events", "revert"])
            if not found:
                st.info("No tranche matches. Change the words or the kind.")
    with detail:
        _detail(chosen, newest[0].id)


def _asked_for() -> TrancheInfo | None:
    if (asked := session.number_in_url("tranche")) is None:
        return None
    try:
        return get_tranche(session.workspace(), asked)
    except SeamsError:
        session.stale_link("tranche")
        return None


def _line(tranche: TrancheInfo) -> str:
    what = f"{tranche.kind} of {tranche.target}" if tranche.target else tranche.kind
    state = " :orange-badge[reverted]" * bool(tranche.reverted_by)
    about = plain(shortened(f"{tranche.when:%b %d %H:%M} · {tranche.reason or tranche.who}", 58))
    return f"**{tranche.id}** {plain(what)}, {counted(tranche.events, 'event')}{state}  \n:small[{about}]"


def _detail(tranche: TrancheInfo, newest: int) -> None:
    workspace, id = session.workspace(), str(tranche.id)
    previewing = st.query_params.get("revert") == id and not tranche.reverted_by and tranche.kind != "schema"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(plain(f"Tranche {id}: {tranche.kind}"), anchor=False, width="stretch")
        if tranche.kind != "schema":
            session.link("review", "Review its rows", tranche=id)
            if not tranche.reverted_by:
                ask = partial(session.set_view, tranche=id, revert=id)
                st.button("Revert…", on_click=ask, disabled=previewing)
    st.caption(plain(f"By {tranche.who}, {tranche.when:%Y-%m-%d %H:%M:%S} UTC"))
    if tranche.reason:
        st.html(f'<div class="typed" dir="auto">{escaped(tranche.reason)}</div>')
    if tranche.kind == "schema":
        session.link("settings", "A change of the labels is changed back under Settings", view="Labels")
        return
    if tranche.target:
        session.link("history", f"It took back tranche {tranche.target}", tranche=str(tranche.target))
    if by := tranche.reverted_by:
        session.link(
            "history", f"Reverted by tranche {by}: revert that one to bring it back", tranche=str(by)
        )
    if previewing:
        with st.container(border=True), session.plain_errors():
            _preview(tranche, newest)
    changes = session.kept(("changes", tranche), lambda: tranche_changes(workspace, tranche.id, limit=5))
    summary = [f"{each.events:,} × {each.change}" for each in changes.itertuples()]
    if others := tranche.events - changes["events"].sum():
        summary.append(counted(others, "other event"))
    st.caption("  \n".join(map(plain, summary)))
    grid = st.container()
    events = tranche_events(
        workspace, tranche.id, limit=_EVENTS, offset=pick_page("events", tranche.events, _EVENTS)
    )
    with grid:
        shown = events.drop(columns="event").assign(id=events["id"].str[:12])
        table(
            shown,
            id=st.column_config.TextColumn("row", width=105),
            change=st.column_config.TextColumn(width=230),
        )


def _preview(tranche: TrancheInfo, newest: int) -> None:
    with st.spinner("Working out what a revert would do"):
        would: Reverted = session.kept(
            ("revert", tranche.id, newest), lambda: revert(session.workspace(), tranche.id, dry_run=True)
        )
    words = [f"**This takes back {counted(would.events, 'event')}.** A revert can be reverted in turn."]
    if tranche.kind == "import":
        words.append("The imported rows stay, as candidates without its labels.")
    if affected := {conflict.id for conflict in would.conflicts}:
        words.append(f"Later edits stay in force on {counted(len(affected), 'row')}:")
    else:
        words.append("No later edit touches the same decisions.")
    st.markdown(" ".join(words))
    if affected:
        lines = [(each.id[:12], each.tranche, each.cause) for each in would.conflicts[:_CONFLICTS]]
        table(pd.DataFrame(lines, columns=["row", "tranche", "cause"]), rows=4)
    with st.form(f"revert-{tranche.id}", border=False), st.container(horizontal=True):
        st.text_input("Reason", key="revert-reason", placeholder="Reason", label_visibility="collapsed")
        confirm = session.action(partial(_revert, would))
        st.form_submit_button(f"Revert tranche {tranche.id}", type="primary", on_click=confirm)
        st.form_submit_button("Keep it", on_click=partial(session.set_view, revert=None))


def _revert(previewed: Reverted) -> str:
    workspace, tranche = session.workspace(), previewed.reverted
    would = revert(workspace, tranche, dry_run=True)
    if (would.events, set(would.conflicts)) != (previewed.events, set(previewed.conflicts)):
        raise SeamsError(
            "The rows were edited since the preview, so nothing was reverted. Read the new preview."
        )
    done = revert(workspace, tranche, reason=st.session_state["revert-reason"])
    session.set_view(revert=None)
    return f"Reverted tranche {tranche}, as tranche {done.tranche}."
