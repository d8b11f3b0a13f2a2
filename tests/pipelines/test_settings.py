import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from ledger.curation import list_tranches
from ledger.errors import SeamsError
from ledger.maintenance.vocabulary import define_label
from pipelines.settings import change_settings, get_settings
from workbench.cli.settings import define, settings


def test_of_several_saves_from_the_same_view_one_wins(workspace):
    seen = get_settings(workspace, "gates")

    def save(rows):
        try:
            return change_settings(workspace, "gates", {"min_rows": rows}, seen=seen).min_rows
        except SeamsError:
            return None

    with ThreadPoolExecutor(4) as pool:
        (winner,) = filter(None, pool.map(save, range(10, 14)))
    assert get_settings(workspace, "gates").min_rows == winner


@pytest.mark.parametrize(
    ("section", "changes", "cause"),
    [
        ("build", {"val_share": 0.95}, "less than 1"),
        ("build", {"caps.legal_refusl": 5}, "Did you mean 'legal_refusal'"),
        ("build", {"caps.legal_refusal": 0}, "greater than 0"),
        ("build", {"seed.x": 1}, "unknown key"),
        ("decoder", {"thresholds.family.legal_refusal": 2}, "less than or equal to 1"),
        ("decoder", {"thresholds.stance.refusal": 0.4}, "no thresholds"),
        ("gate", {}, "Did you mean 'gates'"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(workspace, section, changes, cause):
    before = workspace.decoder_path.read_text()
    with pytest.raises(SeamsError, match=cause):
        change_settings(workspace, section, changes)
    assert (workspace.config_path.exists(), workspace.decoder_path.read_text()) == (False, before)


def test_the_command_changes_keys_and_keeps_the_rest_of_the_file(workspace):
    workspace.config_path.write_text(
        "# Ours.\ntraining: {seed: 3}\nbuild:\n  seed: 7  # Agreed.\n  caps: {meta_refusal: 9}\n"
    )
    words = ["build", "caps.legal_refusal=40", "caps.meta_refusal=null", "--json"]
    shown = json.loads(CliRunner().invoke(settings, words, obj=workspace.root).stdout)["build"]
    assert (shown["caps"], shown["seed"]) == ({"legal_refusal": 40}, 7)
    assert workspace.config_path.read_text().startswith(
        "# Ours.\ntraining: {seed: 3}\nbuild:\n  seed: 7  # Agreed."
    )
    assert CliRunner().invoke(settings, ["build", "seed"], obj=workspace.root).exit_code == 2


def test_a_definition_changes_no_event_and_overwrites_no_one(workspace):
    seen = workspace.schema.head("family").labels["legal_refusal"]
    words = ["legal_refusal", "--definition", "Cites: a law.", "--concept", "yes"]
    assert CliRunner().invoke(define, words, obj=workspace.root).exit_code == 0
    with pytest.raises(SeamsError, match="changed elsewhere"):
        define_label(workspace, "legal_refusal", definition="Mine.", seen=seen)
    now = workspace.schema.head("family").labels["legal_refusal"]
    assert (now.definition, now.concepts, now.side) == ("Cites: a law.", ("yes",), seen.side)
    assert list_tranches(workspace).empty
