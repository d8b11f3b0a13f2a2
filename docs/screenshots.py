"""Walk through the tutorial in Chromium, and save its pictures in `docs/images`.

    python -m docs.screenshots workspace

It works on a copy of a workspace that has had its first run, and accepts every suggested label unread.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect, sync_playwright

from tests.browser.conftest import STREAMLIT_RUN, App, browsing, launch, serving

IMAGES = Path(__file__).with_name("images")
_PATIENCE_MS = 1_800_000


def walk(app: App) -> None:
    page = app.page

    def shoot(name: str) -> None:
        page.mouse.move(640, 20)
        expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
        page.wait_for_timeout(1500)
        page.screenshot(path=IMAGES / f"{name}.png")

    app.open("seams")
    shoot("seams")
    app.press("Open as a case")
    app.see("Training rows that pull")
    shoot("both-sides")
    app.switch("Ablation")
    app.press("Take it apart")
    shoot("ablation")
    app.switch("Lens")
    app.press("Look through the lens")
    shoot("lens")
    app.switch("Diagnosis")
    shoot("diagnosis")

    app.switch("Anchors")
    app.press("Mine anchors")
    expect(page.locator(".reviewer article").first).to_be_visible()
    shoot("anchors")
    page.keyboard.type("a" * int(page.locator(".reviewer .place").inner_text().split()[-1]))
    page.keyboard.press("Control+Enter")
    app.see("anchors promoted")
    app.switch("Re-audit")
    app.press("Rebuild and retrain")
    app.see("right on c2-")
    app.settle()
    shoot("re-audit")
    app.switch("Gates")
    shoot("gates")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    source = parser.parse_args().workspace
    expect.set_options(timeout=_PATIENCE_MS)
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        copy = shutil.copytree(source, Path(folder, "workspace"), symlinks=True)
        with (
            serving(STREAMLIT_RUN, copy, Path(folder, "server.log")) as server,
            browsing(launch(playwright), server) as app,
        ):
            walk(app)


if __name__ == "__main__":
    main()
