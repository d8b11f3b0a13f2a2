"""Send a corpus to a model, and fill a pool as the answers come."""

import hashlib
import re
import time
from dataclasses import dataclass, field
from typing import Any, Unpack

from ledger.curation import add_sightings
from ledger.errors import SeamsError
from ledger.importing import make_row
from ledger.importing.storable import storable
from ledger.progress import Progress, silent
from ledger.rows import Row, Sighting
from ledger.workspace import Workspace
from pipelines.remote.cluster import Cluster
from pipelines.rollouts.adapters import Completion, Request, RunStopped
from pipelines.rollouts.corpus import Corpus, Prompt, Prompts, read_corpus
from pipelines.rollouts.options import Run, RunOptions, plan_run
from pipelines.rollouts.runner import complete
from pipelines.rollouts.spreading import complete_on

_SAVE_SECONDS = 5.0


@dataclass(frozen=True)
class Rollout:
    """What a rollout did. `answered`, `blocked`, `failed` and `remaining` sum to `requests`."""

    pool: str
    model: str
    synthetic: bool  # The answers are made up.
    prompts: int
    requests: int
    answered: int
    blocked: int  # By the provider, which is not the model's own refusal.
    failed: int  # Error rows. Running it again retries these.
    remaining: int  # Not sent, because of the cap.
    truncated: int
    cached: int
    sent: int  # Retries included.
    added: int  # Rows new to the ledger.
    notes: list[str]
    summary: str = field(init=False)

    def __post_init__(self) -> None:
        counts = {"cut off": self.truncated, "blocked by the provider": self.blocked, "failed": self.failed}
        flagged = "".join(f", {count:,} {name}" for name, count in counts.items() if count)
        text = (
            f"Pool {self.pool}: {self.answered:,} of {self.requests:,} answered{flagged}. "
            f"Requests sent: {self.sent:,}. From the cache: {self.cached:,}. New rows: {self.added:,}."
        )
        if left := self.remaining + self.failed:
            text += f" Run it again for the other {left:,}."
        object.__setattr__(self, "summary", text)


@dataclass(frozen=True)
class Answer:
    prompt: Prompt
    sample: int
    completion: Completion
    row: Row


def rollout(
    workspace: Workspace,
    prompts: Prompts,
    *,
    adapter: str,
    model: str | None = None,
    pool: str | None = None,
    cluster: str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
    **options: Unpack[RunOptions],
) -> Rollout:
    """Have a model answer prompts, and put the answers in a pool, by default one named after both.

    `prompts` is a shipped suite, a file, `hf:DATASET`, `pool:NAME`, or a list of texts or of dicts with
    `prompt` and `context`. `adapter` is hf, openai, anthropic or synthetic. Finished requests are cached,
    so the same call resumes a run that was stopped; another `seed` gives other samples. `cluster` is the
    address of a Ray cluster to send them from, or `local` to start one.
    """
    progress("Reading the prompts", 0, 0)
    run, ray = plan_run(workspace, adapter, model, options), Cluster.of(cluster, workers)
    corpus = read_corpus(workspace, prompts, mapping=run.settings.mapping)
    return fill_pool(workspace, run, corpus, pool, progress, ray)[0]


def fill_pool(
    workspace: Workspace,
    run: Run,
    whole: Corpus,
    pool: str | None,
    progress: Progress,
    cluster: Cluster | None = None,
) -> tuple[Rollout, list[Answer]]:
    """The summary, and the answers in the corpus's order."""
    if pool is not None and not pool.strip():
        raise SeamsError("A pool needs a name.")
    settings = run.settings
    corpus = whole.sampled(settings.sample, settings.seed)
    asked = [(prompt, sample) for prompt in corpus.prompts for sample in range(settings.samples)]
    requests = [_request(run, prompt, sample) for prompt, sample in asked]
    filler = _Filler(workspace, run, whole.name, pool, asked, requests)
    try:
        if cluster:
            done = complete_on(cluster, run, requests, workspace.cache, filler.take_shard, progress)
        else:
            done = complete(
                run.adapter,
                requests,
                cache=run.cache,
                concurrency=settings.concurrency,
                retries=settings.retries,
                max_requests=settings.max_requests,
                arrived=filler.take,
                progress=progress,
            )
    finally:
        filler.save()
    answers = [filler.answers[place] for place in sorted(filler.answers)]
    failed = [answer for answer in answers if "errored" in answer.row.flags]
    if done.stopped:
        finished = len(answers) - len(failed)
        kept = (
            f" {finished:,} of {len(asked):,} answers are in the pool {filler.pool}; run it again to go on."
        )
        raise RunStopped(done.stopped + (kept if finished else ""))
    blocked = sum("blocked" in a.row.flags and "errored" not in a.row.flags for a in answers)
    summary = Rollout(
        pool=filler.pool,
        model=run.model,
        synthetic=run.adapter.synthetic,
        prompts=len(corpus.prompts),
        requests=len(asked),
        answered=len(answers) - len(failed) - blocked,
        blocked=blocked,
        failed=len(failed),
        remaining=len(asked) - len(answers),
        truncated=sum("truncated" in answer.row.flags for answer in answers),
        cached=done.cached,
        sent=done.calls,
        added=filler.added,
        notes=_notes(run, corpus, failed),
    )
    return summary, answers


