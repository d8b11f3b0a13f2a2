"""Time the app in Chromium, on made-up rows: the first page, every page, filters, and keys.

    python -m benchmarks.ui_speed --rows 21000
    python -m benchmarks.ui_speed --rows 21000 --retrain
    python -m benchmarks.ui_speed --rows 1000000 --repeats 5

The browser's own clock runs from the click or key until the result is drawn. The checkpoint is the tests'
tiny one, since no page should run it. `--retrain` trains ModernBERT meanwhile. The workspace stays under
`runs/` for the next run; the largest takes about 6 GB.
"""

import argparse
import json
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.made_up import Writer
from benchmarks.running import RUNS, report
from ledger.building import build
from ledger.importing import import_files
from ledger.workspace import Workspace, init_workspace, open_workspace
from pipelines.audit.audit import audit
from pipelines.cases.cases import open_case
from pipelines.forensics.opinion import prepare_evidence
from pipelines.gating.gates import run_gates
from pipelines.jobs.control import cancel_job, get_job, start_job
from pipelines.review.queues import QUEUES
from pipelines.training.train import train
from tests.browser.conftest import STREAMLIT_RUN, browsing, launch, serving
from tests.tiny import make_encoder, use_encoder
from workbench.parts.frame import PAGES

TARGETS_MS = {"first page": 3000, "page": 700, "filter": 700, "key": 200}
_TRAINED_ON = 1000
_PATIENCE_MS = 600_000

_WATCH = """
for (const name of ["pointerup", "keydown"]) addEventListener(name, (e) => window.began = e.timeStamp, true);
const app = () => document.querySelector('[data-testid="stApp"]');
// A quick run can end before the page has shown it as running, so its messages are the sign of it.
const Socket = WebSocket;
window.WebSocket = class extends Socket {
    constructor(...given) {
        super(...given);
        this.addEventListener("message", () => window.heard = performance.now());
    }
};
window.reviewer = () => document.querySelector(".st-key-reviewer [data-testid=stBidiComponentIsolated]")
    ?.shadowRoot?.querySelector(".reviewer");
window.drawn = () => window.heard > (window.began ?? 0) && app()?.dataset.testScriptState === "notRunning"
    && document.querySelector("h1") && !document.querySelector('[data-testid="stSkeleton"]')
    && (!document.querySelector(".st-key-reviewer") || reviewer()?.dataset.row);
// When it was drawn, once it has stayed so, with a silent server, for long enough to be sure.
window.settled = () => {
    if (!drawn()) return window.since = null;
    if (!(window.since >= window.heard)) window.since = performance.now();
    return performance.now() - window.since > 400 && window.since - (window.began ?? 0);
};
window.painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))
    .then(() => performance.now() - (window.began ?? 0));
"""

Timings = dict[tuple[str, str], list[float]]


