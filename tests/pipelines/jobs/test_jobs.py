import time

from ledger.checkpoints import get_checkpoint
from pipelines.jobs.control import cancel_job, get_job, retry_job, start_job


def wait(workspace, job, until=lambda job: job.state != "running"):
    for _ in range(2400):
        if until(found := get_job(workspace, job.id)):
            return found
        time.sleep(0.05)
    raise TimeoutError(found.log())


def test_a_job_runs_once_for_a_double_click_and_keeps_its_result_and_log(trained, seams):
    job = start_job(trained, "train", force=True)
    assert start_job(trained, "train", force=True).id == job.id
    done = wait(trained, job)
    assert (done.state, done.result["checkpoint"]) == ("done", get_checkpoint(trained).id)
    assert "Fitting the heads" in seams("jobs", job.id, "--log").stdout


def test_a_job_reports_progress_and_can_be_cancelled(trained):
    before = get_checkpoint(trained)
    job = start_job(trained, "train", config={"training.num_train_epochs": 5000})
    running = wait(trained, job, lambda job: job.stage == "Training" and job.seconds_left)
    assert 0 < running.done < running.total
    assert cancel_job(trained, job.id).state == "cancelled"
    assert running.process is None
    assert get_checkpoint(trained) == before


def test_a_killed_job_shows_as_failed_and_its_retry_reports_the_cause_of_bad_input(workspace):
    job = start_job(workspace, "audit")
    job.process.kill()
    assert "without a result" in wait(workspace, job).error
    again = wait(workspace, retry_job(workspace, job.id))
    assert again.state == "failed"
    assert "seams build" in again.error
    assert "Traceback" not in again.log()
