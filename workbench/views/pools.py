"""Each pool's yield, the ways to mine one, and the guard."""

from functools import partial

import pandas as pd
import streamlit as st

from ledger.curation import list_pools
from pipelines.jobs.control import start_job
from pipelines.mining.finding import find_disputed, find_similar, find_text, find_unsure
from pipelines.mining.guard import Guard, guard, split_tranche
from pipelines.mining.readings import pool_scores
from pipelines.mining.sifting import LARGE
from workbench.parts import jobs, session
from workbench.parts.loop_bar import loop_bar
from workbench.parts.queue import review_queue
from workbench.parts.row_card import row_cards
from workbench.parts.text import counted, plain

_SEARCH, _UNSURE, _DISPUTED, _LIKE, _GUARD = "Search", "Unsure", "Judges disagree", "More like this", "Guard"


def page() -> None:
    now = loop_bar("Pools")
    if (pools := list_pools(session.workspace())).empty:
        st.info("A pool is a named set of rows, imported or rolled out. There is none yet.")
        session.link("importing", "Import a file")
        return
    share = st.column_config.NumberColumn(format="percent", help="The promoted share of the reviewed rows.")
    st.dataframe(
        pools[::-1],
        hide_index=True,
        column_config={"yield": share},
        placeholder="",
        row_height=28,
        height=38 + 28 * min(len(pools), 4),
    )
    names = list(pools[::-1].sort_values("candidates", key=lambda x: x == 0, kind="stable")["pool"])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        pool = session.choose(st.selectbox, "Pool", "pool", names, keep=True, width=300)
        session.set_view(pool=pool)  # Deciding on its last candidate would otherwise change the default.
        ways = [_SEARCH, _UNSURE, _DISPUTED, _LIKE, _GUARD]
        way = session.choose(st.segmented_control, "Find", "find", ways)
        count = session.choose(st.selectbox, "Rows", "count", [10, 25, 50, 100], width=90)
        session.link("review", "Review them all", queue="pool", pool=pool)
    if way == _GUARD:
        if now.checkpoints:
            _scoring(pool)
        _guard(pool)
    elif way in (_UNSURE, _DISPUTED) and not now.checkpoints:
        st.info("This needs a checkpoint. Press Train first.")
    elif way in (_UNSURE, _DISPUTED) and not _scoring(pool) and not _first_pass(pools, pool):
        st.info("Score the pool first.")
    elif (queue := _found(pool, way, count)) is not None:
        if queue.empty:
            st.info("No candidate of this pool fits.")
        review_queue(queue, way, anchor=False, reason=f"Mined from {pool}", more_like=_more_like)


def _scoring(pool: str) -> bool:
    """Show how far the pool is scored, and say whether that is all of it."""
    scores, job = pool_scores(session.workspace(), pool), jobs.latest_job("score_pool")
    if job and job.state == "running":
        jobs.job_progress("score_pool")
    elif scores.scored + scores.unscored + scores.sealed:
        with st.container(horizontal=True, vertical_alignment="center"):
            if scores.unscored:
                start = partial(start_job, session.workspace(), "score_pool", pool=pool)
                st.button("Score the pool", on_click=session.action(lambda: jobs.follow(start())))
            st.caption(plain(scores.summary))
    return not scores.unscored


def _first_pass(pools: pd.DataFrame, pool: str) -> bool:
    """Whether the user would rather search a large pool than score it all."""
    return pools.set_index("pool")["candidates"][pool] > LARGE and st.toggle(
        "Search it with a first pass", help="The model then reads only the rows that a cheap guess picks."
    )


def _found(pool: str, way: str, count: int) -> pd.DataFrame | None:
    workspace = session.workspace()
    if way == _SEARCH:
        with st.container(horizontal=True, vertical_alignment="center"):
            text = session.typed("Text", "text", placeholder="Words in the row", label_visibility="collapsed")
            regex = st.toggle("Regular expression")
        return find_text(workspace, text, regex=regex, pools=[pool], count=count)
    if way == _DISPUTED:
        with session.progress_bar() as progress:
            return find_disputed(workspace, pools=[pool], count=count, progress=progress)
    if way == _UNSURE:
        heads = list(workspace.schema.heads)
        head = session.choose(st.segmented_control, "Head", "head", heads, label_visibility="collapsed")
        with session.progress_bar() as progress:
            return find_unsure(workspace, pools=[pool], head=head, count=count, progress=progress)
    if not (like := st.query_params.get("like")):
        st.info("Press *More like this* on a row that another search has found.")
        return None
    with st.expander(f"Like row {plain(like[:12])}"):
        row_cards([like], "like")
    with session.progress_bar() as progress:
        return find_similar(workspace, like, pools=[pool], count=count, progress=progress)


def _more_like(id: str) -> None:
    session.set_view(find=_LIKE, like=id[:12])


def _guard(pool: str) -> None:
    checked = guard(session.workspace(), pool=pool, sample=0)
    for warning in checked.warnings:
        st.warning(plain(warning))
    if not checked.mixed:
        st.success(
            f"No mix was found in {counted(checked.rows, 'row')}; the model has read {checked.read:,}."
        )
    if not checked.parts:
        return
    sizes = {part.name: f"{part.name} ({len(part.ids):,})" for part in checked.parts}
    with st.form(f"split-{pool}", border=False):
        for part in checked.parts:
            st.checkbox(plain(sizes[part.name]), not part.suspect, key=f"part-{pool}-{part.name}")
        if any(part.lacks for part in checked.parts):
            st.toggle("Add the lacking label, and promote those rows too", key=f"mend-{pool}")
        with st.container(horizontal=True, vertical_alignment="center"):
            split = session.action(partial(_split, pool, checked))
            st.form_submit_button("Promote the ticked parts", type="primary", on_click=split)
            st.caption("Each becomes its own tranche. The others stay candidates, or go to edge if promoted.")
    shown = st.selectbox("Rows of", checked.parts, format_func=lambda part: sizes[part.name], width=500)
    row_cards(shown.ids, f"part-{checked.parts.index(shown)}")


def _split(pool: str, checked: Guard) -> str:
    keep = [part.name for part in checked.parts if st.session_state[f"part-{pool}-{part.name}"]]
    made = split_tranche(
        session.workspace(), checked, keep=keep, mend=st.session_state.get(f"mend-{pool}", False)
    )
    return " ".join(f"Tranche {each.tranche}, {name}." for name, each in made.items()) or "Nothing to change."
