"""What the two ends of a seam mean."""

import streamlit as st

from pipelines.audit.seams import NONE, Seam
from workbench.parts import session
from workbench.parts.text import plain


def define_ends(seam: Seam) -> None:
    labels = session.workspace().schema.head(seam.head).labels
    meanings = {name: label.definition for name, label in labels.items()}
    meanings[NONE] = (
        f"The model adds {seam.target}, and misses no label."
        if seam.source == NONE
        else f"The model misses {seam.source}, and puts no label in its place."
    )
    lines = (plain(f"{name}: {meanings[name]}") for name in seam[1:] if name in meanings)
    st.caption("  \n".join(lines), width="stretch")
