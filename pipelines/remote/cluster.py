"""Running a function over Parquet shards on Ray Data. Workers write shards, and never open the ledger."""

import logging
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ledger.errors import SeamsError

LOCAL = "local"

Work = Callable[[Path, Path], None]
"""Reads the first shard and writes the second. It may be called twice for one shard, if a worker dies."""

_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
_OPTIONS: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@dataclass(frozen=True)
class Cluster:
    address: str  # `local` starts one on this machine; any other is given to `ray.init`.
    workers: int | None = None  # Default: one for each GPU, or else for each CPU.

    @classmethod
    def of(cls, address: str | None, workers: int | None) -> "Cluster | None":
        if workers is not None and (workers < 1 or not address):
            raise SeamsError("A number of workers must be at least 1, and needs a cluster.")
        if address:
            _ray()
        return cls(address, workers) if address else None

    @contextmanager
    def connected(self) -> Iterator[Any]:
        """The module `ray`, connected. A connection that the process has already is used and left open."""
        ray = _ray()
        if ray.is_initialized():
            yield ray
            return
        try:
            if self.address == LOCAL:
                with _loopback_only():
                    ray.init(LOCAL, num_cpus=self.workers, include_dashboard=False, **_OPTIONS)
                    yield ray
            else:
                try:
                    ray.init(self.address, **_OPTIONS)
                except (OSError, ValueError, RuntimeError) as error:
                    cause = " ".join(str(error).split())[:300]
                    raise SeamsError(f"Cannot join the Ray cluster at {self.address}: {cause}") from error
                yield ray
        finally:
            ray.shutdown()

    def map(self, work: Work, shards: Sequence[Path], *, gpu: bool) -> Generator[tuple[int, Path]]:
        """Each shard's place and its result, once and in order. `gpu` says whether the work can use one."""
        if not shards:
            return
        with self.connected() as ray:
            resources = ray.cluster_resources()
            gpus = int(resources.get("GPU", 0)) * gpu
            room = min(gpus or len(shards), int(resources.get("CPU", 0)), len(shards))
            if not room:
                raise SeamsError(f"The Ray cluster at {self.address} has no CPU for a worker.")
            items = [{"place": place, "shard": str(shard)} for place, shard in enumerate(shards)]
            listed = ray.data.from_items(items, override_num_blocks=len(items))
            listed.context.execution_options.preserve_order = True
            listed.context.enable_progress_bars = False
            logging.getLogger("ray.data").setLevel(logging.ERROR)
            results = listed.map(
                _Worker,
                fn_constructor_args=(work,),
                compute=ray.data.ActorPoolStrategy(
                    size=min(self.workers or room, room), max_tasks_in_flight_per_actor=1
                ),
                num_cpus=1,
                num_gpus=int(bool(gpus)),
            )
            for result in results.iter_rows():
                if result["error"]:
                    raise SeamsError(f"On a worker: {result['error']}")
                yield result["place"], _result_of(shards[result["place"]])


class _Worker:
    def __init__(self, work: Work) -> None:
        self.work = work

    def __call__(self, item: dict[str, Any]) -> dict[str, Any]:
        shard, cause = Path(item["shard"]), ""
        try:
            if not shard.exists():
                raise SeamsError(f"{shard} is not there. Every node needs the workspace at the same path.")
            self.work(shard, _result_of(shard))
        except (SeamsError, OSError) as error:
            cause = str(error)
        return {"place": item["place"], "error": cause}


def _result_of(shard: Path) -> Path:
    return shard.with_suffix(".result.parquet")


def _ray() -> Any:
    try:
        import ray.data
    except ImportError:
        raise SeamsError("A cluster needs Ray. In the checkout: pip install '.[ray]'.") from None
    return ray


@contextmanager
def _loopback_only() -> Iterator[None]:
    """Keep a cluster that starts in this block on 127.0.0.1, and from contacting anything.

    By default Ray finds its address by the route to a public name server. Its dashboard process starts
    even without a dashboard, and asks the clouds' metadata addresses even with usage stats off. No option
    stops that process, so its start is patched out; if Ray renames it, this fails before anything starts.
    """
    with (
        patch.dict(os.environ, _LOOPBACK_ONLY),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.services.start_api_server", return_value=("", None)),
    ):
        yield
