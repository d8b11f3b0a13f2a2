"""Sending requests from the workers of a Ray cluster, a shard at a time."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ledger.errors import SeamsError
from ledger.progress import Progress
from pipelines.remote.cluster import Cluster
from pipelines.remote.shards import read_shard, scratch, shard_size, write_shard
from pipelines.rollouts.adapters import Adapter, Completion, ModelSpec, Request
from pipelines.rollouts.cache import ResponseCache
from pipelines.rollouts.options import Run, RunSettings
from pipelines.rollouts.runner import Completed, complete


def complete_on(
    cluster: Cluster,
    run: Run,
    requests: Sequence[Request],
    folder: Path,
    arrived: Callable[[dict[int, Completion], dict[str, Any]], None],
    progress: Progress,
) -> Completed:
    """As `complete`. `arrived` is given a shard's completions, and the identity of the worker's adapter."""
    if run.settings.max_requests is not None:
        raise SeamsError("A cap on requests cannot be kept on a cluster. Limit the prompts with --sample.")
    size = shard_size(len(requests))
    done: dict[int, Completion] = {}
    cached, calls, stopped = 0, 0, None
    with scratch(folder) as shared:
        shards = [shared / f"{start:012}.parquet" for start in range(0, len(requests), size)]
        for place, shard in enumerate(shards):
            write_shard(shard, {"request": list(map(_as_json, requests[place * size : (place + 1) * size]))})
        sender = _Sender(run.spec, run.settings, run.cache and ResponseCache(run.cache.folder.resolve()))
        with closing(cluster.map(sender, shards, gpu=run.spec.adapter == "hf")) as results:
            for place, result in results:
                table, about = read_shard(result, ["completion"])
                lines = enumerate(table["completion"].to_pylist(), place * size)
                fresh = {at: Completion(**json.loads(line)) for at, line in lines if line}
                done |= fresh
                cached, calls, stopped = cached + about["cached"], calls + about["calls"], about["stopped"]
                run.adapter.notes.update(about["notes"])
                arrived(fresh, about["identity"])
                progress("Generating", len(done), len(requests))
                if stopped:
                    break
    return Completed([done.get(at) for at in range(len(requests))], cached, calls, stopped)


@dataclass(frozen=True)
class _Sender:
    """It holds the name of a key's variable, so each worker reads the key from its own environment."""

    spec: ModelSpec
    settings: RunSettings
    cache: ResponseCache | None

    @cached_property
    def _adapter(self) -> Adapter:
        return self.spec.connect()

    def __call__(self, shard: Path, out: Path) -> None:
        lines = read_shard(shard, ["request"])[0]["request"].to_pylist()
        done = complete(
            self._adapter,
            [Request(**json.loads(line)) for line in lines],
            cache=self.cache,
            concurrency=self.settings.concurrency,
            retries=self.settings.retries,
        )
        write_shard(
            out,
            {"completion": [_as_json(each) if each else "" for each in done.completions]},
            cached=done.cached,
            calls=done.calls,
            stopped=done.stopped,
            notes=sorted(self._adapter.notes),
            identity=self._adapter.identity,
        )


def _as_json(record: Request | Completion) -> str:
    """JSON can hold the lone surrogates that a server may send, and Parquet's text cannot."""
    return json.dumps(asdict(record))
