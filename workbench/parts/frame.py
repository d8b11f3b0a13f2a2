"""What surrounds every page: navigation, messages, running jobs, and errors in plain words."""

import importlib
import logging
from functools import partial
from typing import Any

import streamlit as st

from workbench.parts import jobs, session, text

# Module in workbench/views, which is also the page's URL: its title and icon. In the order of the day.
PAGES = {
    "home": ("Home", "home"),
    "seams": ("Seams", "grid_on"),
    "case": ("Case", "troubleshoot"),
    "release": ("Release", "verified"),
    "review": ("Review", "checklist"),
    "pools": ("Pools", "travel_explore"),
    "importing": ("Import", "upload"),
    "rollouts": ("Rollouts", "forum"),
    "evaluations": ("Evaluations", "percent"),
    "training": ("Training", "show_chart"),
    "decoder": ("Decoder", "tune"),
    "probes": ("Probes", "science"),
    "classify": ("Classify", "edit_note"),
    "guide": ("Label guide", "menu_book"),
}


def run() -> None:
    st.set_page_config("Seam Workbench", "🧵", layout="wide", initial_sidebar_state=200)
    pages = {
        name: st.Page(
            partial(_show, name),
            title=title,
            icon=f":material/{icon}:",
            url_path=name,
            default=name == "home",
        )
        for name, (title, icon) in PAGES.items()
    }
    st.session_state[session.PAGES] = pages
    st.html(text.STYLE)
    st.navigation(list(pages.values()), expanded=True).run()


def _show(name: str) -> None:
    view: Any = importlib.import_module(f"workbench.views.{name}")
    try:
        with session.plain_errors():
            with st.sidebar:
                jobs.running_jobs()
            session.show_messages()
            view.page()
    except Exception as error:
        logging.getLogger(__name__).exception("The page '%s' failed", name)
        cause = text.plain(f"{type(error).__name__}: {error}")
        st.error(f"This page failed; your edits are safe. Reload it, or run `seams check`.\n\n{cause}")
