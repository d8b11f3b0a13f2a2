"""Saving a review: what the browser sends and the receipt that it gets, and warnings about a promotion."""

from dataclasses import dataclass

import numpy as np

from ledger.curation import Decision, StaleView, list_rows, numbered_rows
from ledger.curation.submitting import submit, withdraw
from ledger.errors import SeamsError
from ledger.files import Settings, validated
from ledger.workspace import Workspace
from pipelines.mining.guard import guard
from pipelines.mining.guard_rules import guard_settings
from pipelines.mining.suggesting import require_trainable

_GUARDED = 5000


class Submission(Settings):
    """Decisions that become one tranche, or the undoing of an earlier submission."""

    sender: str
    sequence: int  # Counts the sender's submissions.
    seen: dict[str, int]  # The version of each row that was on screen.
    decisions: tuple[Decision, ...] = ()
    undo: str | None = None  # The token of the one to take back.
    after: tuple[str, ...] = ()  # The tokens of the sender's earlier ones on these rows.
    reason: str = ""

    @property
    def token(self) -> str:
        return f"{self.sender}-{self.sequence}"


@dataclass(frozen=True)
class Receipt:
    tranche: int | None = None
    refused: str = ""  # Why nothing was saved.
    stale: tuple[str, ...] = ()  # The rows that had changed.


def save_submission(workspace: Workspace, sent: object) -> Receipt:
    """Apply a `Submission`, given as plain data. Sending it again changes nothing and gives its receipt."""
    try:
        given = validated(Submission, sent, "A decision from the browser")
        if any(decision.id not in given.seen for decision in given.decisions):
            raise SeamsError("A decision from the browser does not say which version of its row was shown.")
        return Receipt(_apply(workspace, given))
    except StaleView as error:
        now = list_rows(workspace, ids=list(given.seen))
        return Receipt(None, str(error), tuple(now["id"][now["version"] != now["id"].map(given.seen)]))
    except SeamsError as error:
        return Receipt(None, str(error))


def promotion_warnings(workspace: Workspace, numbers: np.ndarray) -> list[str]:
    """What the guard says of promoting these rows together, from their labels and stored scores."""
    if len(numbers) < guard_settings(workspace).large:
        return []
    sample = numbered_rows(workspace, numbers[:: -(-len(numbers) // _GUARDED)])
    return guard(workspace, [row["id"] for row in sample], sample=0).warnings


def _apply(workspace: Workspace, given: Submission) -> int | None:
    seen, after, reason = given.seen, given.after, given.reason
    if given.undo:
        return withdraw(workspace, given.token, given.undo, seen=seen, after=after, reason=reason).tranche
    require_trainable(workspace, [decision.id for decision in given.decisions if decision.anchor])
    return submit(workspace, given.token, given.decisions, seen=seen, after=after, reason=reason).tranche
