"""Every row, by filter, ready to edit. No model output is shown, so test rows are reviewed blind."""

import streamlit as st

from ledger.curation import RowFilter, count_rows, list_pools, list_rows
from ledger.curation.listing import SPLITS
from ledger.curation.state import STATUSES
from workbench.parts import session
from workbench.parts.loop_bar import loop_bar
from workbench.parts.row_card import pager, row_card

_ANY = "any"


def page() -> None:
    if not loop_bar("Review").rows:
        st.info("There are no rows to review yet.")
        session.link("importing", "Import a file")
        return
    workspace = session.workspace()
    options = {
        "pool": list(list_pools(workspace)["pool"]),
        "status": list(STATUSES),
        "split": list(SPLITS),
        "label": workspace.schema.label_keys(),
    }
    *columns, search = st.columns([3, 2, 2, 4, 4])
    chosen = {
        name: session.choose(column.selectbox, name.capitalize(), name, [_ANY, *values])
        for column, (name, values) in zip(columns, options.items(), strict=True)
    }
    text = search.text_input("Text", key="text", bind="query-params", placeholder="Words in the row")
    where: RowFilter = {name: value for name, value in chosen.items() if value != _ANY}  # type: ignore[assignment]
    where["text"] = text or None
    if not (count := count_rows(workspace, **where)):
        st.info("No row matches. Loosen a filter.")
        return
    part = pager(count, f"review-{where}")
    for row in list_rows(workspace, limit=part.stop - part.start, offset=part.start, **where).to_dict(
        "records"
    ):
        row_card(row, "review")
