"""Re-audits, evidence and verdicts, kept from one drawing of a page to the next."""

from collections.abc import Callable
from typing import Any, TypeVar

from ledger.scores import count_exact
from pipelines.gating.gates import gate_basis
from workbench.parts import session

T = TypeVar("T")


def until_changed(call: Callable[..., T], /, anew: bool = False, **arguments: Any) -> T:
    """The result of a call on the workspace. An edit, a build, a setting or an exact score outdates it."""
    workspace = session.workspace()
    state = (gate_basis(workspace), count_exact(workspace), workspace.schema.model_dump_json())
    with session.progress_bar() as progress:
        key = (call, repr(arguments), state)
        return session.kept(key, lambda: call(workspace, **arguments, progress=progress), anew=anew)
