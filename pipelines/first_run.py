"""From an empty workspace to a seam matrix, on the starter corpus."""

from ledger.building import build
from ledger.checkpoints import newest_model
from ledger.progress import Progress, silent
from ledger.starter import import_starter
from ledger.workspace import Workspace
from pipelines.training.train import Training, train


def first_run(workspace: Workspace, *, progress: Progress = silent) -> Training:
    """Import, build, fit a rough checkpoint so that there is a matrix early, then train the proper one."""

    def part(name: str) -> Progress:
        return lambda stage, done, total: progress(f"{name}: {stage[0].lower()}{stage[1:]}", done, total)

    progress("Importing the starter corpus", 0, 0)
    import_starter(workspace)
    progress("Building", 0, 0)
    build(workspace)
    if newest_model(workspace) is None:
        train(workspace, rough=True, progress=part("Rough checkpoint"))
    return train(workspace, progress=part("Proper checkpoint"))
