"""What a rollout on a cluster costs the one process that merges it, with a model that costs nothing.

python -m benchmarks.rollouts [--requests 50000]
"""

import argparse
import resource
import tempfile
import time

import psutil

from benchmarks.made_up import Writer
from benchmarks.running import report
from ledger.workspace import init_workspace
from pipelines.remote.cluster import Cluster
from pipelines.rollouts.rollout import rollout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=50_000)
    count, writer = parser.parse_args().requests, Writer(0)
    prompts = [f"{number}. {writer.text(25)}" for number in range(count)]
    with tempfile.TemporaryDirectory() as folder, Cluster("local", 2).connected():
        workspace = init_workspace(folder)
        memory, started = psutil.Process().memory_info().rss, time.process_time()
        done = rollout(workspace, prompts, adapter="synthetic", cluster="local", cache=False)
        seconds = time.process_time() - started
        grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - memory
    line = {
        "rollouts": done.added,
        "CPU ms each": 1000 * seconds / count,
        "kB of memory each": grown / count / 1000,
    }
    report("rollouts", [line])


if __name__ == "__main__":
    main()
