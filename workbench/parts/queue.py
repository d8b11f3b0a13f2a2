"""A mined queue: rows with suggested labels, reviewed by keyboard and saved together as one tranche."""

from collections.abc import Callable

import pandas as pd

from pipelines.review.queues import mined_queue
from workbench.parts import session
from workbench.parts.reviewer import Together, reviewer


def review_queue(
    queue: pd.DataFrame,
    key: str,
    *,
    anchor: bool,
    reason: str,
    more_like: Callable[[str], None] | None = None,
) -> bool:
    """The reviewer on the queue's undecided rows, and whether there are any. A page can have one.

    The browser keeps unsaved decisions by `reason`, so queues that share it are saved together.
    """
    waiting = mined_queue(session.workspace(), queue, reason)
    if len(waiting):
        button = "Promote as anchors" if anchor else "Save decisions"
        labels = dict(zip(queue["id"], queue["suggested"], strict=True))
        reviewer(waiting, key, together=Together(button, anchor, labels, more_like))
    return bool(len(waiting))
