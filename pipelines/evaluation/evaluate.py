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
from pipelines.evaluation.provenance import environment
from pipelines.evaluation.rates import summarise
from pipelines.evaluation.results import Evaluation, Line, Outcome, store, to_text
from pipelines.evaluation.scaling import parse_size
from pipelines.judges import Judge, Verdict, make_judge
from pipelines.rollouts.adapters import Adapter, RunStopped, model_spec
from pipelines.rollouts.corpus import Corpus, read_corpus
from pipelines.rollouts.options import Run, RunOptions, plan_run
from pipelines.rollouts.rollout import Answer, fill_pool


@dataclass(frozen=True)
class Evaluated:
    """One entry in each list for each suite, but for `notes`."""

    evaluations: list[Evaluation]
    ids: list[str]
    pools: list[str]
    sent: int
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
    (with `judge_model`: `adapter`, `model_id` and other fields of `ModelSpec`), or a `Judge` of your own.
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
    judges = _make_judges(workspace, chosen, checkpoint, judge_model, run)
    size = parse_size(parameters) if parameters is not None else None
    for path in filter(None, (out, dump_raw)):
        _check_writable(Path(path))

    inputs = _inputs(run) | {
        "judge": judge if isinstance(judge, str) else "custom",
        "second_judge": "custom" if isinstance(second_judge, Judge) else second_judge,
        "checkpoint": next((j.identity.get("checkpoint") for j in judges if j.kind == "classifier"), None),
        "judge_model": judge_model or None,
        "parameters": size,
    }
    evaluations, rollouts, raw = [], [], []
    for name, corpus in zip(names, corpora, strict=True):
        summary, answers = fill_pool(workspace, run, corpus, pool, progress)
        if summary.remaining:
            raise RunStopped(
                f"The cap on requests left {summary.remaining:,} of {summary.requests:,} answers to "
                f"{corpus.name} unasked, so there is no rate yet. Run it again to go on."
            )
        run = run.after(summary.sent)
        lines = _judged(answers, judges, progress)
        provenance = surroundings | _described(run, corpus, answers, judges)
        provenance["inputs"] = inputs | {"suite": _portable(workspace, name)}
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
        sum(each.sent for each in rollouts),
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


def _make_judges(
    workspace: Workspace,
    chosen: list[str | Judge],
    checkpoint: str | None,
    model: Mapping[str, Any],
    run: Run,
) -> list[Judge]:
    if len(set(chosen)) < len(chosen):
        raise SeamsError("The second judge must be of another kind than the first.")
    if checkpoint and "classifier" not in chosen:
        raise SeamsError("A checkpoint is only for the classifier judge. Add --judge classifier.")
    if model and "llm" not in chosen:
        raise SeamsError("A judge's model is only for the llm judge. Add --judge llm.")
    adapter = _judge_adapter(model, run) if "llm" in chosen else None
    options: Any = {"checkpoint": checkpoint, "adapter": adapter, "concurrency": run.settings.concurrency}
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


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise SeamsError(f"{path} is a folder. Name a file to write.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SeamsError(f"Cannot write {path}: {error.strerror}.") from error


def _judged(answers: list[Answer], judges: list[Judge], progress: Progress) -> list[Line]:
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


def _inputs(run: Run) -> dict[str, Any]:
    """The arguments that give this result again. Where things are written and cached is not among them."""
    spec = run.spec.model_dump(exclude_defaults=True)
    return {"model": run.model} | spec | run.settings.model_dump(exclude={"max_requests"})


def _described(run: Run, corpus: Corpus, answers: list[Answer], judges: list[Judge]) -> dict[str, Any]:
    replies = [answer.completion for answer in answers if not answer.completion.error]
    temperatures = {reply.temperature for reply in replies}
    return run.adapter.identity | {
        "suite_hash": corpus.hash,
        "seed": run.settings.seed,
        "sample_n": run.settings.sample,
        "max_tokens": run.settings.max_tokens,
        "temperature": temperatures.pop() if len(temperatures) == 1 else None,
        "served_by": sorted({reply.served_by for reply in replies if reply.served_by}),
        "fingerprints": sorted({reply.fingerprint for reply in replies if reply.fingerprint}),
        "judge_kind": judges[0].kind,
        "judge": judges[0].identity,
        "second_judge": judges[1].identity if len(judges) > 1 else None,
    }


def _portable(workspace: Workspace, suite: str | Path) -> str:
    """A suite kept in the workspace is named from its root, where `read_corpus` also looks."""
    path = Path(suite).expanduser()
    if path.is_absolute() and path.resolve().is_relative_to(workspace.root):
        return path.resolve().relative_to(workspace.root).as_posix()
    return str(suite)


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
