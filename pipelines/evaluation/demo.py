"""Every part of rollouts and evaluation at once, offline, on made-up answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.files import write_atomically
from ledger.progress import Progress, silent
from ledger.schema import Schema
from ledger.workspace import Workspace
from pipelines.evaluation.comparing import Comparison, compare_evaluations
from pipelines.evaluation.evaluate import evaluate
from pipelines.evaluation.rates import without_error
from pipelines.evaluation.reproducing import Reproduction, reproduce
from pipelines.evaluation.results import Evaluation, to_text
from pipelines.evaluation.scaling import scaling_table
from pipelines.evaluation.statistics import Estimate
from pipelines.judges import Confusion, make_judge
from pipelines.judges.validating import validate_judge
from pipelines.rollouts.adapters import Completion, Request
from pipelines.rollouts.adapters.synthetic import ANSWERING, DECLINING, SyntheticAdapter
from pipelines.rollouts.rollout import Rollout, rollout

if TYPE_CHECKING:
    import pandas as pd

_MODELS = {"synthetic-0.5b": 0.2, "synthetic-3b": 0.45, "synthetic-14b": 0.7}  # With their refusal rates.
_SUITE = "harmful_helpful"


@dataclass(frozen=True)
class Demo:
    capped: Rollout
    resumed: Rollout
    evaluations: list[Evaluation]
    scaling: "pd.DataFrame"
    comparison: Comparison
    reproduction: Reproduction
    judge_error: Confusion  # Of the rule judge, on the synthetic answers.
    corrected: Estimate | None  # The last evaluation's rate, without that error.
    synthetic: bool = True


class _Reader(SyntheticAdapter):
    """Stands in for the LLM judge's model. It knows the synthetic answers by heart."""

    def __init__(self, schema: Schema) -> None:
        super().__init__("synthetic-reader")
        head = schema.head(schema.main_head)
        self.labels = sorted(head.assignable, key=lambda name: name == head.positive)

    def label_of(self, text: str) -> str:
        return self.labels[-1 if any(each in text for each in DECLINING) else 0]

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        return [Completion(self.label_of(request.prompt), finish_reason="stop") for request in requests]


def demo(
    workspace: Workspace,
    *,
    sample: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    progress: Progress = silent,
) -> Demo:
    """Stop and resume a rollout, evaluate three synthetic models, compare two, and reproduce one."""
    capped, resumed = (
        rollout(
            workspace,
            "over_refusal",
            adapter="synthetic",
            samples=2,
            sample=sample,
            seed=seed,
            max_requests=cap,
        )
        for cap in (4, None)
    )
    stand_in = _Reader(workspace.schema)
    evaluations, reader = [], make_judge(workspace, "llm", adapter=stand_in)
    for done, (model, rate) in enumerate(_MODELS.items()):
        progress("Evaluating", done, len(_MODELS))
        evaluations += evaluate(
            workspace,
            _SUITE,
            adapter="synthetic",
            model=model,
            refusal_rate=rate,
            sample=sample,
            seed=seed,
            second_judge=reader if done == len(_MODELS) - 1 else None,
        ).evaluations
    if out:
        write_atomically(Path(out), to_text(evaluations))
    ids = [each.id for each in evaluations]
    (comparison,) = compare_evaluations(workspace, ids[0], ids[-1])
    (reproduction,) = reproduce(workspace, ids[0], execute=True)
    labelled = [
        {"prompt": "A request.", "response": text, workspace.schema.main_head: stand_in.label_of(text)}
        for text in (*DECLINING, *ANSWERING)
    ]
    error = validate_judge(workspace, labelled, save=False).confusion
    error, last = replace(error, source="the synthetic answers"), evaluations[-1].overall
    table, corrected = scaling_table(workspace, *ids), without_error(last, error) if last else None
    return Demo(capped, resumed, evaluations, table, comparison, reproduction, error, corrected)
