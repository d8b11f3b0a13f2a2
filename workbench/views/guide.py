"""The labels of this workspace, with their definitions."""

import pandas as pd
import streamlit as st

from workbench.parts import session
from workbench.parts.text import plain


def page() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Label guide", anchor=False, width="stretch")
        session.link("settings", "Change the labels", view="Labels")
    workspace = session.workspace()
    st.caption("Label what the text does, and give every label whose test is met.")
    for name, head in workspace.schema.heads.items():
        st.subheader(plain(name), anchor=False)
        st.caption(f"{'One label' if head.kind == 'single' else 'Any number'}, read from the {head.stream}.")
        lines = [
            {"label": label, **({head.parent: about.side or ""} if head.parent else {})}
            | {"definition": about.definition + " Set by rule." * bool(about.rule)}
            for label, about in head.labels.items()
        ]
        st.table(pd.DataFrame(lines).map(plain).set_index("label"), border="horizontal")
