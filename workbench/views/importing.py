"""Importing files, with a preview of how they are read. The upload and its mapping are kept in the URL."""

import re
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from ledger.errors import SeamsError
from ledger.importing import ImportPreview, ReadOptions, preview_import
from ledger.importing.peeking import Peek, peek
from ledger.schema import split_key
from pipelines.jobs.control import start_job
from pipelines.uploads import discard_upload, import_upload, is_large, keep_upload, upload_paths
from workbench.parts import jobs, session
from workbench.parts.charts import table
from workbench.parts.text import chips, counted, plain, shortened

_COLUMN, _VALUE = "column.", "value."  # How the parameters of the mapping begin.
_UNREAD, _UNKNOWN = "(not read)", "(unknown)"
_ASKED = "_import-asked"
_PREVIEWED_ROWS, _SHOWN_VALUES = 2000, 32


def page() -> None:
    st.title("Import", anchor=False)
    if asked := st.session_state.get(_ASKED):
        if asked["upload"] == st.query_params.get("upload"):
            with session.plain_errors():
                _import(**asked)
        else:  # The page was left meanwhile.
            del st.session_state[_ASKED]
    try:
        paths = upload_paths(session.workspace(), upload) if (upload := st.query_params.get("upload")) else []
    except SeamsError as error:
        st.info(plain(str(error)))
        paths = []
    if not (upload and paths):
        _choose_files()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(chips(shortened(Path(path).name, 60) for path in paths[:12]), width="stretch")
        st.button("Choose other files", type="tertiary", on_click=partial(_discard, upload))
    with session.plain_errors():
        _prepare(upload, paths)


def _choose_files() -> None:
    def keep() -> None:
        files = [(file.name, file.getvalue()) for file in st.session_state["files"]]
        if (place := st.session_state["place"].strip()) or files:
            st.query_params.from_dict({"upload": keep_upload(session.workspace(), files, place=place)})

    st.caption(
        "CSV, TSV, xlsx, JSON, JSONL, Parquet and Arrow; chat, batch and eval logs. "
        "You see how they are read, and can change it, before anything is imported."
    )
    upload, typed = st.columns(2, gap="medium")
    upload.file_uploader("Files", accept_multiple_files=True, key="files", on_change=session.action(keep))
    typed.text_input(
        "Or a file or folder on this machine, or hf:NAME", key="place", on_change=session.action(keep)
    )


def _discard(upload: str) -> None:
    discard_upload(session.workspace(), upload)
    st.query_params.clear()


