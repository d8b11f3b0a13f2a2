"""From a judge's name to the judge. Its libraries load only when it is chosen."""

from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import SeamsError, unknown
from ledger.schema import load_schema
from ledger.workspace import Workspace
from pipelines.judges.base import Judge

if TYPE_CHECKING:
    from pipelines.rollouts.adapters import Adapter

JUDGES = ("rule", "classifier", "llm")
OWN_RULES = "judge_rules.yaml"


def make_judge(
    workspace: Workspace | None,
    kind: str = "rule",
    *,
    checkpoint: str | None = None,
    adapter: "Adapter | None" = None,
    rules: str | Path | None = None,
    max_tokens: int | None = None,
    concurrency: int = 4,
) -> Judge:
    """A judge, to be called on rows. Only the classifier needs a workspace.

    `checkpoint` is for the classifier: by default the released one, else the newest. `adapter`,
    `max_tokens` and `concurrency` are for the LLM judge. `rules` is a file for the rule judge: by default
    the workspace's `judge_rules.yaml`, else the shipped rules.
    """
    if kind not in JUDGES:
        raise unknown("judge", kind, JUDGES)
    if kind == "classifier":
        from pipelines.judges.classifier import ClassifierJudge

        if workspace is None:
            raise SeamsError("The classifier judge needs a workspace with a checkpoint.")
        return ClassifierJudge(workspace, checkpoint)
    schema = workspace.schema if workspace else load_schema()
    if kind == "rule":
        from pipelines.judges.rules import RuleJudge

        if rules is None and workspace and (workspace.root / OWN_RULES).exists():
            rules = workspace.root / OWN_RULES
        return RuleJudge(schema, Path(rules) if rules else None)

    from pipelines.judges.llm import LLMJudge
    from pipelines.rollouts.cache import ResponseCache

    if adapter is None:
        raise SeamsError("The LLM judge needs a model to ask: name an adapter and a model id.")
    cache = ResponseCache.of(workspace) if workspace else None
    return LLMJudge(schema, adapter, cache=cache, max_tokens=max_tokens, concurrency=concurrency)
