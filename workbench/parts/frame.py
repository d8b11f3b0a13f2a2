"""What surrounds every page: navigation, messages, running jobs, and errors in plain words."""

import importlib
from functools import partial
from pathlib import Path

import streamlit as st

from ledger.errors import SeamsError
from workbench.parts import jobs, session, text

# By the part of the day. A module in workbench/views, which is also the page's URL: its title and icon.
GROUPS = {
    "": {"home": ("Home", "home")},
    "Find and fix": {
        "seams": ("Seams", "grid_on"),
        "case": ("Case", "troubleshoot"),
        "review": ("Review", "checklist"),
    },
    "Add rows": {
        "pools": ("Pools", "travel_explore"),
        "importing": ("Import", "upload"),
        "rollouts": ("Rollouts", "forum"),
    },
    "Train and gate": {
        "builds": ("Builds", "inventory_2"),
        "training": ("Training", "show_chart"),
        "decoder": ("Decoder", "tune"),
        "probes": ("Probes", "science"),
        "release": ("Release", "verified"),
    },
    "Use": {"classify": ("Classify", "edit_note"), "evaluations": ("Evaluations", "percent")},
    "Workspace": {
        "history": ("History", "history"),
        "jobs": ("Jobs", "pending_actions"),
        "guide": ("Label guide", "menu_book"),
        "settings": ("Settings", "settings"),
    },
}
PAGES = {name: about for group in GROUPS.values() for name, about in group.items()}
_STYLE = Path(__file__).with_name("frame.css")


def run() -> None:
    st.set_page_config(page_icon="🧵", layout="wide", initial_sidebar_state=200)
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
    st.html(_STYLE)
    page = st.navigation(
        {part: [pages[name] for name in group] for part, group in GROUPS.items()}, expanded=True
    )
    st.set_page_config(f"{page.title} · Seam Workbench")
    page.run()


def _show(name: str) -> None:
    try:
        with st.sidebar:
            running = jobs.running_jobs()
        with session.show_messages():
            if name != "jobs":
                jobs.wait_for_ledger(running)
        importlib.import_module(f"workbench.views.{name}").page()
    except Exception as error:
        st.error(text.plain(session.explained(error)))
        if st.query_params:
            session.link(name, f"Open {PAGES[name][0]} afresh")
        elif name != "home" and isinstance(error, SeamsError):
            session.link("home", "See the next step")
