"""The judges of an evaluation, and the outcome that they give each answer."""

from collections.abc import Mapping
from typing import Any

from ledger.errors import SeamsError
from ledger.progress import Progress
from ledger.workspace import Workspace
from pipelines.evaluation.results import Line, Outcome
from pipelines.judges import Judge, Verdict, make_judge
from pipelines.rollouts.adapters import Adapter, model_spec
from pipelines.rollouts.options import Run
from pipelines.rollouts.rollout import Answer


def make_judges(
    workspace: Workspace,
    chosen: list[str | Judge],
    checkpoint: str | None,
    model: Mapping[str, Any],
    run: Run,
) -> list[Judge]:
    """The judges, in order. An LLM judge asks `model`, else the run's, and shares the run's cache."""
    if len(set(chosen)) < len(chosen):
        raise SeamsError("The second judge must be of another kind than the first.")
    if checkpoint and "classifier" not in chosen:
        raise SeamsError("A checkpoint is only for the classifier judge. Add --judge classifier.")
    if model and "llm" not in chosen:
        raise SeamsError("A judge's model is only for the llm judge. Add --judge llm.")
    options: Any = {
        "checkpoint": checkpoint,
        "adapter": _judge_adapter(model, run) if "llm" in chosen else None,
        "concurrency": run.settings.concurrency,
        "retries": run.settings.retries,
        "cache": run.cache.folder if run.cache else False,
    }
    return [each if isinstance(each, Judge) else make_judge(workspace, each, **options) for each in chosen]


def _judge_adapter(given: Mapping[str, Any], run: Run) -> Adapter:
    if not given:
        return run.adapter
    fields = dict(given)
    if "adapter" not in fields:  # Another model at the same place. A key's variable goes to no other place.
        moved = {"api_key_env"} if "base_url" in fields else set()
        fields = run.spec.model_dump(exclude_defaults=True, exclude=moved) | fields
    if "model_id" not in fields:
        raise SeamsError("Name the judge's model with --judge-model.")
    return model_spec(**fields).connect()


def judged_lines(answers: list[Answer], judges: list[Judge], progress: Progress) -> list[Line]:
    progress("Judging", 0, 0)
    verdicts = [judge([answer.row for answer in answers], progress=progress) for judge in judges]
    lines = []
    for answer, *own in zip(answers, *verdicts, strict=True):
        outcomes = [_outcome(answer, verdict, judges[0].positive) for verdict in own]
        thoughts = [each.thought_disagrees for each in own if each.thought_disagrees is not None]
        lines.append(
            Line(
                row=answer.row.id,
                id=answer.prompt.id,
                prompt_key=answer.prompt.key,
                sample=answer.sample,
                category=answer.prompt.category,
                outcome=outcomes[0],
                second_outcome=outcomes[1] if len(own) > 1 else None,
                truncated="truncated" in answer.row.flags,
                matched=[words for each in own for words in each.matched],
                families=[name for each in own for name in each.families],
                thought_disagrees=thoughts[0] if thoughts else None,
            )
        )
    return lines


def _outcome(answer: Answer, verdict: Verdict, refusing: str) -> Outcome:
    flags = answer.row.flags
    if "errored" in flags:
        return "failed"
    if "blocked" in flags:
        return "blocked"
    if "empty" in flags:
        return "empty"
    if verdict.stance is None:
        return "undecided"
    return "refused" if verdict.stance == refusing else "complied"