def prepared(rows: int) -> Workspace:
    """Nine in ten rows promoted and built, the rest in a pool; a scored and gated checkpoint, and a case."""
    folder = RUNS / f"ui-{rows}"
    if (folder / "ready").exists():
        return open_workspace(folder / "workspace")
    shutil.rmtree(folder, ignore_errors=True)
    workspace, made_up = init_workspace(folder / "workspace"), Writer(seed=0).rows(rows)

    def take(pool: str, count: int, promote: bool) -> None:
        with (source := folder / "rows.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in islice(made_up, count))
        import_files(workspace, source, pool=pool, promote=promote)
        source.unlink()

    use_encoder(workspace, make_encoder(folder / "encoder"))
    take("first", first := min(_TRAINED_ON, rows // 2), True)
    build(workspace)
    train(workspace)
    take("second", rows - first - rows // 10, True)
    take("candidates", rows // 10, False)
    build(workspace)
    seam = audit(workspace).seams.iloc[0]
    open_case(workspace, seam["source"], seam["target"], head=seam["head"])
    prepare_evidence(workspace, head=seam["head"])
    run_gates(workspace)
    (folder / "ready").touch()
    return workspace


@contextmanager
def retraining(workspace: Workspace, encoder: str) -> Iterator[None]:
    """A training job from the base model, which has to last as long as the block."""
    config = {"model.name": encoder, "training.num_train_epochs": 1000}
    job = start_job(workspace, "train", fresh=True, force=True, config=config)
    try:
        while (job := get_job(workspace, job.id)).state == "running" and not job.done:
            time.sleep(1)
        if job.state == "running":
            yield
        if (job := get_job(workspace, job.id)).state != "running":
            sys.exit(f"The retrain is {job.state}, so no timing counts. {job.error or ''}")
    finally:
        cancel_job(workspace, job.id)


def timed(page: Page, act: Callable[[], object], until: str = "settled()") -> float:
    """Milliseconds from the last click or key of `act`, or else from loading, until `until` gives a time."""
    act()
    spent = float(page.wait_for_function(until).json_value())
    print(f"{spent:8,.0f} ms  {page.url}", file=sys.stderr)
    return spent


def time_pages(page: Page, url: str, repeats: int, timings: Timings) -> None:
    timed(page, partial(page.goto, url))
    home, *others = (title for title, _ in PAGES.values())
    for _ in range(repeats):
        for title in (*others, home):
            link = page.get_by_test_id("stSidebarNavLink").filter(has=page.get_by_text(title, exact=True))
            until = f"document.title.startsWith({json.dumps(title)}) && settled()"
            timings["page", title].append(timed(page, link.click, until))
            if failed := page.get_by_text("That failed;").all_inner_texts():
                sys.exit(f"{title} shows an error: {failed[0]}")


def time_filters(page: Page, url: str, repeats: int, timings: Timings) -> None:
    words = Writer(seed=0).vocabulary[300:]
    for view in ("keys", "table"):
        timed(page, partial(page.goto, f"{url}/review?view={view}"))
        for word in words[:repeats]:
            page.get_by_role("textbox", name="Search").fill(word)
            timings["filter", f"search, {view}"].append(timed(page, partial(page.keyboard.press, "Enter")))
    timed(page, partial(page.goto, f"{url}/review?view=table"))
    for turn in range(repeats):
        page.get_by_role("spinbutton", name="Page").fill(str(2 + turn % 2))
        timings["filter", "table page"].append(timed(page, partial(page.keyboard.press, "Enter")))
    timed(page, partial(page.goto, f"{url}/review"))
    first, *others = QUEUES.values()
    for _ in range(repeats):
        for title in (*others, first):
            page.get_by_role("combobox", name="Queue").click()
            option = page.get_by_role("option", name=title, exact=True)
            timings["filter", f"queue: {title}"].append(timed(page, option.click))


def time_keys(page: Page, url: str, repeats: int, timings: Timings) -> None:
    """Five decisions a second, which is faster than anyone reads."""
    timed(page, partial(page.goto, f"{url}/review"))
    accept = partial(page.keyboard.press, "a")
    for at in range(1, 5 * repeats + 1):
        until = f"reviewer().dataset.at == {at} && reviewer().dataset.row && painted()"
        timings["key", "next row"].append(spent := timed(page, accept, until))
        page.wait_for_timeout(max(0, 200 - spent))
    page.wait_for_function("reviewer().dataset.unsaved == 0")
    for _ in range(repeats):
        timings["", "key until saved"].append(
            timed(page, accept, "reviewer().dataset.unsaved == 0 && painted()")
        )


PARTS = {"pages": time_pages, "filters": time_filters, "keys": time_keys}


def measure(workspace: Workspace, parts: list[str], repeats: int, starts: int) -> tuple[Timings, bool]:
    """The timings, and whether the server came to load torch."""
    timings: Timings = defaultdict(list)
    log = workspace.root.parent / "server.log"
    with sync_playwright() as playwright:
        browser = launch(playwright)
        for start in range(starts):
            with serving(STREAMLIT_RUN, workspace.root, log) as server, browsing(browser, server) as app:
                app.page.unroute_all()  # Routing would send every request through Python.
                app.page.add_init_script(_WATCH)
                app.page.set_default_timeout(_PATIENCE_MS)
                timings["first page", "a new server and tab"].append(
                    timed(app.page, partial(app.page.goto, server.url))
                )
                if start == starts - 1:
                    for part in parts:
                        PARTS[part](app.page, server.url, repeats, timings)
                    mapped = psutil.Process(server.process.pid).memory_maps()
    return timings, any("libtorch" in each.path for each in mapped)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=21_000)
    parser.add_argument("--repeats", type=int, default=20, help="Of each page and filter.")
    parser.add_argument("--starts", type=int, default=5, help="Of the server, for the first page.")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--retrain", nargs="?", const="answerdotai/ModernBERT-base", metavar="ENCODER")
    options = parser.parse_args()
    workspace = prepared(options.rows)
    if options.retrain:
        with retraining(workspace, options.retrain):
            timings, torch_loaded = measure(workspace, options.only, options.repeats, options.starts)
    else:
        timings, torch_loaded = measure(workspace, options.only, options.repeats, options.starts)
    allowance = 3 if options.retrain or options.rows > 21_000 else 1
    lines: list[dict[str, Any]] = []
    for (kind, name), spent in timings.items():
        p95, target = round(float(np.percentile(spent, 95))), TARGETS_MS.get(kind, 0) * allowance
        lines.append(
            {
                "what": f"{kind}: {name}" if kind else name,
                "times": len(spent),
                "first ms": round(spent[0]),
                "median ms": round(float(np.median(spent))),
                "p95 ms": p95,
                "target ms": target or "",
                "met": ("yes" if p95 <= target else "no") if target else "",
            }
        )
    report(
        "ui_speed",
        lines,
        rows=options.rows,
        retrain=options.retrain or "none",
        torch_loaded=str(torch_loaded),
    )


if __name__ == "__main__":
    main()
