"""Two checkpoints on the same val rows: what was fixed and what broke, seam by seam."""

import math
from dataclasses import dataclass, replace

import pandas as pd

from ledger.building import get_build
from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.audit import audit_scored
from pipelines.audit.decoder import load_decoder
from pipelines.audit.renaming import val_rows
from pipelines.audit.result import Audit
from pipelines.audit.scoring import Scored, score_rows, unseen
from pipelines.audit.seams import SEAM


@dataclass(frozen=True)
class Comparison:
    """In `seams` and `heads`, `p` is the chance of so many more broken rows than fixed ones by luck."""

    before: str
    after: str
    build: str
    rows: int
    left_out: int  # Val rows that either lineage trained on, or that either has no prediction for.
    seams: pd.DataFrame  # head, source, target, before, after, fixed, broken, p; the most grown first.
    heads: pd.DataFrame  # The same for each head's wrong rows, without source and target.
    changes: pd.DataFrame  # head, source, target, id, and `change`: fixed or broken.


def compare_checkpoints(
    workspace: Workspace,
    before: str,
    after: str | None = None,
    *,
    decoded: bool = True,
    progress: Progress = silent,
) -> Comparison:
    """Compare two checkpoints on the newest build's val rows. `after` is by default the newest."""
    build = get_build(workspace).id
    first, second = get_checkpoint(workspace, before), get_checkpoint(workspace, after)
    pair = score_pair(workspace, first, second, val_rows(workspace, build), progress)
    decoder = load_decoder(workspace) if decoded else None
    return compare_audits(*(audit_scored(each, decoder, build) for each in pair))


def score_pair(
    workspace: Workspace, first: Checkpoint, second: Checkpoint, rows: pd.DataFrame, progress: Progress
) -> tuple[Scored, Scored]:
    """Both checkpoints on those of `rows` that are fair to both."""
    fair = unseen(first, unseen(second, rows))
    one = score_rows(workspace, first, fair, progress=progress)
    two = score_rows(workspace, second, one.rows, progress=progress)
    left_out = len(rows) - len(two.rows)
    return replace(one.narrowed(two.rows["id"]), left_out=left_out), replace(two, left_out=left_out)


def compare_audits(before: Audit, after: Audit) -> Comparison:
    """For two audits of the same rows. On a seam, a row is fixed if it left and broken if it joined."""
    seams, changes = paired(before.misses, after.misses, SEAM)
    was_wrong, is_wrong = (each.outcomes[~each.outcomes["right"]] for each in (before, after))
    heads, _ = paired(was_wrong, is_wrong, ["head"])
    about = (before.checkpoint, after.checkpoint, after.build, after.rows, after.left_out)
    return Comparison(*about, seams, heads, changes)


def chance_of_worse(fixed: int, broken: int) -> float:
    """McNemar's exact test, one-sided."""
    changed = fixed + broken
    return sum(math.comb(changed, count) for count in range(fixed + 1)) / 2**changed


def paired(before: pd.DataFrame, after: pd.DataFrame, by: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    keys = [*by, "id"]
    both = before[keys].astype(object).merge(after[keys].astype(object), "outer", keys, indicator="side")
    fixed, broken = both["side"] == "left_only", both["side"] == "right_only"
    counts = both[by].assign(before=~broken, after=~fixed, fixed=fixed, broken=broken)
    table = counts.groupby(by, as_index=False).sum()
    table["p"] = list(map(chance_of_worse, table["fixed"].tolist(), table["broken"].tolist()))
    order = (table["fixed"] - table["broken"]).sort_values(kind="stable").index
    changes = both[keys].assign(change=fixed.map({True: "fixed", False: "broken"}))[fixed | broken]
    return table.loc[order].reset_index(drop=True), changes.reset_index(drop=True)
