"""Grouping prompts: a prompt and its near-duplicates belong together, and a template's uses do not."""

import hashlib
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ledger.building.similarity import Pair, near_pairs

MOST_WORDINGS = 20  # More prompts than this that resemble each other are taken for uses of a template.

_STRICTER = (0.9, 0.95, 1.01)  # The last one leaves only equal wordings together.
_CROWD = 64
_PUNCTUATION = re.compile(r"[.,!?;:'\"`‘’“”«»。、¿¡]+")
_NUMBER = re.compile(rb"\d+")


class Wording(NamedTuple):
    key: str
    text: str
    group_id: str
    strictness: float
    near_groups: Sequence[str] = ()
    bridge: bool = False


def wording_of(prompt: str, response: str | None = None) -> tuple[str, str]:
    """The key and text of a prompt without case, spacing and sentence punctuation.

    A row without a prompt is known by its answer; otherwise all such rows would form one group.
    """
    text = unicodedata.normalize("NFKC", prompt.strip() or response or "").casefold()
    text = " ".join(_PUNCTUATION.sub(" ", text).split()) or text
    return hashlib.sha256(text.encode()).hexdigest()[:20], text


def similar_wordings(texts: Sequence[str], threshold: float, fresh: np.ndarray | None = None) -> list[Pair]:
    """Near-duplicate pairs. Prompts with different numbers ask different things, however alike."""
    data = [text.encode() for text in texts]
    numbers = np.array([zlib.crc32(b" ".join(_NUMBER.findall(text))) for text in data], np.uint64)
    return near_pairs(data, threshold, scopes=numbers, fresh=fresh, crowd=_CROWD)


def group_wordings(
    new: Mapping[str, str], known: Sequence[Wording], splits: Mapping[str, str], threshold: float
) -> list[Wording]:
    """Give each new wording (text by key) a group. Known groups can grow, but never merge or change."""
    keys = sorted(new)
    count = len(keys)
    texts = [new[key] for key in keys] + [wording.text for wording in known]
    links: dict[int, dict[int, float]] = defaultdict(dict)
    reached: dict[int, dict[str, float]] = defaultdict(dict)
    for a, b, similarity in similar_wordings(texts, threshold, np.arange(len(texts)) < count):
        if b < count:
            links[a][b] = links[b][a] = similarity
        elif similarity >= (old := known[b - count]).strictness:
            reached[a][old.group_id] = max(similarity, reached[a].get(old.group_id, 0))
    sizes = Counter(wording.group_id for wording in known)

    def settle(members: Sequence[int], strictness: float) -> Iterator[Wording]:
        for part in _components(members, links, strictness):
            found = (group for n in part for group, s in reached.get(n, {}).items() if s >= strictness)
            # Train comes first so that a bridge counts as seen by a model that trained on either side.
            near = sorted(set(found), key=lambda group: (splits[group] != "train", group))
            if len(part) + sum(sizes[group] for group in near) > MOST_WORDINGS:
                yield from settle(part, next(level for level in _STRICTER if level > strictness))
                continue
            group = near[0] if near else keys[part[0]]
            bridge = len({splits[each] for each in near}) > 1
            sizes[group] += len(part)
            yield from (Wording(keys[n], texts[n], group, strictness, near[1:], bridge) for n in part)

    alone = [n for n in range(count) if n not in links and n not in reached]
    return [
        *(Wording(keys[n], texts[n], keys[n], threshold) for n in alone),
        *settle(sorted(links.keys() | reached.keys()), threshold),
    ]


def _components(
    members: Sequence[int], links: Mapping[int, Mapping[int, float]], strictness: float
) -> Iterator[list[int]]:
    seen: set[int] = set()
    for start in members:
        if start in seen:
            continue
        seen.add(start)
        part = [start]
        for node in part:
            for other, similarity in links.get(node, {}).items():
                if similarity >= strictness and other not in seen:
                    seen.add(other)
                    part.append(other)
        yield sorted(part)
