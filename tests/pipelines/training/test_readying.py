from ledger.building import build
from ledger.curation import list_rows, relabel
from pipelines.training.readying import ready_for_fixes
from pipelines.training.train import train


def test_a_relabel_then_needs_no_pass_through_the_encoder(trained):
    ready_for_fixes(trained)
    row = list_rows(trained, split="train", label="plain_text")["id"][0]
    relabel(trained, row, set={"document_type": "markdown"})
    build(trained)
    stages = set()
    train(trained, progress=lambda stage, done, total: stages.add(stage))
    assert "Fitting the heads" in stages
    assert not stages & {"Pooling the rows", "Reading the rows", "Training"}
