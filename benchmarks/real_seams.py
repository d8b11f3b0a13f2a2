"""A workspace with real seams to work on in the app, and what the work did to them.

    python -m benchmarks.real_seams prepare   # then: seams -w benchmarks/runs/real-seams ui
    python -m benchmarks.real_seams report

The model has learnt the starter corpus. The real answers with shipped labels are in val and test, and the
other rows of their sets are candidates. The report reads the test split, so run it after the last case.
"""

import argparse
import shutil

from benchmarks.classifier import REAL_SETS, files, shipped_labels, starter_workspace
from benchmarks.running import RUNS, print_table
from ledger.building import build, get_build
from ledger.cases import list_cases
from ledger.checkpoints import get_checkpoint
from ledger.curation import promote
from ledger.importing import import_files
from ledger.scores import log_test_look
from ledger.workspace import open_workspace
from pipelines.audit.audit import audit, audit_scored
from pipelines.audit.calibration import calibrate
from pipelines.audit.decoder import load_decoder
from pipelines.audit.renaming import stored_decoder
from pipelines.audit.scoring import score_split
from pipelines.audit.seams import Seam
from pipelines.cases.cases import seam_of
from pipelines.gating.releasing import release
from pipelines.settings import change_settings
from pipelines.training.train import train

ROOT = RUNS / "real-seams"


def prepare() -> None:
    workspace = open_workspace(shutil.copytree(starter_workspace().root, ROOT, symlinks=True))
    change_settings(workspace, "build", {"val_share": 0.5, "test_share": 0})  # Every new row goes to val.
    for name in REAL_SETS:
        import_files(workspace, files(name), pool=name)
    promote(workspace, [each["id"] for each in shipped_labels()], reason="Real answers")
    build(workspace)
    train(workspace, profile="quick")
    calibrate(workspace)
    release(workspace, override="The first model with real answers")
    print_table(audit(workspace).seams[:6].to_dict("records"))


def report() -> None:
    """Every case's seam and its reverse, as frozen and as now, on the first case's rows and labels."""
    workspace = open_workspace(ROOT)
    cases = list_cases(workspace)
    then = cases[0].checkpoint, stored_decoder(workspace, cases[0].decoder)
    first = get_build(workspace, cases[0].build)
    lines: dict[str, dict] = {}
    for split in ("val", "test"):
        for when, (name, decoder) in (("before", then), ("after", (None, load_decoder(workspace)))):
            checkpoint = get_checkpoint(workspace, name)
            found = audit_scored(score_split(workspace, checkpoint, first, split), decoder)
            if split == "test":
                log_test_look(workspace, checkpoint.id, first.id, "evaluate")
            seams = [
                each for case in cases for each in (seam_of(case), Seam(case.head, case.target, case.source))
            ]
            parts = {str(seam): found.seam_rows(*seam) for seam in seams}
            for title, rows in (parts | {"every seam": found.misses}).items():
                cell = f"{rows['id'].nunique()} rows, {rows['loss'].sum():.1f}"
                lines.setdefault(title, {"seam": title})[f"{split} ({found.rows}), {when}"] = cell
    print_table(list(lines.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["prepare", "report"])
    prepare() if parser.parse_args().step == "prepare" else report()
