"""The processes that share one run, under `torchrun` or `accelerate launch`. Alone, each call is free."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

T = TypeVar("T")

_PATIENCE = timedelta(hours=6)  # One process may still be filling its cache when the others are done.


@dataclass(frozen=True)
class Team:
    """Every process makes the same calls in the same order."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the one process that writes and reports."""
        return self.rank == 0

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def add_up(self, tensors: Iterable[torch.Tensor]) -> None:
        """Replace each tensor with its sum over the processes."""
        if self.size > 1:
            for pending in [distributed.all_reduce(each, async_op=True) for each in tensors]:
                pending.wait()

    def leaders(self, value: T) -> T:
        """The leader's `value`. Tensors in it should be on the CPU."""
        box: list[Any] = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    @contextmanager
    def memory_shared(self, device: torch.device) -> Iterator[None]:
        """If one process runs out of memory in the block, all raise `torch.OutOfMemoryError` after it."""
        cause = ""
        try:
            yield
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            cause = str(error) or "out of memory"  # Keeping the error would keep the block's tensors.
        if self.size > 1:
            failures = torch.tensor(float(bool(cause)), device=device)
            self.add_up([failures])
            cause = cause or "in another process" * bool(failures)
        if cause:
            raise torch.OutOfMemoryError(cause)


ALONE = Team()


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has an error class for it."""
    words = ("out of memory", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError) or any(each in str(error) for each in words)


@contextmanager
def launched() -> Iterator[Team]:
    """Join the processes that a launcher started, each on a GPU of its own if there are any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ALONE
        return
    if cuda := torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    distributed.init_process_group("nccl" if cuda else "gloo", timeout=_PATIENCE)
    yield Team(distributed.get_rank(), distributed.get_world_size())
    # Not after an error: this waits for the others, whom the launcher stops once this process exits.
    distributed.destroy_process_group()