def _prepare(upload: str, paths: list[str]) -> None:
    workspace = session.workspace()
    mapping, label_map = (
        {name.removeprefix(start): value for name, value in st.query_params.items() if name.startswith(start)}
        for start in (_COLUMN, _VALUE)
    )
    options: ReadOptions = {
        "mapping": {name: "" if column == _UNREAD else column for name, column in mapping.items()},
        "label_map": {value: None if label == _UNKNOWN else label for value, label in label_map.items()},
    }
    changed = [Path(path).stat().st_mtime_ns for path in paths if Path(path).exists()]
    key, preview, failure = (upload, *changed, workspace.schema.fingerprint()), None, ""
    with st.spinner("Reading the first rows"):
        sample = session.kept(("peek", *key), lambda: peek(workspace.schema, paths))
        try:
            preview = session.kept(
                ("preview", *key, repr(options)),
                lambda: preview_import(workspace, paths, limit=_PREVIEWED_ROWS, show=5, **options),
            )
        except SeamsError as error:
            failure = str(error)
    detected = {
        name: column
        for file in (preview.files[::-1] if preview else ())
        for name, column in file.mapping.items()
    }
    _map_columns(sample, detected, mapping)
    _map_values(sample, detected | mapping)
    if preview is None:
        st.warning(plain(_in_page_words(failure)))
        return
    _headline(preview)
    keys = {"pool": f"pool-{upload}", "promote": f"promote-{upload}-{bool(preview.labels)}"}

    def ask() -> None:
        chosen = {name: st.session_state[key] for name, key in keys.items()}
        st.session_state[_ASKED] = {"upload": upload, "large": is_large(paths), **chosen, **options}

    with st.form("import", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Pool", preview.pool, width=280, key=keys["pool"])
        st.checkbox("Promote the rows, so that they are built", bool(preview.labels), key=keys["promote"])
        st.form_submit_button("Import", type="primary", disabled=not preview.rows, on_click=ask)
    _show(preview)


def _map_columns(sample: Peek, detected: dict[str, str], mapping: dict[str, str]) -> None:
    schema = session.workspace().schema
    fields = ["prompt", "response", "thought", "split", *schema.heads]
    for start in range(0, len(fields), 4):
        for place, name in zip(st.columns(4), fields[start : start + 4], strict=False):
            found = None if name in mapping else detected.get(name)
            with place:
                _choice(
                    f"Column for {name}",
                    _COLUMN + name,
                    [*sample.columns, _UNREAD],
                    f"{found} (detected)" if found else "none detected",
                    accept_new_options=True,
                    help="Pick one, or type a path such as `choices[0].text`." if name == "prompt" else None,
                )


def _map_values(sample: Peek, columns: dict[str, str]) -> None:
    schema = session.workspace().schema
    foreign: dict[str, list[str]] = {}  # The heads in whose columns a value stands.
    for head in (each for each in schema.heads if columns.get(each, _UNREAD) != _UNREAD):
        for value in sample.foreign_values(head, columns[head]):
            foreign.setdefault(value, []).append(head)
    if not foreign:
        return
    with st.expander("Values that are not label names: say what each means", expanded=True):
        places = st.columns(4)
        for at, (value, heads) in enumerate(list(foreign.items())[:_SHOWN_VALUES]):
            with places[at % 4]:
                labels = [*(key for head in heads for key in schema.label_keys(head)), _UNKNOWN]
                _choice(f"“{shortened(value, 40)}” means", _VALUE + value, labels, "not translated")
        if len(foreign) > _SHOWN_VALUES:
            more = counted(len(foreign) - _SHOWN_VALUES, "more value")
            st.caption(f"And {more}. Is it the right column? `seams import --label` translates any number.")


def _choice(label: str, name: str, options: list[str], unset: str, **extra: object) -> None:
    """A choice that can be left empty, kept in the URL under `name`."""
    key, value = f"url-{name}", st.query_params.get(name)
    st.session_state[key] = value
    st.selectbox(  # type: ignore[call-overload]
        plain(label),
        options if value is None or value in options else [*options, value],
        index=None,
        key=key,
        placeholder=unset,
        on_change=lambda: session.set_view(**{name: st.session_state[key]}),
        **extra,
    )


def _headline(preview: ImportPreview) -> None:
    part = "" if preview.complete else " in the part that was read"
    st.subheader(
        f"Preview: {counted(preview.rows, 'row')}, {preview.rejected:,} rejected{part}", anchor=False
    )
    kinds = {
        ", ".join(filter(None, (file.container, file.format, file.preset and f"preset {file.preset}"))): None
        for file in preview.files
    }
    flags = "".join(f" {counted(rows, 'row')} flagged {flag}." for flag, rows in preview.flags.items())
    st.caption(plain(f"Read as {'; '.join(kinds)}.{flags}"))


def _show(preview: ImportPreview) -> None:
    for note in preview.notes[:6]:
        st.info(plain(_in_page_words(note)))
    if preview.first_rows:
        rows = pd.DataFrame(preview.first_rows)[["line", "prompt", "response", "thought", "labels"]]
        rows["labels"] = [[split_key(key)[1] for key in keys] for keys in rows["labels"]]
        wide = st.column_config.TextColumn(width=260)
        table(rows.dropna(axis="columns", how="all"), prompt=wide, response=wide, thought=wide)
    if preview.first_rejected:
        rejected = pd.DataFrame(map(asdict, preview.first_rejected))
        rejected["cause"] = rejected["cause"].map(_in_page_words)
        with st.expander(f"Rejected: {plain(_in_page_words(preview.first_rejected[0].cause))}"):
            table(rejected, rows=6)


def _in_page_words(message: str) -> str:
    """A message of the importer, which names the command's flags."""
    message = re.sub(r"--map (\w+)=COLUMN", r"“Column for \1”", message)
    message = message.replace("--trust-flagged takes", "`seams import --trust-flagged` takes")
    message = message.replace("with --label VALUE=LABEL", "above")
    return message.replace("--label VALUE=LABEL translates it", "pick it as a head's column to translate it")


def _import(large: bool, **asked: Any) -> None:
    """A second click stops the drawing that the first began, so the request stands until one has ended."""
    workspace = session.workspace()
    try:
        if large:
            jobs.follow(job := start_job(workspace, "import", **asked))
            page, view = "jobs", {"job": job.id}
        else:
            with st.spinner("Importing"):
                done = import_upload(workspace, **asked)
            session.tell(done.summary, failed=bool(done.rejected))
            page, view = ("pools", {"pool": done.pool, "find": "Guard"}) if done.notes else ("home", {})
    except Exception:
        st.session_state.pop(_ASKED, None)
        raise
    st.session_state.pop(_ASKED, None)
    session.go_to(page, **view)
