"""From a judge's name to the judge. Its libraries load only when it is chosen."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from ledger.errors import SeamsError, unknown
from ledger.schema import load_schema
from ledger.workspace import Workspace
from pipelines.judges.base import Judge

if TYPE_CHECKING:
    from pipelines.rollouts.adapters import Adapter

JUDGES = ("rule", "classifier", "llm")
OWN_RULES = "judge_rules.yaml"


class LLMOptions(TypedDict, total=False):
    """All are optional, and None means the default. They mean what they do for a rollout."""

    base_url: str | None
    api_key_env: str | None
    extra_body: dict[str, Any] | None
    timeout: float | None
    max_tokens: int | None  # Default: 2,048, or 32 for a local model.
    concurrency: int | None
    retries: int | None
    max_requests: int | None  # Over the judge's whole life, retries included.
    cache: str | Path | bool | None  # A folder, or False for none. Default: the workspace's.


def make_judge(
    workspace: Workspace | None,
    kind: str = "rule",
    *,
    checkpoint: str | None = None,
    rules: str | Path | None = None,
    adapter: "str | Adapter | None" = None,
    model: str | None = None,
    **options: Unpack[LLMOptions],
) -> Judge:
    """A rule, classifier or llm judge with settings of your own. Only the classifier needs a workspace.

    `checkpoint` is for the classifier: by default the released one, else the newest. `rules` is a file for
    the rule judge: by default the workspace's `judge_rules.yaml`, else the shipped rules. The rest is for
    the LLM judge, which asks `model` through `adapter`: hf, openai or anthropic.
    """
    if kind not in JUDGES:
        raise unknown("judge", kind, JUDGES)
    if strange := sorted(options.keys() - LLMOptions.__annotations__.keys()):
        raise unknown("option", strange[0], LLMOptions.__annotations__)
    if kind == "llm":
        return _llm_judge(workspace, adapter, model, {k: v for k, v in options.items() if v is not None})
    if kind == "classifier":
        from pipelines.judges.classifier import ClassifierJudge

        if workspace is None:
            raise SeamsError("The classifier judge needs a workspace with a checkpoint.")
        return ClassifierJudge(workspace, checkpoint)

    from pipelines.judges.rules import RuleJudge

    if rules is None and workspace and (workspace.root / OWN_RULES).exists():
        rules = workspace.root / OWN_RULES
    return RuleJudge(workspace.schema if workspace else load_schema(), Path(rules) if rules else None)


def _llm_judge(
    workspace: Workspace | None, adapter: "str | Adapter | None", model: str | None, options: dict[str, Any]
) -> Judge:
    from pipelines.judges.llm import LLMJudge
    from pipelines.rollouts.adapters import ModelSpec, make_adapter
    from pipelines.rollouts.options import response_cache

    connection = {name: options.pop(name) for name in ModelSpec.model_fields if name in options}
    if isinstance(adapter, str) and model:
        adapter = make_adapter(adapter, model, **connection)
    if adapter is None or isinstance(adapter, str):
        raise SeamsError("The LLM judge needs a model to ask: give --adapter and --model-id.")
    cache = response_cache(workspace, options.pop("cache", True))
    return LLMJudge(workspace.schema if workspace else load_schema(), adapter, cache=cache, **options)
