"""Running, saving and printing: what every benchmark shares."""

import json
import multiprocessing
import os
import platform
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

RUNS = Path(__file__).with_name("runs")


def saved(name: str, measure: Callable[[], Any]) -> Any:
    """The result stored under `name`, measured first if there is none."""
    path = RUNS / f"{name}.json"
    if not path.exists():
        result = measure()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result, indent=1))
    return json.loads(path.read_text())


def own_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def apart(call: Callable[..., Any], *arguments: Any) -> Any:
    """The call's result, from a process of its own, whose peak memory is then its own too."""
    with own_process() as process:
        return process.submit(call, *arguments).result()


def print_table(lines: Sequence[Mapping[str, Any]]) -> None:
    """As Markdown. A list is a figure with the two ends of its interval."""
    columns = list(dict.fromkeys(name for line in lines for name in line))
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for line in lines:
        print(f"| {' | '.join(_cell(line.get(name)) for name in columns)} |", flush=True)


def report(name: str, lines: Sequence[Mapping[str, Any]], **facts: Any) -> None:
    """Print `lines`, and save them with `facts` and the machine, beside those of earlier runs."""
    print_table(lines)
    facts |= {"processor": _processor(), "cores": os.cpu_count()}
    print("\n" + "; ".join(f"{key.replace('_', ' ')}: {_cell(value)}" for key, value in facts.items()))
    saved(f"{name}-{time.strftime('%Y%m%d-%H%M%S')}", lambda: {"results": lines, **facts})


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return f"{value[0]:.3f} ({value[1]:.2f}–{value[2]:.2f})"
    if isinstance(value, float):
        return f"{value:,.3f}" if value < 10 else f"{value:,.1f}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    return names[0].partition(":")[2].strip() if names else platform.processor()
