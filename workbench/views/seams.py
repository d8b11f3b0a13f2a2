"""The seam matrix of each head, and the rows behind a cell."""

from typing import Any

import pandas as pd
import streamlit as st

from pipelines.audit.audit import audit
from pipelines.audit.result import Audit
from pipelines.audit.seams import SEAM, Seam, collapse
from pipelines.cases.cases import open_case
from pipelines.figures import seam_matrix
from workbench.parts import session
from workbench.parts.loop_bar import loop_bar
from workbench.parts.pickers import pick_checkpoint
from workbench.parts.row_card import row_cards
from workbench.parts.seam_ends import define_ends
from workbench.parts.text import chips, counted, plain

_SHOWN_METRICS = {"f1": "F1", "kappa": "kappa", "micro_f1": "micro F1", "ece": "calibration error"}


def page() -> None:
    now = loop_bar("Seams")
    if now.build is None:
        st.info("Seams come from a build's val rows, and there is no build yet.")
        session.link("home", "See the next step")
        return
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        if (checkpoint := pick_checkpoint()) is None:
            return
        labels = session.choose(st.segmented_control, "Labels", "labels", ["decoded", "raw"])
        view = session.choose(st.segmented_control, "Rows", "rows", ["wrong", "thin margin"])
    with session.progress_bar() as progress:
        decoded = labels == "decoded"
        result = audit(session.workspace(), checkpoint=checkpoint.id, decoded=decoded, progress=progress)
    before = _previous(result)
    with bar:
        heads = list(result.metrics)
        st.query_params.setdefault("head", next(iter(result.seams["head"]), heads[0]))
        head = session.choose(st.segmented_control, "Head", "head", heads, keep=True)
    if checkpoint.kind == "rough":
        st.warning(
            "This is a rough checkpoint: only its heads are fitted. Expect fewer seams from the proper one."
        )
    if result.notes:
        st.warning(plain(" ".join(result.notes[:2])))
        session.link("decoder", "Open the decoder")
    st.caption(_headline(result, head, before))

    lines = result.misses[result.misses["head"] == head] if view == "wrong" else result.thin_margins(head)
    seams = collapse(lines)
    if seams.empty:
        st.success(_nothing_here(result, head, view))
        return
    known = [Seam(head, *ends) for ends in zip(seams["source"], seams["target"], strict=True)]
    asked = Seam(head, st.query_params.get("source", ""), st.query_params.get("target", ""))
    seam = asked if asked in known else known[0]
    if asked not in known and before is not None and len(before.seam_rows(*asked)):
        st.success(plain(f"No row is left on {asked}."))
    _matrix_and_list(seams, seam, before if view == "wrong" else None)
    _rows(result, seam, lines[(lines["source"] == seam.source) & (lines["target"] == seam.target)])


def _previous(result: Audit) -> Audit | None:
    """The audit that this tab showed before the last rebuild or change of checkpoint."""
    shown = st.session_state.setdefault(f"_audits-{result.decoded}", [])
    if not shown or (shown[-1].build, shown[-1].checkpoint) != (result.build, result.checkpoint):
        shown[:] = [*shown[-1:], result]
    return shown[0] if len(shown) == 2 else None


def _headline(result: Audit, head: str, before: Audit | None) -> str:
    def standing(each: Audit) -> str:
        wrong = each.misses[each.misses["head"] == head]
        return f"{wrong['id'].nunique():,} wrong, loss {wrong['loss'].sum():.1f}"

    metrics = result.metrics[head]
    parts = [f"{counted(int(metrics['rows'] or 0), 'val row')}: **{standing(result)}**"]
    if before:
        parts[0] += f" (before: {standing(before)})"
    names = {key: key.replace("_", " ") for key in metrics if key.endswith("_accuracy")} | _SHOWN_METRICS
    parts += [f"{name} {metrics[key]:.3f}" for key, name in names.items() if metrics.get(key) is not None]
    if result.left_out:
        parts.append(f"{result.left_out:,} left out (trained on, or not predicted)")
    return " · ".join(parts)


def _nothing_here(result: Audit, head: str, view: str) -> str:
    if not result.metrics[head]["rows"]:
        return "No val row has a label on this head. Label some on the Review page, then rebuild."
    if view == "wrong":
        return "No val row is wrong on this head. Switch to *thin margin* for those that nearly are."
    return "No right row has a thin margin on this head."


def _matrix_and_list(seams: pd.DataFrame, seam: Seam, before: Audit | None) -> None:
    # A new key for each choice clears the other widget's selection.
    key = f"{seam.head}-{seam.source}-{seam.target}"

    def pick(source: str, target: str) -> None:
        session.set_view(source=source, target=target)

    def clicked_cell() -> None:
        for point in st.session_state[f"matrix-{key}"].selection.points:
            pick(point["y"], point["x"])

    def clicked_line() -> None:
        for line, _ in st.session_state[f"list-{key}"].selection.cells:
            pick(*seams.loc[line, ["source", "target"]])

    matrix, ranked = st.columns([11, 9])
    figure = seam_matrix(seams, selected=(seam.source, seam.target))
    matrix.plotly_chart(
        figure,
        key=f"matrix-{key}",
        on_select=clicked_cell,
        selection_mode="points",
        config={"displayModeBar": False},
    )
    shown = seams.drop(columns="head")
    columns: dict[str, Any] = {
        "source": st.column_config.TextColumn(width=140),
        "target": st.column_config.TextColumn(width=140),
        "rows": st.column_config.NumberColumn(width=45),
        "loss": st.column_config.NumberColumn(format="%.1f", width=50),
    }
    if before is not None:
        old = seams.merge(before.seams, "left", SEAM, suffixes=("", "_before"))
        shown["change"] = (old["loss"] - old["loss_before"].fillna(0)).round(1)
        columns["change"] = st.column_config.NumberColumn(
            "±", format="%+.1f", width=50, help="Change in loss."
        )
    ranked.dataframe(
        shown,
        key=f"list-{key}",
        on_select=clicked_line,
        selection_mode="single-cell",
        hide_index=True,
        column_config=columns,
        row_height=28,
        height=min(figure.layout.height, 35 + 28 * len(shown)),
    )


def _rows(result: Audit, seam: Seam, lines: pd.DataFrame) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(plain(f"{seam}: {counted(len(lines), 'row')}"), anchor=False, width="content")
        about = "Freeze these rows, to learn why and to prove a fix. An open case is a gate of every release."
        if len(result.seam_rows(*seam)) and st.button("Open as a case", type="primary", help=about):
            frozen: dict[str, Any] = {"checkpoint": result.checkpoint, "decoded": result.decoded}
            case = open_case(session.workspace(), seam.source, seam.target, head=seam.head, **frozen)
            session.go_to("case", case=str(case.id))
    define_ends(seam)

    def notes(ids: list[str]) -> dict[str, str]:
        said = result.outcomes[(result.outcomes["head"] == seam.head) & result.outcomes["id"].isin(ids)]
        return {
            each.id: f"<small>Audited as</small> {_beside(each.gold, each.predicted)} "
            f"<small>model says</small> {_beside(each.predicted, each.gold)} "
            f"<small>loss {each.loss:.2f}</small>"
            for each in said.itertuples()
        }

    row_cards(lines["id"].tolist(), "-".join(seam), notes=notes, reason=f"Seam {seam}")


def _beside(labels: list[str], others: list[str]) -> str:
    """`labels` as HTML, with those that `others` lacks marked."""
    return chips(labels, set(labels) - set(others)) or "none"
