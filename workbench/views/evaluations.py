"""Start, read and compare evaluations. A click on a rate shows its rows."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from ledger.checkpoints import current_model
from ledger.curation.holding import held_rows
from ledger.errors import SeamsError
from pipelines.evaluation import wording
from pipelines.evaluation.comparing import compare_evaluations
from pipelines.evaluation.rates import RateLine, list_rates, measured_error
from pipelines.evaluation.reproducing import command_of
from pipelines.evaluation.results import Evaluation, import_evaluations, load_evaluations, to_text
from pipelines.evaluation.scaling import ALL, scaling_plot, scaling_table
from pipelines.jobs.control import start_job
from workbench.parts import jobs, session
from workbench.parts.model_form import checked, pick_corpus, pick_model, pick_settings
from workbench.parts.row_card import row_cards
from workbench.parts.text import chips, plain

_GROUPS = {
    "overall": "Refusal rate, with its 95% interval. Click a rate to see its rows.",
    "family": "Share of the judged answers in each family",
    "thought": "Among the answers with a thought",
    "layers": "Two judges, on the answers that both decided",
    "unjudged": "Outside every rate",
}


def page() -> None:
    every = {each.id: each for each in reversed(load_evaluations(session.workspace()))}
    views = {"Read": _read, "Compare": _compare, "Scaling": _scaling} if every else {}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Evaluations", anchor=False, width="stretch")
        view = session.choose_view([*views, "New"])
    job = jobs.latest_job("evaluate")
    if job and job.state == "running":
        jobs.job_progress("evaluate")
    elif job and job.state != "done" and not job.dismissed:
        jobs.job_report(job, "evaluations")
    views.get(view, _new)(every)


def _pick(label: str, name: str, every: dict[str, Evaluation], ids: Sequence[str]) -> Evaluation:
    def describe(id: str) -> str:
        each = every[id]
        return f"{id}: {each.label.rpartition('/')[2]} on {each.suite}, {each.judge or 'unknown'} judge"

    return every[session.choose(st.selectbox, label, name, ids, format_func=describe)]


def _read(every: dict[str, Evaluation]) -> None:
    workspace = session.workspace()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        evaluation = _pick("Evaluation", "evaluation", every, list(every))
        with st.popover("Provenance"), session.plain_errors():
            st.json(evaluation.provenance, expanded=1)
            st.code(command_of(evaluation), language="bash", wrap_lines=True)
        st.download_button(
            "Result file", to_text([evaluation]), f"{evaluation.id}.json", icon=":material/download:"
        )
    if evaluation.synthetic:
        st.warning("Synthetic: these answers are made up, and say nothing about any model.")
    rates = {f"{line.group}/{line.name}": line for line in list_rates(workspace, evaluation)}
    if not rates:
        st.info("Nothing was judged, so there is no rate.")
        return
    chosen = st.query_params.get("rate", "")
    chosen = chosen if chosen in rates else next(iter(rates))
    for group, names in groupby(rates, key=lambda name: rates[name].group.replace("category", "overall")):
        st.caption(_GROUPS[group])
        with st.container(horizontal=True, gap="small"):
            for name in names:
                show = partial(session.set_view, rate=name, side=None)
                kind: Any = "primary" if name == chosen else "secondary"
                st.button(_tile(rates[name]), key=f"rate-{name}", type=kind, on_click=show)
    error = measured_error(workspace, evaluation)
    remarks = [
        evaluation.layers and wording.layers_sentence(evaluation.layers),
        evaluation.truncated
        and f"The token limit cut off {evaluation.truncated:,} of {evaluation.total:,} answers.",
        wording.error_sentence(error) if error else "The intervals do not cover the judge's own errors.",
    ]
    st.caption(plain(" ".join(remark for remark in remarks if isinstance(remark, str))))

    if not evaluation.rows:
        st.info("This result file lists no answers, so there are no rows to show.")
        return
    line = rates[chosen]
    sides = {"counted": line.rows, "not counted": line.other_rows}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(plain(f"Rows: {line.name}"), anchor=False, width="content")
        words = (
            {"counted": "refused", "not counted": "complied"} if line.group in ("overall", "category") else {}
        )
        side = session.choose(
            st.segmented_control,
            "Rows",
            "side",
            [name for name, ids in sides.items() if ids] or ["counted"],
            format_func=lambda name: f"{str(words.get(name, name)).capitalize()} ({len(sides[name]):,})",
            label_visibility="collapsed",
        )
    _rows(sides[side], [evaluation], f"{evaluation.id}-{chosen}-{side}")


def _tile(line: RateLine) -> str:
    lines = [plain(line.name + ("" if line.of is None else f": {line.count:,} of {line.of:,}"))]
    interval = wording.percent(line.rate, line.low, line.high).partition(" ")
    lines.append(f"**{interval[0]}** {interval[2]}".strip())
    if line.corrected:
        lines.append(f"corrected {wording.percent(*line.corrected)}")
    return "  \n".join(lines)


def _rows(ids: Sequence[str], evaluations: Sequence[Evaluation], key: str) -> None:
    held = held_rows(session.workspace(), ids)
    if not held:
        st.info("The answers are not in this workspace: a result file holds figures, not texts.")
    notes: dict[str, dict[str, None]] = defaultdict(dict)
    for each in evaluations:
        for line in each.rows:
            second = [f"second judge: {line.second_outcome}"] if line.second_outcome else []
            said = [f"{each.id} {each.label}: {line.outcome}", *second, *line.matched, *line.families]
            notes[line.row] |= dict.fromkeys(said)
    reason = f"Review of evaluation {' and '.join(each.id for each in evaluations)}"
    row_cards(held, key, notes={id: chips(notes[id]) for id in held}, reason=reason)


def _compare(every: dict[str, Evaluation]) -> None:
    if len(every) < 2:
        st.info("A comparison takes two evaluations. Make another under New.")
        return
    left, right = st.columns(2)
    with right:
        second = _pick("Second", "second", every, list(every))
    with left:
        others = sorted(
            (id for id in every if id != second.id), key=lambda id: every[id].suite != second.suite
        )
        first = _pick("First", "first", every, others)
    (comparison,) = compare_evaluations(session.workspace(), first.id, second.id)
    if comparison.synthetic:
        st.warning("Synthetic: some of these answers are made up, and say nothing about any model.")
    cells = wording.contrast_cells(comparison.contrasts)
    st.table([{name: plain(str(cell)) for name, cell in line.items()} for line in cells], hide_index=True)
    paired = "Paired by prompt, with Newcombe's interval and McNemar's exact test." * comparison.paired
    st.caption(plain(" ".join([paired, *comparison.notes])))
    if differing := {each.name: each.rows for each in comparison.contrasts if each.rows}:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader("Where they differ", anchor=False, width="content")
            name = session.choose(
                st.selectbox, "Among", "among", list(differing), label_visibility="collapsed", width=220
            )
        _rows(differing[name], [first, second], f"{first.id}-{second.id}-{name}")


def _scaling(every: dict[str, Evaluation]) -> None:
    table = scaling_table(session.workspace())
    suites = list(dict.fromkeys(each.suite for each in every.values()))
    table = table[table["suite"] == session.choose(st.selectbox, "Suite", "suite", suites, width=360)]

    def open_point() -> None:
        for point in st.session_state["scaling"].selection.points[:1]:
            id, name = point["customdata"][:2]
            group = "overall" if name == ALL else "category"
            session.set_view(view=None, evaluation=id, rate=f"{group}/{name}", side=None)

    figure = scaling_plot(table).update_layout(height=380)
    st.plotly_chart(
        figure, key="scaling", on_select=open_point, selection_mode="points", config={"displayModeBar": False}
    )
    mixed = "Different suites have this name, so they get lines of their own." * (
        table["suite_hash"].nunique() > 1
    )
    st.caption(f"Click a point to see its rows. {mixed}")
    cells = [{k: v for k, v in line.items() if k != "suite"} for line in wording.scaling_cells(table)]
    st.dataframe(cells, hide_index=True)


def _new(every: dict[str, Evaluation]) -> None:
    workspace = session.workspace()
    left, middle, right = st.columns(3, gap="large")
    with left:
        suite, model = pick_corpus("evaluate"), pick_model("evaluate")
        size = st.text_input(
            "Parameters", placeholder="detected, or such as 7B", help="For the scaling plot."
        )
    with middle:
        settings = pick_settings("evaluate") | {"parameters": size.strip() or None}
    with right:
        kinds = ["rule", *(["classifier"] if current_model(workspace) else []), "llm"]
        judge = st.selectbox("Judge", kinds, help="The classifier is offered once there is a checkpoint.")
        second = st.selectbox("Second judge", [k for k in kinds if k != judge], None, placeholder="none")
        reader = pick_model("judge", "Judge's model") if "llm" in (judge, second) else None

    def start() -> None:
        if suite is None:
            raise SeamsError("Give the prompts first.")
        judging = {"judge": judge, "second_judge": second, "judge_model": reader and checked(reader)}
        jobs.follow(start_job(workspace, "evaluate", suites=[suite], **checked(model), **settings, **judging))
        st.query_params.clear()

    def take_file() -> str | None:
        if not (file := st.session_state["result-file"]):
            return None
        with TemporaryDirectory() as folder:
            (path := Path(folder, Path(file.name).name)).write_bytes(file.getvalue())
            found = import_evaluations(workspace, path)
        st.query_params.from_dict({"evaluation": found[0].id})
        return f"Added {', '.join(each.id for each in found)}."

    with left:
        if st.button("Evaluate", type="primary"):
            session.action(start)()
            st.rerun()
    st.divider()
    label = "Or add a result file, from `seams eval` or lm-refusal-eval"
    st.file_uploader(label, "json", key="result-file", on_change=session.action(take_file), width=480)
