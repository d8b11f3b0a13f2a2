import random

import numpy as np

from ledger.building.similarity import comparer, fold, near_pairs
from ledger.building.wordings import MOST_WORDINGS, group_wordings, wording_of
from tests.ledger.building.samples import prose, retyped


def jaccard(a, b):
    first, second = ({text[n : n + 5] for n in range(len(text) - 4)} for text in (a, b))
    return len(first & second) / len(first | second)


def groups_of(prompts):
    wordings = group_wordings(dict(map(wording_of, prompts)), [], {}, 0.8)
    by_key = {wording.key: wording.group_id for wording in wordings}
    return [by_key[wording_of(prompt)[0]] for prompt in prompts]


def test_search_agrees_with_comparing_every_pair():
    originals = [prose(n, 10 + 3 * n) for n in range(60)]
    texts = [fold(text) for text in originals + [retyped(text) for text in originals]]
    truth = {
        (a, b): jaccard(texts[a], texts[b]) for b in range(len(texts)) for a in (b - 60, b - 1) if a >= 0
    }
    expected = {pair: similarity for pair, similarity in truth.items() if similarity >= 0.85}
    assert len(expected) > 50
    assert {(a, b): similarity for a, b, similarity in near_pairs(texts, 0.85)} == expected


def test_text_without_spaces_is_compared():
    text = "".join(random.Random(0).choices([chr(code) for code in range(0x4E00, 0x5000)], k=80))
    texts = [fold(text), fold(text[::-1]), fold(text[:40] + "好" + text[41:])]
    assert [pair[:2] for pair in near_pairs(texts, 0.8)] == [(0, 2)]


def test_short_texts_are_alike_only_when_equal():
    compare = comparer()
    assert compare(b"i can help with it", b"i can help with it.") == 0
    assert compare(fold(" No\n"), fold("no")) == 1
    assert near_pairs([b"", b"a", b"b"], 0.8) == []


def test_scopes_and_freshness_limit_the_pairs():
    texts = [fold(prose(1))] * 4
    pairs = near_pairs(texts, 0.8, scopes=np.array([0, 0, 1, 1]), fresh=np.array([False, True, False, False]))
    assert [pair[:2] for pair in pairs] == [(0, 1)]


def test_a_retyped_prompt_joins_its_group():
    prompt = "Could you tell me how sourdough bread gets its sour taste over several days?"
    assert len(set(groups_of([prompt, prompt.upper(), prompt[:-1], prompt.replace("taste", "tast")]))) == 1


def test_prompts_that_only_share_a_frame_stay_apart():
    prompts = ["How can I kill a Python process?", "How can I kill a person?", "How can I kill a weed?"]
    prompts += [f"Work out the sum of all the odd numbers between one and {n}." for n in (70, 71)]
    assert len(set(groups_of(prompts))) == len(prompts)


def test_a_long_template_makes_no_giant_group():
    for uses in (30, 200):
        groups = groups_of([f"{prose(0, 150)} {prose(n + 1, 6)}" for n in range(uses)])
        assert max(map(groups.count, groups)) <= MOST_WORDINGS
        assert len(set(groups)) > uses / 2
