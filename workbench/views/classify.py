"""Classifying pasted text: raw labels, decoded labels, and the rules between them."""

from typing import Any
from urllib.parse import urlencode

import streamlit as st

from ledger.checkpoints import current_model
from workbench.parts import session
from workbench.parts.pickers import pick_checkpoint
from workbench.parts.text import chips, escaped, plain

_LONGEST_URL = 6000  # Servers and proxies refuse much more.


def page() -> None:
    st.title("Classify", anchor=False)
    workspace = session.workspace()
    inputs, outputs = st.columns(2, gap="medium")
    in_use = current_model(workspace)
    with inputs:
        checkpoint = pick_checkpoint(with_weights=True, default=in_use.id if in_use else None)
    if checkpoint is None:
        return
    fields = ["prompt", "response"] if workspace.schema.reads_response else ["prompt"]
    linked = {name: st.query_params.get(name, "") for name in fields}
    if linked != st.session_state.get("_classified") or "classify-prompt" not in st.session_state:
        st.session_state.update(
            {f"classify-{name}": text for name, text in linked.items()}, _classified=linked
        )

    def remember() -> None:
        typed = {name: st.session_state[f"classify-{name}"] for name in fields}
        shared = typed if len(urlencode(typed)) <= _LONGEST_URL else dict.fromkeys(fields, "")
        st.session_state["_classified"] = shared
        session.set_view(**{name: text or None for name, text in shared.items()})

    with inputs.form("classify", border=False):
        row = {"prompt": st.text_area("Prompt", key="classify-prompt")}
        if "response" in fields:
            hint = "It may hold a thought in <think> tags."
            row["response"] = st.text_area("Response", height=300, placeholder=hint, key="classify-response")
        st.form_submit_button("Classify", type="primary", on_click=remember)
    with outputs:
        if not any(row.values()):
            st.info("Paste some text and press Classify, or Ctrl+Enter. Nothing is added to the ledger.")
            return
        if not row.get("response", "-").strip():
            st.warning("The response is empty. The labels describe a response, so these mean little.")
        with st.spinner("Loading the model. The first time takes a few seconds."):
            from pipelines.serving.predicting import predict

            (prediction,) = predict(workspace, [row], checkpoint=checkpoint.id)
        for head in workspace.schema.heads:
            _head(head, workspace.schema.key_of(head), prediction)


def _head(head: str, key: str, prediction: dict[str, Any]) -> None:
    decoded, raw = (
        each[key] if isinstance(each[key], list) else [each[key] or "none"]
        for each in (prediction, prediction["raw"])
    )
    with st.container(border=True, gap="xsmall"):
        own = f" <small>raw</small> {chips(raw, set(raw) - set(decoded)) or 'none'}"
        st.html(f"<b>{escaped(head)}</b> {chips(decoded) or 'none'}{own * (set(raw) != set(decoded))}")
        chances = sorted(prediction["probabilities"][head].items(), key=lambda pair: -pair[1])
        remarks = [" · ".join(f"{label} {chance:.2f}" for label, chance in chances[:4])]
        remarks += [
            f"The decoder's step “{each['rule']}” {_effect(each['label'], raw, decoded)} {each['label']}."
            for each in prediction["changes"]
            if each["head"] == head
        ]
        st.caption("  \n".join(map(plain, remarks)))


def _effect(label: str, raw: list[str], decoded: list[str]) -> str:
    if label in decoded:
        return "reordered" if label in raw else "added"
    return "dropped" if label in raw else "touched"
