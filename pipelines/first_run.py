"""From an empty workspace to a seam matrix, on the starter corpus."""

from ledger.building import build
from ledger.checkpoints import newest_model
from ledger.progress import Progress, silent
from ledger.starter import import_starter
from ledger.workspace import Workspace
from pipelines.audit.calibration import calibrate
from pipelines.audit.decoder import load_decoder
from pipelines.training.train import Training, train


def first_run(workspace: Workspace, *, progress: Progress = silent) -> Training:
    """Import, build, fit a rough checkpoint for an early matrix, train the proper one, and fit thresholds."""

    def part(name: str) -> Progress:
        return lambda stage, done, total: progress(f"{name}: {stage[0].lower()}{stage[1:]}", done, total)

    progress("Importing the starter corpus", 0, 0)
    import_starter(workspace)
    progress("Building", 0, 0)
    build(workspace)
    if newest_model(workspace) is None:
        train(workspace, rough=True, progress=part("Rough checkpoint"))
    trained = train(workspace, progress=part("Proper checkpoint"))
    if not load_decoder(workspace).thresholds:
        calibrate(workspace)
    from pipelines.training.readying import ready_for_fixes  # It loads torch.

    ready_for_fixes(workspace, part("For fast fixes"))
    return trained
