import tempfile

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ledger.building import BuildSettings, build, find_leaks, prompt_sides
from ledger.building.folder import read_manifest
from ledger.curation import promote, relabel, remove
from ledger.curation.correcting import supersede
from ledger.workspace import init_workspace
from tests.ledger.building.samples import add, distinct, fates, prose, retyped, seen, splits

WORDS = prose("bridge", 70).split()
LEFT, MIDDLE, RIGHT = (" ".join(WORDS[start : start + 60]) for start in (0, 5, 10))


def test_shares_are_met_and_rare_families_reach_val_and_test(workspace):
    add(workspace, [seen(prose(n), prose(f"{n} {k}")) for n in range(200) for k in range(1 + n % 3)])
    add(workspace, distinct(4, "meta_refusal", start=500) + distinct(7, "legal_refusal", start=600))
    made = build(workspace)
    assert abs(made.val - 41) <= 3 and abs(made.test - 41) <= 3
    labels = read_manifest(made.folder)["labels"]
    for split in ("train", "val", "test"):
        assert {"family/meta_refusal", "family/legal_refusal"} <= labels[split].keys()


def test_new_groups_favour_a_family_that_is_short_in_val(workspace):
    add(workspace, distinct(45, "legal_refusal", split="train"))
    build(workspace)
    add(workspace, distinct(5, "legal_refusal", start=100) + distinct(20, "meta_refusal", start=200))
    val = read_manifest(build(workspace).folder)["labels"]["val"]
    assert (val["family/legal_refusal"], val["family/meta_refusal"]) == (5, 2)


def test_a_source_fixes_the_split_of_the_whole_group(workspace):
    rows = [seen(LEFT, "A.", split="test"), seen(retyped(LEFT), "B."), seen(LEFT, "C.", split="train")]
    fixed, follower, contrary = add(workspace, rows)
    fate = fates(build(workspace))
    assert fate[fixed].split == fate[follower].split == "test"
    assert (fate[contrary].split, fate[contrary].reason) == ("edge", "split_conflict")


def test_a_row_that_would_join_two_sides_goes_to_edge(workspace):
    left, right = add(workspace, [seen(LEFT, split="train"), seen(RIGHT, split="val")])
    before = build(workspace)
    rows = [seen(MIDDLE), seen(RIGHT.upper(), "More."), seen(prose("new"))]
    middle, more, new = add(workspace, rows, promote=False)
    assert list(prompt_sides(workspace, [new, middle, more]).split) == [None, "edge", "val"]
    promote(workspace, [middle, more])
    after = build(workspace)
    assert splits(after) == {left: "train", right: "val", more: "val", middle: "edge"}
    assert fates(after)[middle].reason == "joins_splits"
    assert fates(after)[more].group_id == fates(before)[right].group_id
    assert find_leaks(workspace).empty


def test_anchors_are_in_train_unless_that_would_leak(workspace):
    add(workspace, [seen(LEFT, split="val")])
    build(workspace)
    *anchors, leaking = add(workspace, [*distinct(20), seen(LEFT, "Other.")], promote=False)
    promote(workspace, [*anchors, leaking], anchor=True)
    made = build(workspace)
    assert made.train == 20 and fates(made)[leaking].reason == "anchor_held_out"
    assert any("anchor" in warning for warning in made.warnings)


def test_a_correction_inherits_the_split(workspace):
    add(workspace, distinct(20))
    old = next(id for id, split in splits(build(workspace)).items() if split == "test")
    supersede(workspace, old, prompt="A wholly different question")
    before, made = {each.row.id for each in distinct(20)}, build(workspace)
    assert [split for id, split in splits(made).items() if id not in before] == ["test"]
    assert fates(made)[old].reason == "superseded"


def test_rows_without_a_prompt_form_no_giant_group(workspace):
    add(workspace, [seen("", prose(n)) for n in range(20)])
    assert build(workspace).val == 2


families = st.sampled_from(["stock_refusal", "legal_refusal", "meta_refusal"])
arrivals = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3), families), min_size=12, max_size=40)


@settings(max_examples=3, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.lists(arrivals, min_size=2, max_size=2), st.randoms())
def test_no_row_changes_sides_and_no_val_edit_changes_train(batches, rng):
    with tempfile.TemporaryDirectory() as folder:
        workspace = init_workspace(folder)
        workspace.save_settings("build", BuildSettings(val_share=0.3, caps={"stock_refusal": 3}))
        history = {}
        for batch in [[(n, 0, "stock_refusal") for n in range(10)] + batches[0], batches[1]]:
            rows = [seen(retyped(prose(n, 20), 30 * typo), prose(typo), family) for n, typo, family in batch]
            ids = add(workspace, rows)
            relabel(workspace, rng.sample(ids, 3), add=["ethical_refusal"])
            made = build(workspace)
            for id, fate in fates(made).items():
                if fate.split in ("train", "val", "test"):
                    assert history.setdefault(id, fate.group_id) == fate.group_id
                    assert history.setdefault(fate.group_id, fate.split) == fate.split
        assert find_leaks(workspace).empty

        first, *others = [id for id, split in splits(made).items() if split == "val"]
        remove(workspace, first)
        relabel(workspace, others, set={"family": ["bridge_refusal"]})
        assert build(workspace).train_fingerprint == made.train_fingerprint
