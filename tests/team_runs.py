"""Run under torchrun: trains each pack in a folder, so that one launch serves several tests."""

import sys
from contextlib import suppress
from pathlib import Path

from pipelines.remote.working import score_folder, train_folder
from pipelines.training.team import launched
from tests.scarce_memory import memory_for

PLENTY = 10**9


def interrupt(stage, done, total):
    if (stage, done) == ("Training", 3):
        raise KeyboardInterrupt


def start_alone(pack, cache):
    with suppress(KeyboardInterrupt):
        train_folder(pack, pack / "together", cache, progress=interrupt)


if __name__ == "__main__":
    with launched() as team:
        for pack in sorted(Path(sys.argv[1]).iterdir()):
            # In "resumed" the processes have a disk each, as on two hosts.
            cache = pack / (f"cache{team.rank}" if pack.name == "resumed" else "cache0")
            out = pack / ("together" if team.leads else "follower")
            with memory_for(200 if pack.name == "short" and team.rank == 1 else PLENTY, backward=True):
                train_folder(pack, out, cache, team=team)
            team.wait()
            if (pack / "rows").exists():
                score_folder(pack, pack / "together", team=team)
