"""Send requests: a few at a time, with retries, each finished one saved before the next is sent."""

import queue
import random
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from pipelines.rollouts.adapters.base import Adapter, Adjusted, Completion, Request, RunStopped, TryAgain
from pipelines.rollouts.cache import ResponseCache, request_key

FIRST_WAIT, LONGEST_WAIT = 0.5, 60.0  # Seconds.
FAILURES_IN_A_ROW = 8  # Requests that used up their retries, after which the server counts as down.

Arrivals = Callable[[dict[int, Completion]], None]


@dataclass(frozen=True)
class Completed:
    completions: list[Completion | None]  # In the order asked. None where nothing was sent.
    cached: int
    calls: int  # Requests sent, retries included.
    stopped: str | None  # Why the run ended early, apart from the cap.

    def require_all(self) -> list[Completion]:
        """Every completion, failed ones included, or the error that stopped the run."""
        if self.stopped or any(each is None for each in self.completions):
            raise RunStopped(self.stopped or "The cap on requests was reached.")
        return [each for each in self.completions if each is not None]


def complete(
    adapter: Adapter,
    requests: Sequence[Request],
    *,
    cache: ResponseCache | None = None,
    concurrency: int = 4,
    retries: int = 5,
    max_requests: int | None = None,
    arrived: Arrivals | None = None,
    progress: Progress = silent,
    stage: str = "Generating",
) -> Completed:
    """Answer each request, from the cache where it can. Equal requests are sent once.

    A request that fails for good gets a completion with an `error`. `max_requests` caps what is sent,
    retries included. `arrived` is given completions by position as they come, in the caller's thread.
    """
    if concurrency < 1 or retries < 0 or (max_requests or 0) < 0:
        raise SeamsError("Concurrency must be at least 1; retries and the cap cannot be negative.")
    identity = adapter.identity
    places: dict[str, list[int]] = {}
    for place, request in enumerate(requests):
        places.setdefault(request_key(identity, request), []).append(place)
    done: dict[int, Completion] = {}

    def take(found: dict[str, Completion]) -> None:
        fresh = {place: each for key, each in found.items() for place in places[key]}
        done.update(fresh)
        if arrived and fresh:
            arrived(fresh)
        progress(stage, len(done), len(requests))

    take({key: hit for key in places if cache and (hit := cache.get(key))})
    cached = len(done)
    waiting = [(key, requests[at[0]]) for key, at in places.items() if at[0] not in done][:max_requests]
    if adapter.batch_size > 1:  # Prompts of like length waste least on padding.
        waiting.sort(key=lambda pair: sum(len(turn["content"]) for turn in pair[1].messages))
    size = adapter.batch_size
    batches = [dict(waiting[start : start + size]) for start in range(0, len(waiting), size)]
    sender = _Sender(adapter, cache, retries, max_requests)
    if adapter.remote:
        _side_by_side(sender, batches, concurrency, take)
    else:
        for batch in batches:
            take(sender.send(batch))
    return Completed([done.get(n) for n in range(len(requests))], cached, sender.calls, sender.stopped)


class _Sender:
    """The one retry layer, and what the threads share: the cap, and the signal to stop."""

    def __init__(self, adapter: Adapter, cache: ResponseCache | None, retries: int, cap: int | None) -> None:
        self.adapter, self.cache, self.retries, self.cap = adapter, cache, retries, cap
        self.calls = 0
        self.stopped: str | None = None
        self.halt = threading.Event()
        self._failures = 0
        self._lock = threading.Lock()

    def send(self, batch: dict[str, Request]) -> dict[str, Completion]:
        """The batch's completions, or none if the run stopped or the cap was reached first."""
        attempt = 0
        while attempt <= self.retries:
            if not self._may_send(len(batch)):
                return {}
            try:
                found = dict(zip(batch, self.adapter.generate(list(batch.values())), strict=True))
            except RunStopped as error:
                self._stop(str(error))
                return {}
            except Adjusted:
                continue
            except TryAgain as error:
                cause = str(error)
                if attempt < self.retries:
                    backoff = FIRST_WAIT * 2 ** min(attempt, 10) * random.uniform(0.75, 1.25)
                    self.halt.wait(min(LONGEST_WAIT, backoff if error.after is None else error.after))
                attempt += 1
                continue
            self._failures = 0
            for key, completion in found.items():
                if self.cache and not completion.error:
                    self.cache.put(key, completion)
            return found
        with self._lock:
            self._failures += 1
            if self._failures >= FAILURES_IN_A_ROW:
                self._stop(f"{FAILURES_IN_A_ROW} requests in a row failed. The last: {cause}")
        return dict.fromkeys(batch, Completion(error=cause))

    def _may_send(self, count: int) -> bool:
        with self._lock:
            if self.halt.is_set() or (self.cap is not None and self.calls + count > self.cap):
                return False
            self.calls += count
            return True

    def _stop(self, cause: str) -> None:
        self.stopped = self.stopped or cause
        self.halt.set()


def _side_by_side(
    sender: _Sender,
    batches: list[dict[str, Request]],
    concurrency: int,
    take: Callable[[dict[str, Completion]], None],
) -> None:
    """Daemon threads, where an executor would keep an interrupted process until every timeout ran out."""
    results: queue.SimpleQueue[dict[str, Completion] | Exception] = queue.SimpleQueue()
    remaining = batches[::-1]

    def work() -> None:
        while True:
            try:
                batch = remaining.pop()
            except IndexError:
                return
            try:
                results.put(sender.send(batch))
            except Exception as error:
                sender.halt.set()
                results.put(error)

    for _ in range(min(concurrency, len(batches))):
        threading.Thread(target=work, daemon=True).start()
    try:
        left = len(batches)
        while left:
            try:
                result = results.get(timeout=1)
            except queue.Empty:
                take({})  # Reporting progress is also how a job learns that it was cancelled.
                continue
            if isinstance(result, Exception):
                raise result
            left -= 1
            take(result)
    finally:
        sender.halt.set()
