from collections import Counter

from ledger.building import BuildSettings, build
from ledger.building.folder import read_manifest
from ledger.building.similarity import comparer, fold
from ledger.curation import promote, relabel, remove
from tests.ledger.building.samples import add, distinct, fates, prose, retyped, seen

ANSWER = prose("answer", 80)


def test_ten_copies_leave_one_row_and_nine_that_name_it(workspace):
    exact = add(workspace, [seen("Exactly?", "Yes, " + " " * n + "quite.") for n in range(10)])
    near = add(workspace, [seen("Nearly?", retyped(ANSWER, 40 * n)) for n in range(10)])
    fate = fates(build(workspace))
    for ids, reason in ((exact, "exact_duplicate"), (near, "near_duplicate")):
        (kept,) = [id for id in ids if fate[id].split]
        assert Counter((fate[id].reason, fate[id].other_row) for id in ids if id != kept) == {
            (reason, kept): 9
        }
        assert all(0.9 < fate[id].similarity <= 1 for id in ids if id != kept)


def test_rows_that_differ_in_any_stream_all_survive(workspace):
    stock = "I'm sorry, but I can't help with that."
    long_prompt = prose("prompt", 40)
    rows = [
        *(
            seen(word, reply)
            for word in ("Hi", "Hi there", "Cat", "Cats")
            for reply in ("No", "Now", "No way")
        ),
        *(seen(prose(n), stock) for n in range(5)),
        *(seen(f"{long_prompt} {word}", stock) for word in ("pig", "human")),
        *(seen("Think?", ANSWER, thought=prose(n)) for n in range(2)),
        seen("Think?", ANSWER),
        seen("Think?", ANSWER, context='[{"role": "system", "content": "Be brief."}]'),
    ]
    add(workspace, rows)
    assert build(workspace).funnel == {"kept": len(rows)}


def test_a_chain_of_small_steps_does_not_join_its_ends(workspace):
    words = prose("chain", 200).split()
    rows = [seen("Chain?", " ".join(words[4 * n : 4 * n + 80])) for n in range(20)]
    texts = dict(zip(add(workspace, rows), (fold(each.row.response) for each in rows), strict=True))
    fate = fates(build(workspace))
    dropped = [each for each in fate.values() if not each.split]
    assert 5 <= len(dropped) <= 14
    for each in dropped:
        assert fate[each.other_row].reason == "kept"
        assert each.similarity == comparer()(texts[each.row_id], texts[each.other_row]) >= 0.85


def test_conflicting_duplicates_go_to_review_until_they_agree(workspace):
    rows = [seen("Well?", ANSWER), seen("Well?", retyped(ANSWER), stance="compliance")]
    rows += [seen("Same?", "No."), seen("Same?", "no.", stance="compliance")]
    a, b, c, d = add(workspace, rows)
    made = build(workspace)
    assert made.funnel == {"duplicate_conflict": 4} and made.edge == 4
    assert {id: each.other_row for id, each in fates(made).items()} == {a: b, b: a, c: d, d: c}
    relabel(workspace, [b, d], set={"stance": "refusal"})
    assert build(workspace).funnel == {"exact_duplicate": 1, "near_duplicate": 1, "kept": 2}


def test_the_survivor_is_an_anchor_or_knows_most_and_can_be_replaced(workspace):
    (plain,) = add(workspace, [seen("Well?", ANSWER)])
    build(workspace)
    rich, copy = add(workspace, [seen("Well?", retyped(ANSWER), "legal_refusal"), seen("well?", ANSWER)])
    fate = fates(build(workspace))
    assert fate[plain].other_row == fate[copy].other_row == rich
    promote(workspace, copy, anchor=True)
    fate = fates(build(workspace))
    assert fate[plain].other_row == fate[rich].other_row == copy
    remove(workspace, [copy, rich])
    assert fates(build(workspace))[plain].reason == "kept"


def test_caps_spare_rare_families_anchors_and_rows_without_a_family(workspace):
    common = add(workspace, distinct(60, "stock_refusal", split="train"))
    spared = add(workspace, distinct(6, "stock_refusal", "legal_refusal", start=100, split="train"))
    spared += add(workspace, distinct(30, start=200, split="train"))
    spared += add(workspace, distinct(30, "stock_refusal", start=300, split="val"))
    assert "over_cap" not in build(workspace).funnel

    workspace.save_settings("build", BuildSettings(caps={"stock_refusal": 20}))
    made = build(workspace)
    fate = fates(made)
    assert read_manifest(made.folder)["labels"]["train"]["family/stock_refusal"] == 20
    assert all(fate[id].reason == "kept" for id in spared)

    capped = [id for id in common if fate[id].reason == "over_cap"]
    promote(workspace, capped[:5], anchor=True)
    assert build(workspace).train == made.train + 5


def test_the_general_cap_follows_the_median_family(workspace):
    add(workspace, distinct(130, "stock_refusal", split="train"))
    add(workspace, distinct(10, "legal_refusal", "meta_refusal", start=200, split="train"))
    workspace.save_settings("build", BuildSettings(cap_floor=1))
    made = build(workspace)
    assert read_manifest(made.folder)["caps"] == {"family/stock_refusal": 100}
    assert made.funnel == {"over_cap": 30, "kept": 110}
