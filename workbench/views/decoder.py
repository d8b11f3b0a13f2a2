"""The decoder: what each rule fixes and breaks on val, and the thresholds."""

from typing import Any

import streamlit as st

from ledger.building import get_build
from pipelines.audit.calibration import calibrate, rule_effects
from pipelines.audit.decoder import Decoder, load_decoder
from pipelines.audit.trend import missing_scores
from pipelines.settings import change_settings
from workbench.parts import session
from workbench.parts.charts import table
from workbench.parts.pickers import pick_checkpoint
from workbench.parts.row_card import row_cards
from workbench.parts.scoring import all_scored
from workbench.parts.text import plain


def page() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Decoder", anchor=False, width="stretch")
        session.link("settings", "Set thresholds by hand", view="Thresholds")
    workspace = session.workspace()
    st.caption(
        "Thresholds and rules turn a head's probabilities into labels. Changing them needs no retrain."
    )
    if (checkpoint := pick_checkpoint()) is None:
        return
    decoder = load_decoder(workspace)

    def measure() -> tuple[Any, Any] | None:
        if not all_scored(
            missing_scores(workspace, [checkpoint.id]), "seam_trend", checkpoints=[checkpoint.id]
        ):
            return None
        with st.spinner("Trying each rule on val"):
            effects = rule_effects(workspace, checkpoint=checkpoint.id)
            return effects, calibrate(workspace, checkpoint=checkpoint.id, save=False)

    key = ("decoder", checkpoint.id, get_build(workspace).id, decoder.model_dump_json())
    if (found := session.kept(key, measure)) is None:
        return
    effects, fitted = found

    rules, thresholds = st.columns([2, 3], gap="medium")
    with rules:
        st.subheader("Rules, on val", anchor=False)
        table(effects.drop(columns=["fixed_rows", "broken_rows"]))
        if names := [rule.name for rule in decoder.rules]:
            st.session_state["rules-on"] = [rule.name for rule in decoder.rules if rule.enabled]
            st.pills(
                "Switched on",
                names,
                selection_mode="multi",
                key="rules-on",
                on_change=session.action(lambda: _switch(decoder)),
                format_func=plain,
                wrap=True,
            )
    with thresholds:
        st.subheader("Thresholds fitted on val", anchor=False)
        if fitted.labels.empty:
            st.info("No multi-label head has a val row with a label, so there is nothing to fit.")
        else:
            table(fitted.labels.drop(columns="head").round(2))
            use = session.action(lambda: _save(decoder, thresholds=fitted.decoder.thresholds))
            st.button("Use these thresholds", on_click=use, disabled=fitted.decoder == decoder)
            st.caption("F1 is on the rows that they were fitted to, so new rows will gain less.")

    changed = {
        f"{each.rule} {verb} on {each.head}": ids
        for each in effects.itertuples()
        for verb, ids in (("broke", each.broken_rows), ("fixed", each.fixed_rows))
        if ids
    }
    options = ["choose a rule", *changed]
    if (
        changed
        and (choice := session.choose(st.selectbox, "Show the rows that", "rows", options, width=400))
        in changed
    ):
        row_cards(changed[choice], "decoder")


def _switch(seen: Decoder) -> str:
    on = st.session_state["rules-on"]
    return _save(seen, rules=[rule.model_dump() | {"enabled": rule.name in on} for rule in seen.rules])


def _save(seen: Decoder, **changes: object) -> str:
    change_settings(session.workspace(), "decoder", changes, seen=seen)
    return "The decoder is saved."
