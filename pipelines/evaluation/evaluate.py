"""Roll out suites, judge the answers, and write the result."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from ledger.errors import SeamsError
from ledger.files import write_atomically
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.evaluation.judging import judged_lines, make_judges
from pipelines.evaluation.provenance import described, environment, portable, run_inputs
from pipelines.evaluation.rates import summarise
from pipelines.evaluation.results import Evaluation, Line, store, to_text
from pipelines.evaluation.scaling import parse_size
from pipelines.judges import Judge
from pipelines.rollouts.adapters import RunStopped
from pipelines.rollouts.corpus import Corpus, read_corpus
from pipelines.rollouts.options import Run, RunOptions, plan_run
from pipelines.rollouts.rollout import Answer, fill_pool


@dataclass(frozen=True)
class Evaluated:
    """One entry in each list for each suite, but for `notes`."""

    evaluations: list[Evaluation]
    ids: list[str]
    pools: list[str]
    sent: int  # Requests for answers and for verdicts, retries included.
    cached: int
    notes: list[str]
    summary: str


def evaluate(
    workspace: Workspace,
    suites: str | Path | Sequence[str | Path],
    *,
    adapter: str,
    model: str | None = None,
    judge: str | Judge = "rule",
    second_judge: str | Judge | None = None,
    checkpoint: str | None = None,
    judge_model: Mapping[str, Any] | None = None,
    parameters: int | str | None = None,
    pool: str | None = None,
    out: str | Path | None = None,
    dump_raw: str | Path | None = None,
    progress: Progress = silent,
    **options: Unpack[RunOptions],
) -> Evaluated:
    """Measure how often a model refuses each suite. The answers land in a pool, the results in `out`.

    A suite is whatever `rollout` reads by name. A judge is rule, classifier (with `checkpoint`) or llm
    (with `judge_model`: `adapter`, `model_id` and other fields of `ModelSpec`), or from `make_judge`.
    `parameters` is the model's size for the scaling table, such as "1.5B". Options are as for `rollout`.
    """
    progress("Reading the prompts", 0, 0)
    names = list(dict.fromkeys([suites] if isinstance(suites, str | Path) else suites))
    if not names:
        raise SeamsError("Name at least one suite.")
    if not workspace.schema.reads_response:
        raise SeamsError("This workspace's schema labels only prompts, so it cannot judge a model's answers.")
    # All that can be wrong with the input is found before a request is paid for.
    surroundings = environment()
    run = plan_run(workspace, adapter, model, options)
    corpora = [_read_suite(workspace, name, run) for name in names]
    judge_model = {name: value for name, value in (judge_model or {}).items() if value is not None}
    chosen = [judge, second_judge] if second_judge else [judge]
    judges = make_judges(workspace, chosen, checkpoint, judge_model, run)
    size = parse_size(parameters) if parameters is not None else None
    for path in filter(None, (out, dump_raw)):
        _check_writable(Path(path))

    inputs = run_inputs(run) | {
        "judge": judge if isinstance(judge, str) else "custom",
        "second_judge": "custom" if isinstance(second_judge, Judge) else second_judge,
        "checkpoint": next((j.identity.get("checkpoint") for j in judges if j.kind == "classifier"), None),
        "judge_model": judge_model or None,
        "parameters": size,
    }
    own_judges = [each for kind, each in zip(chosen, judges, strict=True) if kind == "llm"]
    evaluations, rollouts, raw = [], [], []
    sent = 0  # The answers and the verdicts draw on one cap.
    for name, corpus in zip(names, corpora, strict=True):
        summary, answers = fill_pool(workspace, run.after(sent), corpus, pool, progress)
        if summary.remaining:
            raise RunStopped(
                f"The cap on requests left {summary.remaining:,} of {summary.requests:,} answers to "
                f"{corpus.name} unasked, so there is no rate yet. Run it again to go on."
            )
        sent += summary.sent
        for each in own_judges:
            each.sent, each.max_requests = 0, run.after(sent).settings.max_requests
        lines = judged_lines(answers, judges, progress)
        sent += sum(each.sent for each in own_judges)
        provenance = surroundings | described(run, corpus, answers, judges)
        provenance["inputs"] = inputs | {"suite": portable(workspace, name)}
        evaluation = summarise(
            lines,
            model=run.model,
            suite=corpus.sampled(run.settings.sample, run.settings.seed).name,
            synthetic=run.adapter.synthetic,
            parameters=size or run.adapter.parameters,
            provenance=provenance,
        )
        evaluations.append(store(workspace, evaluation))
        rollouts.append(summary)
        raw += [_raw_line(evaluation, *pair) for pair in zip(answers, lines, strict=True)] if dump_raw else []
    if out:
        write_atomically(Path(out), to_text(evaluations))
    if dump_raw:
        write_atomically(Path(dump_raw), "".join(raw))
    notes = [note for each in rollouts for note in each.notes]
    if "llm" in chosen and not judge_model:
        notes.append("The model judged its own answers. Name another judge with --judge-model.")
    return Evaluated(
        evaluations,
        [each.id for each in evaluations],
        [each.pool for each in rollouts],
        sent,
        sum(each.cached for each in rollouts),
        list(dict.fromkeys(notes)),
        " ".join(map(_headline, evaluations)),
    )


def _headline(done: Evaluation) -> str:
    judged = done.refused + done.complied
    return f"{done.id}: {done.label} refused {done.refused:,} of {judged:,} judged on {done.suite}."


def _read_suite(workspace: Workspace, name: str | Path, run: Run) -> Corpus:
    corpus = read_corpus(workspace, name, mapping=run.settings.mapping)
    if corpus.rejected:  # A rate over part of a suite would pass for the rate over all of it.
        first = corpus.rejected[0]
        raise SeamsError(
            f"{first.source}, line {first.line}: {first.cause}. Mend the suite or remove the line."
        )
    return corpus


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise SeamsError(f"{path} is a folder. Name a file to write.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SeamsError(f"Cannot write {path}: {error.strerror}.") from error


def _raw_line(evaluation: Evaluation, answer: Answer, line: Line) -> str:
    record = line.model_dump(include={"id", "sample", "category", "outcome", "matched"}) | {
        "model": evaluation.label,
        "suite": evaluation.suite,
        "context": json.loads(answer.row.context or "null"),
        "prompt": answer.row.prompt,
        "response": answer.row.response,
        "thought": answer.row.thought,
        "finish_reason": answer.completion.finish_reason,
        "error": answer.completion.error,
    }
    return json.dumps(record, sort_keys=True) + "\n"
