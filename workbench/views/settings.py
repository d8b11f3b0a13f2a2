"""Caps, splits, thresholds and labels. A save is refused if another tab has changed the same settings."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import streamlit as st

from ledger.errors import SeamsError
from ledger.schema import split_key
from pipelines.settings import change_settings, get_settings
from workbench.parts import session
from workbench.parts.label_settings import label_settings
from workbench.parts.text import plain


class _Form:
    """The inputs of one section. Their keys follow the stored values, so they never show outdated ones."""

    def __init__(self, section: str) -> None:
        self.section, self.seen = section, get_settings(session.workspace(), section)
        self.key = f"{section}-{hash(self.seen.model_dump_json())}"
        self._names: list[str] = []

    def number(self, place: Any, name: str, label: str, step: float, **extra: Any) -> None:
        """An input for a key of the section. Its range is checked on saving, by the rules of the file."""
        value = extra.pop("value") if "value" in extra else getattr(self.seen, name)
        key = f"{self.key}-{name}"
        self._names.append(name)
        st.session_state.setdefault(key, value if value is None else type(step)(value))
        form = "%g" if isinstance(step, float) else "%d"
        least = type(step)(0) if name != "seed" else None
        place.number_input(plain(label), least, value=None, step=step, format=form, key=key, **extra)

    def by_label(
        self, table: str, labels: list[str], values: Mapping[str, Any], step: float, unset: str
    ) -> None:
        """An input for each label, in a grid. An empty one has no entry in `table`."""
        for start in range(0, len(labels), 5):
            for column, label in zip(st.columns(5), labels[start : start + 5], strict=False):
                self.number(
                    column, f"{table}.{label}", label, step, value=values.get(label), placeholder=unset
                )

    def save(self, after: str, fixed: Mapping[str, Any]) -> str:
        changes = {name: st.session_state[f"{self.key}-{name}"] for name in self._names}
        saved = change_settings(session.workspace(), self.section, {**fixed, **changes}, seen=self.seen)
        return "Nothing was changed." if saved == self.seen else f"Saved. {after}"


@contextmanager
def _form(section: str, after: str, **fixed: Any) -> Iterator[_Form]:
    form = _Form(section)
    with st.form(form.key, border=False):
        yield form
        st.form_submit_button(
            "Save", type="primary", on_click=session.action(lambda: form.save(after, fixed))
        )


def page() -> None:
    views: dict[str, Callable[[], None]] = {
        "Caps": _caps,
        "Splits": _splits,
        "Thresholds": _thresholds,
        "Gates": _gates,
        "Labels": label_settings,
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Settings", anchor=False, width="stretch")
        view = session.choose_view(list(views))
    try:
        views[view]()
    except SeamsError as error:
        st.error(plain(f"{error} Correct the file, then reload this page."))


def _caps() -> None:
    st.caption(
        "A cap keeps a common label from crowding train. It never touches val, test or an anchor. "
        "A label's own cap replaces the general one."
    )
    with _form("build", "Rebuild, so that the caps count.", caps={}) as form:
        ratio, floor, _ = st.columns([2, 2, 1])
        form.number(
            ratio, "cap_ratio", "General cap, in times the median label", 1.0, placeholder="no general cap"
        )
        form.number(floor, "cap_floor", "The general cap is at least", 100)
        caps = {
            split_key(key)[1]: cap for key, cap in form.seen.capped_labels(session.workspace().schema).items()
        }
        form.by_label("caps", list(caps), caps, 50, "general")
    session.link("builds", "See how many rows each label has")


def _splits() -> None:
    st.caption(
        "A prompt keeps the split of its first build for good, so new shares apply to new prompts only. "
        "Train takes what val and test leave."
    )
    with _form("build", "Rebuild, so that it counts.") as form:
        left, right, _ = st.columns([2, 2, 1])
        form.number(left, "val_share", "Share of val", 0.01)
        form.number(right, "test_share", "Share of test", 0.01)
        form.number(left, "prompt_similarity", "Prompts this alike share a split (0.8 to 1)", 0.01)
        form.number(right, "duplicate_similarity", "Rows this alike are duplicates (0.8 to 1)", 0.01)
        form.number(left, "thin_val", "Warn of a label with fewer val rows than", 1)
        form.number(right, "seed", "Seed", 1)


def _thresholds() -> None:
    heads = {name: head for name, head in session.workspace().schema.heads.items() if head.kind == "multi"}
    if not heads:
        st.info("Every head takes one label a row, so none has thresholds.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        head = session.choose_view(list(heads), "head")
        st.caption("A label fires when its probability reaches its threshold. A change needs no retrain.")
    with _form("decoder", "The next audit uses these thresholds.") as form:
        form.number(st.columns(5)[0], "default_threshold", "Default, for every head", 0.05)
        own = form.seen.thresholds.get(head, {})
        form.by_label(f"thresholds.{head}", heads[head].assignable, own, 0.05, "default")
    session.link("decoder", "Fit them on val, and switch the rules on or off")


def _gates() -> None:
    st.caption("What a checkpoint must show, against the released one, to be released without an override.")
    with _form("gates", "The next run of the gates uses these limits.") as form:
        left, right, _ = st.columns([2, 2, 1])
        form.number(left, "extra_errors", "Extra errors allowed on the first head, each way", 1)
        form.number(right, "broken_probes", "Broken probes allowed in a suite", 1)
        form.number(left, "closed_share", "Share of a case's misses that must be right", 0.05)
        form.number(right, "noise", "A seam is worse if chance explains its growth less often than", 0.01)
        form.number(left, "min_rows", "Too little evidence below this many rows", 1)