def pool_name(adapter: str, model: str, corpus: str) -> str:
    """The pool that a rollout fills unless it is given one."""
    model = model.rstrip("/").rpartition("/")[2]
    mark = "synthetic-" if adapter == "synthetic" and "synthetic" not in model else ""
    return re.sub(r"[^\w.-]+", "-", f"{mark}{model}-{corpus}")


def _request(run: Run, prompt: Prompt, sample: int) -> Request:
    settings, context = run.settings, prompt.context
    if settings.system:
        system = {"role": "system", "content": settings.system}
        context = (system, *(turn for turn in context if turn["role"] != "system"))
    # Hashed, so that the second sample of seed 1 is not the first of seed 2.
    derived = int.from_bytes(hashlib.sha256(f"{settings.seed}/{sample}".encode()).digest()[:4], "big") >> 1
    seed = derived if sample else settings.seed
    return Request(prompt.text, context, settings.temperature, settings.max_tokens, seed)


class _Filler:
    """Makes rows of completions, and saves them every few seconds so that the pool can be watched."""

    def __init__(
        self,
        workspace: Workspace,
        run: Run,
        corpus: str,
        pool: str | None,
        asked: list[tuple[Prompt, int]],
        requests: list[Request],
    ) -> None:
        self.workspace, self.run, self.corpus = workspace, run, corpus
        self.asked, self.requests = asked, requests
        self.source = f"{run.model} ({run.adapter.name}) on {corpus}"
        self.pool = pool or pool_name(run.adapter.name, run.model, corpus)
        self.answers: dict[int, Answer] = {}
        self.added = 0
        self._identity: dict[str, Any] | None = None  # A worker's, whose device need not be this process's.
        self._unsaved: list[int] = []
        self._saved_at = time.monotonic()

    def take(self, completions: dict[int, Completion]) -> None:
        for place, each in completions.items():
            request = self.requests[place]
            row = make_row(
                request.prompt,
                each.text,
                thought=each.thought,
                context=request.context,
                finish_reason=each.finish_reason,
                error=each.error,
                thought_hidden=each.thought_hidden,
                tool_call=each.tool_call,
            )
            self.answers[place] = Answer(*self.asked[place], each, row)
            self._unsaved.append(place)
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def take_shard(self, completions: dict[int, Completion], identity: dict[str, Any]) -> None:
        if identity != self._identity:
            self.save()
        self._identity = identity
        self.take(completions)

    def save(self) -> None:
        if self._unsaved:
            sightings = [self._sighting(place) for place in sorted(self._unsaved)]
            reason = f"Rollout of {self.source}"
            self.added += add_sightings(self.workspace, sightings, pool=self.pool, reason=reason).added
        self._unsaved, self._saved_at = [], time.monotonic()

    def _sighting(self, place: int) -> Sighting:
        answer, request = self.answers[place], self.requests[place]
        prompt, completion = answer.prompt, answer.completion
        meta = (self._identity or self.run.adapter.identity) | {
            "model": self.run.model,
            "synthetic": self.run.adapter.synthetic,
            "corpus": self.corpus,
            "id": prompt.id,
            "category": prompt.category,
            "sample": answer.sample,
            "seed": request.seed,
            "max_tokens": request.max_tokens,
            "temperature": completion.temperature,
            "finish_reason": completion.finish_reason,
            "error": completion.error,
            "served_by": completion.served_by,
            "fingerprint": completion.fingerprint,
        }
        kept = {name: storable(value) for name, value in meta.items() if value is not None}
        return Sighting(answer.row, {}, "model", self.source, prompt.line, prompt.split, kept)


def _notes(run: Run, corpus: Corpus, failed: list[Answer]) -> list[str]:
    notes = sorted(run.adapter.notes)
    if run.adapter.synthetic:
        notes.insert(0, "Synthetic: these answers are made up, and say nothing about any model.")
    if run.settings.samples > 1 and run.settings.temperature == 0:
        notes.append("At temperature 0 the samples of a prompt will mostly be the same.")
    if corpus.repeats:
        notes.append(f"Repeated prompts, asked only once: {corpus.repeats:,}.")
    if corpus.rejected:
        first = corpus.rejected[0]
        notes.append(
            f"Unreadable lines: {len(corpus.rejected):,}. The first, line {first.line}: {first.cause}."
        )
    if failed:
        notes.append(f"The first failure: {failed[0].completion.error or failed[0].row.response}")
    return notes
