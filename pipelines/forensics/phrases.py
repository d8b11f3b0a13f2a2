"""Short phrases that several rows share, and the training rows that contain them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from pipelines.forensics.spans import IDEOGRAPHS

_TOKEN = re.compile(rf"[{IDEOGRAPHS}]|[^\W{IDEOGRAPHS}]+(?:'[^\W{IDEOGRAPHS}]+)?")
_LONGEST = 4
_REACH = 2000  # Characters at each end of a text that phrases are drawn from.


def folded(texts: Iterable[str | None]) -> list[str]:
    return [(text or "").lower().replace("’", "'") for text in texts]


def phrases_in(text: str) -> set[str]:
    """The runs of one to four words in a folded text that no punctuation interrupts."""
    text = text if len(text) <= 2 * _REACH else f"{text[:_REACH]}\n{text[-_REACH:]}"
    found: set[str] = set()
    starts: list[int] = []
    last = 0
    for token in _TOKEN.finditer(text):
        starts = (
            [*starts[1 - _LONGEST :], token.start()]
            if text[last : token.start()] in ("", " ")
            else [token.start()]
        )
        last = token.end()
        # One short word, or one ideograph, says little.
        found.update(text[start:last] for start in starts if start != token.start() or last - start > 3)
    return found


def shared_phrases(texts: Sequence[str], weights: Iterable[float], least: int) -> dict[str, float]:
    """The phrases in at least `least` of the texts, with those texts' summed weight, heaviest first."""
    counts: Counter[str] = Counter()
    totals: dict[str, float] = {}
    for text, weight in zip(texts, weights, strict=True):
        for phrase in phrases_in(text):
            counts[phrase] += 1
            totals[phrase] = totals.get(phrase, 0.0) + weight
    common = [phrase for phrase in totals if counts[phrase] >= least]
    return {phrase: totals[phrase] for phrase in sorted(common, key=lambda each: (-totals[each], each))}


def containing(texts: Sequence[str], phrase: str) -> np.ndarray:
    """Which folded texts have the phrase as whole words."""
    letter = rf"[^\W{IDEOGRAPHS}]"
    before = rf"(?<!{letter}{'.' * len(phrase)})" if re.match(letter, phrase[0]) else ""
    after = rf"(?!{letter})" if re.match(letter, phrase[-1]) else ""
    # The phrase comes first in the pattern, which lets the engine skip ahead to it.
    search = re.compile(re.escape(phrase) + before + after).search
    return np.array([phrase in text and bool(search(text)) for text in texts], dtype=bool)


def distinct(phrases: Iterable[str], limit: int) -> list[str]:
    """The first `limit` phrases that share no word with an earlier one."""
    chosen: list[str] = []
    used: set[str] = set()
    for phrase in phrases:
        own = set(_TOKEN.findall(phrase))
        own = {word for word in own if len(word) > 3} or own
        if not own & used and len(chosen) < limit:
            chosen.append(phrase)
            used |= own
    return chosen
