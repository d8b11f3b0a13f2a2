"""Importing files, with a preview of how they are read."""

import shutil
from pathlib import Path

import pandas as pd
import streamlit as st

from ledger.errors import SeamsError
from ledger.importing import ImportPreview, ReadOptions, import_files, preview_import
from pipelines.mining.guard import quick_guard
from workbench.parts import session
from workbench.parts.text import counted, plain


def page() -> None:
    st.title("Import", anchor=False)
    workspace, round_ = session.workspace(), st.session_state.setdefault("_imports", 0)
    upload, typed = st.columns(2)
    uploads = upload.file_uploader("Files", accept_multiple_files=True, key=f"upload-{round_}")
    place = typed.text_input("Or a file or folder on this machine, or hf:NAME", key=f"path-{round_}")
    paths: list[str | Path] = [place.strip()] if place.strip() else []
    for file in uploads:
        paths.append(path := workspace.cache / "uploads" / file.file_id / Path(file.name).name)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.getvalue())
    if not paths:
        st.caption("CSV, TSV, xlsx, JSON, JSONL, Parquet and Arrow; chat, batch and eval logs.")
        return

    try:
        preview, options = _preview(paths)
    except SeamsError as error:
        st.error(plain(str(error)))
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        pool = st.text_input("Pool", preview.pool, width=260)
        promote = st.checkbox("Promote the rows, so that they are built", bool(preview.labels))
        pressed = st.button("Import", type="primary", disabled=not preview.rows)
    _show(preview)
    if pressed:
        with session.progress_bar() as progress:
            done = import_files(workspace, paths, pool=pool, promote=promote, progress=progress, **options)
            mixed = done.promoted and quick_guard(workspace, tranche=done.tranche, progress=progress)
        session.tell(
            f"Pool {done.pool}: {done.added:,} added, {done.known:,} known, {done.rejected:,} rejected."
        )
        if done.rejected_file:
            session.tell(
                f"The rejected records, with line and cause, are in {done.rejected_file}", failed=True
            )
        for file in uploads:
            shutil.rmtree(workspace.cache / "uploads" / file.file_id, ignore_errors=True)
        st.session_state["_imports"] += 1
        if mixed:
            session.go_to("pools", pool=done.pool, find="Guard")
        session.go_to("home")


def _preview(paths: list[str | Path]) -> tuple[ImportPreview, ReadOptions]:
    """The preview under the mapping that the user has typed."""
    workspace = session.workspace()
    with st.expander("Map columns and labels"):
        fields = ["prompt", "response", "thought", *workspace.schema.heads]
        columns = st.columns(4)
        mapping = {
            name: columns[at % 4].text_input(f"Column for {name}", placeholder="detected").strip()
            for at, name in enumerate(fields)
        }
        lines = st.text_area("Label values, one VALUE=LABEL a line").splitlines()
    if unreadable := [line for line in lines if line.strip() and "=" not in line]:
        raise SeamsError(f"Write VALUE=LABEL, not '{unreadable[0]}'.")
    options: ReadOptions = {
        "mapping": {name: column for name, column in mapping.items() if column},
        "label_map": {
            value.strip(): label.strip()
            for value, _, label in (line.rpartition("=") for line in lines)
            if value
        },
    }
    return preview_import(workspace, paths, limit=2000, **options), options


def _show(preview: ImportPreview) -> None:
    part = "" if preview.complete else " in the part that was read"
    st.subheader(
        f"Preview: {counted(preview.rows, 'row')}, {preview.rejected:,} rejected{part}", anchor=False
    )
    for file in preview.files[:6]:
        read_as = ", ".join(
            filter(None, (file.container, file.format, file.preset and f"preset {file.preset}"))
        )
        st.caption(
            plain(f"{file.source} ({read_as}): " + ", ".join(f"{k} ← {v}" for k, v in file.mapping.items()))
        )
    for note in preview.notes:
        st.info(plain(note))
    if preview.first_rows:
        st.dataframe(
            pd.DataFrame(preview.first_rows)[["line", "prompt", "response", "thought", "labels"]],
            hide_index=True,
        )
    if preview.first_rejected:
        st.dataframe(pd.DataFrame(map(vars, preview.first_rejected)), hide_index=True)
