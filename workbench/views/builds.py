"""A build's funnel, its labels and its warnings, and how it differs from another."""

import pandas as pd
import streamlit as st

from ledger.building import (
    Build,
    diff_builds,
    funnel_reasons,
    funnel_stages,
    get_build,
    label_counts,
    list_builds,
    list_fates,
)
from pipelines.figures import build_funnel, label_distribution
from workbench.parts import session
from workbench.parts.charts import chart, table
from workbench.parts.loop_bar import loop_bar
from workbench.parts.row_card import row_cards
from workbench.parts.text import chips, counted, plain

_LISTED_ROWS = 1000
_NO_ROWS = "choose a reason"


def page() -> None:
    now = loop_bar("Builds")
    if now.build is None:
        st.info("There is no build yet. A build dedupes, splits and caps the promoted rows.")
        session.link("home", "See the next step")
        return
    builds = list_builds(session.workspace())
    names = {
        each.id: f"{each.id}, {each.made_at:%b %d %H:%M}" + ", newest" * (each.id == now.build.id)
        for each in builds.itertuples()
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        id = session.choose(
            st.selectbox,
            "Build",
            "build",
            list(names),
            format_func=names.get,
            width=290,
            label_visibility="collapsed",
        )
        view = session.choose_view(["Contents", "Changes"])
        with st.spinner("Reading the build"):
            made = now.build if id == now.build.id else get_build(session.workspace(), id)
        sizes = f"{made.train:,} train · {made.val:,} val · {made.test:,} test · {made.edge:,} edge"
        st.markdown(f"**{sizes}**", width="stretch", text_alignment="right")
    if view == "Contents":
        _contents(made)
    else:
        _changes(made, names)


def _contents(made: Build) -> None:
    workspace = session.workspace()
    reasons, counts = funnel_reasons(workspace, build=made.id), label_counts(workspace, build=made.id)
    funnel, labels = st.columns(2, gap="medium")
    with funnel:
        st.subheader("Funnel", anchor=False)
        chart(build_funnel(funnel_stages(reasons)))
        for warning in made.warnings:
            st.warning(plain(warning))
        lines = [
            {"reason": plain(each.reason), "rows": f"{each.rows:,}", "why": plain(each.explanation)}
            for each in reasons.itertuples()
        ]
        st.table(lines, hide_index=True, border="horizontal")
    with labels:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader("Labels", anchor=False, width="stretch")
            heads = list(counts["head"].value_counts().index)
            head = session.choose(
                st.selectbox, "Head", "head", heads, width=190, label_visibility="collapsed"
            )
        chart(label_distribution(counts[counts["head"] == head]))
        session.link("settings", "Change the caps and splits")
    sizes = reasons[~reasons["reason"].isin(["candidate", "kept"])].set_index("reason")["rows"].to_dict()
    if not sizes:
        return
    with funnel:
        reason = session.choose(
            st.selectbox,
            "Show the rows",
            "reason",
            [_NO_ROWS, *sizes],
            format_func=lambda name: f"{name} ({sizes[name]:,})" if name in sizes else name,
        )
    if reason != _NO_ROWS:
        fates = list_fates(workspace, build=made.id, reason=reason, limit=_LISTED_ROWS)
        notes = {
            each.row_id: f"<small>Duplicate of</small> {chips([each.other_row[:12]])}"
            for each in fates.itertuples()
            if each.other_row
        }
        _rows(list(fates["row_id"]), notes, f"{made.id}-{reason}")


def _changes(made: Build, names: dict[str, str]) -> None:
    ids = list(names)
    place = ids.index(made.id)
    if not (others := ids[place + 1 :] + ids[:place][::-1]):
        st.info("This is the only build. Edit some rows and press Rebuild, and the difference shows here.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        old = session.choose(st.selectbox, "Compared with", "since", others, format_func=names.get, width=290)
        with st.spinner("Comparing the builds"):
            diff = session.kept(
                ("diff", old, made.id),
                lambda: diff_builds(session.workspace(), old=old, new=made.id, limit=_LISTED_ROWS),
            )
        st.markdown(
            "The training set **changed**." if diff.train_changed else "The training set is **unchanged**."
        )
    splits, labels = st.columns([2, 3], gap="medium")
    with splits:
        st.subheader("By split", anchor=False)
        table(diff.splits)
    with labels:
        st.subheader("By label", anchor=False)
        if diff.labels.empty:
            st.caption("No label was gained or lost.")
        else:
            moved = (diff.labels["gained"] + diff.labels["lost"]).sort_values(ascending=False, kind="stable")
            table(diff.labels.loc[moved.index], rows=7)
    if len(diff.rows):
        notes = {line["id"]: _change(line) for line in diff.rows.to_dict("records")}
        _rows(list(notes), notes, f"{old}-{made.id}")


def _change(line: dict) -> str:
    before, after = (line[side] if pd.notna(line[side]) else "left out" for side in ("before", "after"))
    parts = [
        f"<small>Between these builds</small> {chips([before if before == after else f'{before} → {after}'])}"
    ]
    if "left out" not in (before, after):
        parts += [f"<small>{word}</small> {chips(line[word])}" for word in ("gained", "lost") if line[word]]
    return " ".join(parts)


def _rows(ids: list[str], notes: dict[str, str], key: str) -> None:
    st.subheader("The first " * (len(ids) == _LISTED_ROWS) + counted(len(ids), "row"), anchor=False)
    row_cards(ids, f"builds-{key}", notes=notes)
