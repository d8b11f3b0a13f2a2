from ledger.building import build
from ledger.curation import list_rows, promote, remove
from pipelines.agenda import agenda
from pipelines.audit.audit import audit
from pipelines.cases.cases import open_case
from pipelines.gating.gates import run_gates
from pipelines.gating.releasing import release
from pipelines.jobs.control import list_jobs
from pipelines.settings import change_settings
from pipelines.training.train import retrain
from tests.tiny import add_rows, starter_rows


def step(workspace):
    return agenda(workspace).step.action


def test_the_steps_to_a_first_checkpoint(workspace, seams):
    assert step(workspace) == "import"
    add_rows(workspace, starter_rows()[::100], promote=False)
    assert step(workspace) == "review"
    promote(workspace, list(list_rows(workspace)["id"]))
    assert step(workspace) == "build"
    build(workspace)
    assert seams.json("status")["step"]["command"] == "seams train"
    change_settings(workspace, "build", {"cap_floor": 5})
    assert step(workspace) == "build"


def test_the_steps_from_a_seam_to_the_gates(trained):
    assert step(trained) == "audit"
    run_gates(trained)
    assert step(trained) == "release"
    release(trained)
    seam = audit(trained).seams.iloc[0]
    open_case(trained, seam["source"], seam["target"], head=seam["head"])
    assert step(trained) == "case"
    remove(trained, list_rows(trained, split="train", limit=1)["id"][0])
    assert step(trained) == "build"
    build(trained)
    assert step(trained) == "train"
    retrain(trained)
    assert step(trained) == "gate"


def test_a_damaged_or_stray_job_folder_does_not_hide_the_rest(workspace):
    for name in ("j1", "j1 copy"):
        (workspace.jobs / name).mkdir(parents=True)
        (workspace.jobs / name / "job.json").write_text("{")
    assert [job.id for job in list_jobs(workspace)] == ["j1"]
    assert "cannot be read" in agenda(workspace).failed[0].error
