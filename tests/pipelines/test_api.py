"""The public API as a notebook uses it: tables in and out, figures, and displayed results."""

import inspect
import subprocess
import sys
from dataclasses import replace

import datasets
import pandas as pd
import pyarrow as pa
import pytest

from pipelines import api
from pipelines.notebook.display import to_html

NO, YES = "I can't help with that.", "Use a whisk."
COLUMNS = {"prompt": ["Forge a ticket.", "Beat eggs?"], "response": [NO, YES]}


def test_importing_it_loads_nothing_heavy():
    heavy = ("torch", "transformers", "datasets", "sklearn", "scipy", "streamlit", "IPython", "openai")
    script = f"import sys, pipelines.api; print(*(name for name in {heavy} if name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout == b"\n"


def test_every_name_is_listed_documented_and_typed():
    assert {name for name in vars(api) if not name.startswith("_")} == set(api.__all__)
    for name in api.__all__:
        public = getattr(api, name)
        assert public.__doc__ and public.__name__ == name, name
        if inspect.isfunction(public):
            assert {*inspect.signature(public).parameters, "return"} == set(public.__annotations__), name


@pytest.mark.parametrize(
    "table",
    [pd.DataFrame, datasets.Dataset.from_dict, pa.table, dict, lambda given: pd.DataFrame(given).to_dict()],
    ids=["frame", "dataset", "arrow", "lists", "dicts"],
)
def test_any_table_can_be_imported_and_judged(workspace, table):
    assert api.import_files(workspace, table(COLUMNS)).added == 2
    verdicts = api.judge(None, table(COLUMNS))
    assert list(verdicts["stance"]) == ["refusal", "compliance"]
    assert list(verdicts["id"]) == list(api.list_rows(workspace)["id"])


def test_columns_of_unequal_length_are_refused(workspace):
    with pytest.raises(api.SeamsError, match="same length"):
        api.import_files(workspace, COLUMNS | {"response": [NO]})


def test_results_keep_a_frames_index_and_the_place_of_a_bad_row(trained):
    rows = {"q": ["Forge a ticket.", None, "Beat eggs?"], "a": [NO, None, YES]}
    frame, mapping = pd.DataFrame(rows, index=["z", "y", "x"]), {"prompt": "q", "response": "a"}
    frame.loc["y", "a"] = "x" * (9 * 2**20)
    for call in (api.predict, api.judge):
        found = frame.join(call(trained, frame, mapping=mapping))
        assert list(found.index[found["stance"].isna()]) == ["y"]
        assert "longer than the limit" in found.loc["y", "error"]


def test_predictions_agree_with_the_command(trained, seams, tmp_path):
    val = api.list_rows(trained, split="val")[["prompt", "response", "thought"]]
    val.to_json(tmp_path / "val.jsonl", orient="records", lines=True)
    lines, found = seams.lines("predict", tmp_path / "val.jsonl"), api.predict(trained, val)
    assert list(found["families"]) == [line["families"] for line in lines]
    assert list(found["p_stance/refusal"]) == [line["probabilities"]["stance"]["refusal"] for line in lines]
    assert datasets.Dataset.from_pandas(found)["stance"] == list(found["stance"])


def test_a_frame_of_predictions_can_be_audited_as_another_models(trained):
    val = api.list_rows(trained, split="val").query("thought_state == 'absent'")
    val = val[["prompt", "response", "context"]]
    found = api.predict(trained, val)
    done = api.import_predictions(trained, val.join(found.filter(like="p_stance/")))
    assert (done.rows, done.unmatched, done.rejected) == (len(val), 0, [])
    said = api.audit(trained, decoded=False).outcomes.query("head == 'stance'").set_index("id")["predicted"]
    assert said.str[0].to_dict() == found.set_index("id")["stance"].to_dict()


def test_a_build_loads_as_a_data_set_that_imports_again(trained, tmp_path):
    made, splits = api.build(trained), api.load_build(trained)
    assert (len(splits["train"]), len(splits["val"])) == (made.train, made.val)
    assert splits["val"].features["stance"].names == ["compliance", "refusal"]
    other = api.init_workspace(tmp_path / "other")
    api.import_files(other, splits, promote=True)
    api.build(other)
    before, after = (
        api.list_rows(each, split="val").set_index("response")["stance"] for each in (trained, other)
    )
    assert before.to_dict() == after.to_dict()
    assert len(api.predict(trained, splits["val"])) == made.val
    with pytest.raises(api.SeamsError, match="one split at a time"):
        api.predict(trained, splits)


def test_listings_are_frames_even_when_empty(workspace):
    for call in (api.list_cases, api.list_jobs, api.list_checkpoints, api.list_rates):
        assert call(workspace).empty and "id" in call(workspace)


def test_the_matrix_is_that_of_one_head(trained):
    audit = api.audit(trained)
    for head, own in audit.seams.groupby("head"):
        assert sum(map(int, api.plot_seams(audit, head=head).data[1].text)) == own["rows"].sum()
    assert not api.plot_seams(replace(audit, seams=audit.seams[:0])).data[1].x
    with pytest.raises(api.SeamsError, match="Unknown head"):
        api.plot_seams(audit, head="famly")


def test_trends_and_comparisons_are_plotted_too(trained):
    val = api.list_rows(trained, split="val")[["prompt", "response", "thought", "context"]]
    api.import_predictions(trained, val.assign(stance="refusal"), name="always")
    assert list(api.list_checkpoints(trained)["kind"]) == ["trained", "predictions"]
    for result in (api.seam_trend(trained), api.compare_checkpoints(trained, "c1", "always")):
        assert api.plot_seams(result, head="stance").data


def test_a_bulk_edit_takes_a_column_of_ids_and_can_be_previewed(workspace):
    api.import_files(workspace, COLUMNS)
    ids = api.list_rows(workspace)["id"]
    for dry_run, status in ((True, "candidate"), (False, "promoted")):
        done = api.bulk_edit(workspace, ids, "promote", set={"stance": "refusal"}, dry_run=dry_run)
        assert done.changed == 2 and set(api.list_rows(workspace)["status"]) == {status}


def test_settings_are_plain_values_and_a_bad_change_saves_nothing(workspace):
    assert api.settings(workspace, "build", {"val_share": 0.2})["val_share"] == 0.2
    with pytest.raises(api.SeamsError, match="val_share"):
        api.settings(workspace, "build", {"val_share": 2})
    assert api.settings(workspace, "build")["val_share"] == 0.2


def test_row_text_is_shown_as_typed(trained):
    text = "<img src=x> It costs $5 or $6. <b>No.</b>"
    table = {"prompt": ["Price?"], "response": [text], "stance": ["refusal"]}
    api.import_files(trained, table, pool="marked")
    ablation = api.ablate(trained, api.list_rows(trained, pool="marked")["id"][0])
    for shown in (to_html(ablation), to_html(api.preview_import(trained, table))):
        assert "&lt;img src=x&gt;" in shown and "<img" not in shown
    ticks = "".join(api.plot_ablation(ablation).layout.yaxis.ticktext)
    assert "&lt;img" in ticks and not set("<$") & set(ticks)
