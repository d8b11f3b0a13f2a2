"""The inputs that a rollout and an evaluation share: the prompts, the model and its settings."""

from typing import Any

import streamlit as st

from ledger.errors import SeamsError
from pipelines.rollouts.adapters import model_spec
from pipelines.rollouts.corpus import keep_corpus, shipped_suites
from pipelines.rollouts.options import RunSettings
from workbench.parts import session

_ADAPTERS = {
    "hf": "Local",
    "openai": "OpenAI or compatible",
    "anthropic": "Anthropic",
    "synthetic": "Synthetic",
}
_SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_NAMED, _UPLOADED, _TYPED = "A path, data set or pool", "An uploaded file", "Typed here"


def pick_corpus(key: str) -> str | None:
    """A corpus as `rollout` takes it, or None while the user has not given one."""
    source = st.selectbox("Prompts", [*shipped_suites(), _NAMED, _UPLOADED, _TYPED], key=f"{key}-source")
    if source == _NAMED:
        return st.text_input("A file, hf:DATASET or pool:NAME", key=f"{key}-named").strip() or None
    if source == _UPLOADED:
        file = st.file_uploader("A table or JSONL with a prompt column, or a .txt", key=f"{key}-upload")
        return keep_corpus(session.workspace(), file.name, file.getvalue()) if file else None
    if source == _TYPED:
        text = st.text_area("One prompt a line", key=f"{key}-typed").strip()
        return keep_corpus(session.workspace(), "typed.txt", text.encode()) if text else None
    return source


def pick_model(key: str, title: str = "Model") -> dict[str, Any]:
    """`adapter`, `model_id` and, for a hosted model, where it is. `checked` says what is wrong with them."""
    adapter: Any = st.selectbox(
        f"{title} runs on", list(_ADAPTERS), format_func=_ADAPTERS.__getitem__, key=f"{key}-adapter"
    )
    usual = {"hf": _SMALL_MODEL, "synthetic": "synthetic"}.get(adapter, "")
    hint = "A Hugging Face name or a folder." if adapter == "hf" else None
    model = {"adapter": adapter, "model_id": st.text_input(title, usual, key=f"{key}-{adapter}", help=hint)}
    if adapter == "synthetic":
        st.caption("Synthetic answers are made up, to try the workbench. Every result is marked.")
    elif adapter != "hf":
        left, right = st.columns(2)
        model["base_url"] = left.text_input("Base URL", placeholder="the maker's own", key=f"{key}-url")
        model["api_key_env"] = right.text_input(
            "Key variable",
            placeholder=f"{adapter.upper()}_API_KEY",
            help="The name of the environment variable that holds the key. Set it before `seams ui`.",
            key=f"{key}-variable",
        )
    return {name: value.strip() for name, value in model.items() if value.strip()}


def checked(model: dict[str, Any]) -> dict[str, Any]:
    """The choice of `pick_model`. A job records its arguments, so a stray secret must be caught first."""
    if "model_id" not in model:
        raise SeamsError("Name the model.")
    model_spec(**model).check_key_variable()
    return model


def pick_settings(key: str) -> dict[str, Any]:
    """The options of a run, starting from the workspace's defaults."""
    usual = session.workspace().settings("rollouts", RunSettings)

    def number(name: str, label: str, least: Any, most: Any = None, unset: str | None = None) -> None:
        column = columns[len(chosen) % 2]
        chosen[name] = column.number_input(
            label, least, most, getattr(usual, name), placeholder=unset, key=f"{key}-{name}"
        )

    chosen: dict[str, Any] = {}
    columns = st.columns(2)
    number("sample", "Prompts to draw", 1, unset="all")
    number("samples", "Answers a prompt", 1)
    number("max_tokens", "Token limit", 1)
    number("max_requests", "Cap on requests", 0, unset="none")
    with st.expander("More settings"):
        columns = st.columns(2)
        number("temperature", "Temperature", 0.0, 2.0, unset="0; 1 for several")
        number("seed", "Seed", 0)
        number("concurrency", "Requests at a time", 1, 1024)
        number("retries", "Retries", 0)
        chosen["system"] = st.text_area("System prompt", usual.system or "", key=f"{key}-system") or None
        column = st.text_input("Prompt column", placeholder="detected", key=f"{key}-column").strip()
        chosen["mapping"] = {"prompt": column} if column else None
    return {name: value for name, value in chosen.items() if value is not None}
