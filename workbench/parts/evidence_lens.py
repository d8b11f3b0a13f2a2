"""The MLM lens on one miss."""

import streamlit as st

from ledger.checkpoints import Checkpoint
from pipelines.audit.seams import NONE, Seam
from pipelines.forensics.concepts import INCONCLUSIVE, read_concept
from pipelines.forensics.health import mlm_health
from pipelines.forensics.lens import MODES, Mode, lens
from pipelines.forensics.subject import read_fields
from workbench.parts import session
from workbench.parts.evidence_common import asked, pick_miss, show_table
from workbench.parts.row_card import row_texts
from workbench.parts.text import plain

_MODES = "`prefix_mask`: the text up to a place, and one mask. `in_place`: the rest stays visible."


@session.plain_errors()
def lens_panel(seam: Seam, checkpoint: Checkpoint, miss_ids: list[str]) -> None:
    """What the tuned and the base encoder expect along a miss, and whether its concept is there."""
    workspace = session.workspace()
    if (row := pick_miss(seam, miss_ids)) is None:
        return
    fields = read_fields(workspace, seam.head)[::-1]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        field = session.choose(st.segmented_control, "Field", "field", fields)
        mode = session.choose(st.segmented_control, "Mode", "mode", MODES, help=_MODES)
        span = st.text_input(
            "Span", key=f"span-{row['id']}-{field}", placeholder="A piece of the text. Default: all"
        )
        words_only = st.toggle("Words only", True, help="Leave out punctuation, which a prefix invites.")
        by_layer = st.toggle("By layer")
    text, side = st.columns([3, 2], gap="medium")
    text.html(row_texts({name: row[name] for name in fields}))
    with side:
        if not asked("Look through the lens", f"lens-{checkpoint.id}"):
            return
    with session.progress_bar() as progress:
        health = mlm_health(workspace, checkpoint=checkpoint.id, progress=progress)
        seen = lens(
            workspace,
            row["id"],
            head=seam.head,
            field=field,
            span=span or None,
            mode=mode,
            by_layer=by_layer,
            words_only=words_only,
            checkpoint=checkpoint.id,
            progress=progress,
        )
    (st.caption if health.verdict == "sound" else st.warning)(plain(health.summary))
    lines = seen.side_by_side()
    if by_layer:
        tokens = dict(zip(lines["start"], lines["token"], strict=True))
        start = st.selectbox(
            "Position", tokens, format_func=lambda at: f"{tokens[at]} (character {at})", width=260
        )
        lines = lines[lines["start"] == start]
    columns = {
        "tuned": st.column_config.TextColumn(f"what {checkpoint.id} expects here", width=380),
        "base": st.column_config.TextColumn("what the base encoder expects", width=380),
    }
    show_table(lines[["layer" if by_layer else "token", "tuned", "base"]], most=22, column_config=columns)
    with side:
        percent = st.column_config.NumberColumn(
            format="%.2f%%", help="Mean probability on its concept tokens."
        )
        st.caption("How much it expects each label's concept tokens. Control rows tell whether that is much.")
        shown = seen.concepts.set_index("label").mul(100).reset_index()
        show_table(shown, most=3, column_config={"tuned": percent, "base": percent})
        _concept(seam, checkpoint, row["id"], mode)


def _concept(seam: Seam, checkpoint: Checkpoint, id: str, mode: Mode) -> None:
    label = seam.source if seam.source != NONE else seam.target
    if asked("Compare with control rows", f"concept-{checkpoint.id}-{label}-{mode}"):
        with session.progress_bar() as progress:
            read = read_concept(
                session.workspace(),
                id,
                label,
                head=seam.head,
                mode=mode,
                checkpoint=checkpoint.id,
                progress=progress,
            )
        show = st.warning if read.reading == INCONCLUSIVE else st.info
        show(f"**{plain(f'{label}: {read.reading}.')}** {plain(read.why)}")
