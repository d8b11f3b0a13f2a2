"""The decoder: what each rule fixes and breaks on val, and the thresholds."""

import streamlit as st

from pipelines.audit.calibration import calibrate, rule_effects
from pipelines.audit.decoder import Decoder, load_decoder, save_decoder
from workbench.parts import session
from workbench.parts.pickers import pick_checkpoint
from workbench.parts.row_card import row_cards
from workbench.parts.text import plain


def page() -> None:
    st.title("Decoder", anchor=False)
    workspace = session.workspace()
    st.caption(
        plain(f"Thresholds and rules are in {workspace.decoder_path}. Changing them needs no retrain.")
    )
    if (checkpoint := pick_checkpoint()) is None:
        return
    decoder = load_decoder(workspace)
    with session.progress_bar() as progress:
        effects = rule_effects(workspace, checkpoint=checkpoint.id, progress=progress)
    fitted = calibrate(workspace, checkpoint=checkpoint.id, save=False)

    rules, thresholds = st.columns([2, 3], gap="medium")
    with rules:
        st.subheader("Rules, on val", anchor=False)
        st.dataframe(effects.drop(columns=["fixed_rows", "broken_rows"]), hide_index=True, row_height=28)
        if names := [rule.name for rule in decoder.rules]:
            st.session_state["rules-on"] = [rule.name for rule in decoder.rules if rule.enabled]
            st.pills(
                "Switched on",
                names,
                selection_mode="multi",
                key="rules-on",
                on_change=session.action(_switch),
                format_func=plain,
            )
    with thresholds:
        st.subheader("Thresholds fitted on val", anchor=False)
        if fitted.labels.empty:
            st.info("No multi-label head has a val row with a label, so there is nothing to fit.")
        else:
            st.dataframe(
                fitted.labels.drop(columns="head").round(2), hide_index=True, row_height=28, height=320
            )
            use = session.action(lambda: _use(fitted.decoder))
            st.button("Use these thresholds", on_click=use, disabled=fitted.decoder == decoder)
            st.caption("F1 is on the rows that they were fitted to, so new rows will gain less.")

    changed = {
        f"{each.rule} {verb} on {each.head}": ids
        for each in effects.itertuples()
        for verb, ids in (("broke", each.broken_rows), ("fixed", each.fixed_rows))
        if ids
    }
    if changed and (choice := st.selectbox("Show the rows that", list(changed), index=None, width=400)):
        row_cards(changed[choice], "decoder")


def _switch() -> str:
    decoder, on = load_decoder(session.workspace()), st.session_state["rules-on"]
    rules = tuple(rule.model_copy(update={"enabled": rule.name in on}) for rule in decoder.rules)
    return _use(decoder.model_copy(update={"rules": rules}))


def _use(decoder: Decoder) -> str:
    save_decoder(session.workspace(), decoder)
    return "The decoder is saved."
