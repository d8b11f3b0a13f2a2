"""What the evidence panels share."""

from typing import Any

import pandas as pd
import streamlit as st

from ledger.cases import list_cases
from ledger.curation import list_rows
from pipelines.audit.seams import Seam
from workbench.parts import session


def pick_miss(seam: Seam, miss_ids: list[str]) -> dict[str, Any] | None:
    """The miss in the URL, by default the costliest."""
    workspace = session.workspace()
    rows: dict[str, Any] = {
        row["id"][:12]: row for row in list_rows(workspace, ids=miss_ids).to_dict("records")
    }
    if not rows:
        st.info("No row is on this seam.")
        return None
    stream = workspace.schema.head(seam.head).stream

    def describe(id: str) -> str:
        return f"{id[:6]}: {' '.join((rows[id][stream] or '(empty)').split())[:90]}"

    return rows[
        session.choose(
            st.selectbox, "Miss", "miss", list(rows), format_func=describe, label_visibility="collapsed"
        )
    ]


def asked(label: str, key: str) -> bool:
    """Whether the user has pressed this button, now or earlier in the tab's life. It then goes away."""
    if not st.session_state.get(f"_asked-{key}"):
        st.button(
            label, key=key, type="primary", on_click=st.session_state.update, args=({f"_asked-{key}": True},)
        )
    return bool(st.session_state.get(f"_asked-{key}"))


def show_table(lines: pd.DataFrame, *, most: int = 10, **options: Any) -> Any:
    height = 38 + 28 * max(1, min(most, len(lines)))
    return st.dataframe(lines, hide_index=True, row_height=28, height=height, **options)


def edit_reason(seam: Seam) -> str:
    """The title of the seam's open case, which links an edit to it."""
    cases = list_cases(session.workspace(), status="open")
    return next(
        (case.title for case in cases if (case.head, case.source, case.target) == seam), f"Seam {seam}"
    )
