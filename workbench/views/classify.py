"""Classifying pasted text: raw labels, decoded labels, and the rules between them."""

from typing import Any

import pandas as pd
import streamlit as st

from pipelines.serving.predicting import predict
from workbench.parts import session
from workbench.parts.pickers import pick_checkpoint
from workbench.parts.text import chips, plain


def page() -> None:
    st.title("Classify", anchor=False)
    workspace = session.workspace()
    if (checkpoint := pick_checkpoint(with_weights=True)) is None:
        return
    inputs, outputs = st.columns(2, gap="medium")
    with inputs.form("classify", border=False):
        row = {"prompt": st.text_area("Prompt")}
        if workspace.schema.reads_response:
            row["response"] = st.text_area(
                "Response", height=240, placeholder="It may hold a thought in <think> tags."
            )
        st.form_submit_button("Classify", type="primary")
    if not any(row.values()):
        return
    with outputs:
        with st.spinner("Loading the model"):
            (prediction,) = predict(workspace, [row], checkpoint=checkpoint.id)
        for head in workspace.schema.heads:
            _head(head, workspace.schema.key_of(head), prediction)


def _head(head: str, key: str, prediction: dict[str, Any]) -> None:
    decoded, raw = (
        each[key] if isinstance(each[key], list) else [each[key] or "none"]
        for each in (prediction, prediction["raw"])
    )
    with st.container(border=True):
        own = chips(raw, set(raw) - set(decoded)) or "none"
        st.html(f"<b>{head}</b> {chips(decoded)} <small>raw</small> {own}")
        for change in prediction["changes"]:
            if change["head"] == head:
                st.caption(plain(f"{change['rule']} changed {change['label']}"))
        chances = pd.Series(prediction["probabilities"][head], dtype=float).nlargest(4)
        st.caption(plain(" · ".join(f"{label} {chance:.2f}" for label, chance in chances.items())))
