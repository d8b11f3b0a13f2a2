"""Near-duplicate search: MinHash sketches propose pairs, and exact Jaccard similarity decides.

Texts are compared as sets of 5-byte pieces, which needs no word boundaries and so suits any script.
Each piece is hashed once and falls in one of the sketch's bins (one-permutation hashing), so a sketch
costs one pass over the text, not one for each bin.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

SHORT = 24  # Bytes. In a shorter text one letter can change the meaning, so only equality counts.

_PIECE = 5
_BINS = 64
_BANDS, _BAND_WIDTH = 12, 5  # A pair at similarity 0.8 shares a band 99 times in 100.
_NEIGHBOURS = 4  # Partners for a text within one bucket, which keeps a crowded bucket linear.
_SKETCH_ERROR = 0.15  # Three standard deviations of a 64-bin estimate at 0.8.
_BATCH_BYTES = 1 << 16  # Small enough for the intermediate arrays to stay in the processor's cache.
_MIX = np.uint64(0x9E3779B97F4A7C15)
_EMPTY = np.uint32(0xFFFFFFFF)


class Pair(NamedTuple):
    first: int
    second: int
    similarity: float


def fold(text: str | None) -> bytes:
    """`text` without the differences of letter case and spacing."""
    return b" ".join((text or "").lower().encode().split())


def near_pairs(
    texts: Sequence[bytes],
    threshold: float,
    *,
    scopes: np.ndarray | None = None,
    fresh: np.ndarray | None = None,
    crowd: int | None = None,
) -> list[Pair]:
    """Pairs of folded texts that are at least `threshold` similar. See `candidates` for the options."""
    compare = comparer()
    proposed = candidates(texts, threshold, scopes=scopes, fresh=fresh, crowd=crowd)
    pairs = (Pair(a, b, compare(texts[a], texts[b])) for a, b in proposed)
    return [pair for pair in pairs if pair.similarity >= threshold]


def comparer() -> Callable[[bytes, bytes], float]:
    """A function for the Jaccard similarity of two folded texts, which remembers recent ones."""

    @lru_cache(maxsize=2048)
    def pieces(text: bytes) -> np.ndarray:
        found = np.sort(_pieces(text))
        return found[np.concatenate(([True], found[1:] != found[:-1]))]

    def compare(a: bytes, b: bytes) -> float:
        if a == b:
            return 1.0
        if min(len(a), len(b)) < SHORT:
            return 0.0
        both = np.concatenate((pieces(a), pieces(b)))
        both.sort()
        shared = int(np.count_nonzero(both[1:] == both[:-1]))
        return shared / (len(both) - shared)

    return compare


def candidates(
    texts: Sequence[bytes],
    threshold: float,
    *,
    scopes: np.ndarray | None = None,
    fresh: np.ndarray | None = None,
    crowd: int | None = None,
) -> list[tuple[int, int]]:
    """Index pairs, in order, whose sketches say that they may reach `threshold`.

    Only texts with the same integer in `scopes` are paired, and one of the two must be true in `fresh`.
    What more than `crowd` texts have in common is boilerplate, and proposes nothing.
    """
    count = len(texts)
    if count < 2:
        return []
    sketches = np.concatenate([_sketch(batch) for batch in _batches(texts)])
    salt = np.zeros(count, np.uint64) if scopes is None else scopes.astype(np.uint64)
    found = [np.empty(0, np.int64)]
    following = _band_keys(sketches, 0, salt)
    for band in range(_BANDS):
        keys, following = following, _band_keys(sketches, (band + 1) % _BANDS, salt)
        for a, b in _bucket_pairs(keys, following, crowd):
            wanted = salt[a] == salt[b]
            if fresh is not None:
                wanted &= fresh[a] | fresh[b]
            a, b = a[wanted], b[wanted]
            close = (sketches[a] == sketches[b]).sum(axis=1) >= (threshold - _SKETCH_ERROR) * _BINS
            found.append(np.minimum(a, b)[close] * count + np.maximum(a, b)[close])
    return [divmod(code, count) for code in np.sort(np.unique(np.concatenate(found))).tolist()]


def _pieces(data: bytes) -> np.ndarray:
    """Every run of five bytes as one integer, read through overlapping 8-byte windows."""
    windows = np.ndarray(len(data) - _PIECE + 1, "<u8", data + bytes(8 - _PIECE), strides=(1,))
    return windows & np.uint64((1 << 8 * _PIECE) - 1)


def _batches(texts: Sequence[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for text in texts:
        batch.append(text.ljust(_PIECE))
        size += len(text) + _PIECE
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _sketch(texts: list[bytes]) -> np.ndarray:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    hashes = _pieces(b"".join(texts) + bytes(_PIECE - 1))
    hashes *= _MIX
    hashes ^= hashes >> np.uint64(29)
    hashes *= _MIX
    slots = np.repeat(np.arange(len(texts)) * _BINS, lengths)
    slots += (hashes >> np.uint64(58)).view(np.int64)
    values = (hashes >> np.uint64(26)).astype(np.uint32)
    values[(np.cumsum(lengths)[:, None] - np.arange(1, _PIECE)).ravel()] = _EMPTY  # These span two texts.
    lowest = np.full(len(texts) * _BINS, _EMPTY)
    np.minimum.at(lowest, slots, values)
    return _filled(lowest).astype(np.uint16).reshape(len(texts), _BINS)


def _filled(lowest: np.ndarray) -> np.ndarray:
    """Give each empty bin the value of another, tried in an order that is the same for every text."""
    filled = lowest.copy()
    empty = np.flatnonzero(lowest == _EMPTY)
    for attempt in range(1, _BINS):
        if not len(empty):
            break
        # 23 and 64 share no factor, so that the attempts visit every other bin once.
        borrowed = lowest[empty ^ (attempt * 23 % _BINS)]
        filled[empty] = borrowed
        empty = empty[borrowed == _EMPTY]
    return filled


def _band_keys(sketches: np.ndarray, band: int, salt: np.ndarray) -> np.ndarray:
    keys = (salt + np.uint64(1)) * _MIX
    for column in range(band * _BAND_WIDTH, (band + 1) * _BAND_WIDTH):
        keys = (keys ^ (keys >> np.uint64(29)) ^ sketches[:, column]) * _MIX
    return keys


def _bucket_pairs(
    keys: np.ndarray, tiebreak: np.ndarray, crowd: int | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pair each text with the earliest in its bucket, and with the next few, alike ones being adjacent."""
    buckets = keys >> np.uint64(20)
    order = np.argsort(buckets << np.uint64(20) | tiebreak >> np.uint64(44), kind="stable")
    buckets = buckets[order]
    starts = np.flatnonzero(np.concatenate(([True], buckets[1:] != buckets[:-1])))
    sizes = np.diff(starts, append=len(order))
    shared = np.repeat((sizes > 1) & (sizes <= (crowd or len(order))), sizes)
    earliest = np.repeat(np.minimum.reduceat(order, starts), sizes)[shared]
    order, buckets = order[shared], buckets[shared]
    yield earliest[earliest != order], order[earliest != order]
    for step in range(1, _NEIGHBOURS + 1):
        together = buckets[step:] == buckets[:-step]
        yield order[step:][together], order[:-step][together]
