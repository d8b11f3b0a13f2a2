"""Cutting a text into sentences, clauses, an opener and tails. Offsets are in characters."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

Range = tuple[int, int]

IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer.
_WORD = re.compile(rf"[{IDEOGRAPHS}]|[{_UNSPACED}]{{1,5}}|[^\s{IDEOGRAPHS}{_UNSPACED}]{{1,20}}")
_FENCE = re.compile(r"\s*(```|~~~)")
# Punctuation in these ends nothing: inline code, a list's number, a short abbreviation, an initial.
_KEPT_WHOLE = re.compile(
    r"`[^`\n]{1,200}`|^[\s#>*]{0,12}\d{1,3}[.)]|\b(?:e\.g|i\.e|vs|Mrs?|Ms|Dr|St|[A-Z])\."
)
_SENTENCE_END = re.compile(r"[.!?…।؟]{1,6}[\"'”’)\]*_]{0,4}(?=\s)|[。！？]{1,6}[」』”）]?")
_CLAUSE_END = re.compile(r"[,;:،](?:\*\*)?(?=\s)|[，、；：—]|\s[–-](?=\s)")
_LEAST_WORDS, _MOST_WORDS = 2, 24  # Of a clause.
_MOST_SENTENCES = 120
_TAIL_SENTENCES = 3


class Span(NamedTuple):
    start: int
    end: int
    kind: str  # opener, tail, sentence or clause.
    leaf: bool  # The leaves cover the text once, and hold no smaller span.


def split_spans(text: str) -> list[Span]:
    """Every span worth removing, each once."""
    sentences = list(_sentences(text))
    if len(sentences) > _MOST_SENTENCES:
        step = -(-len(sentences) // _MOST_SENTENCES)
        runs = (sentences[at : at + step] for at in range(0, len(sentences), step))
        sentences = [((run[0][0][0], run[-1][0][1]), False) for run in runs]
    wholes = [whole for whole, _ in sentences]
    leaves = [leaf for whole, prose in sentences for leaf in (_clauses(text, whole) if prose else [whole])]
    kinds = dict.fromkeys(leaves, "clause") | dict.fromkeys(wholes, "sentence")
    if len(leaves) > 1:
        parts = wholes if len(wholes) > 1 else leaves
        starts = [parts[1], *parts[1:][-_TAIL_SENTENCES:]]
        kinds |= {(start, parts[-1][1]): "tail" for start, _ in starts} | {leaves[0]: "opener"}
    return sorted(Span(*at, kind, at in leaves) for at, kind in kinds.items())


def words(text: str, start: int = 0, end: int | None = None) -> list[Range]:
    """Where each word is. In a script without spaces, one or a few characters count as a word."""
    return [match.span() for match in _WORD.finditer(text, start, len(text) if end is None else end)]


def without(text: str, start: int, end: int) -> str:
    """`text` with a span taken out, keeping the larger of the two breaks around it."""
    before, after = text[:start].rstrip(), text[end:].lstrip()
    gaps = (text[len(before) : start], text[end : len(text) - len(after)])
    gap = max(reversed(gaps), key=lambda each: (each.count("\n"), bool(each)))
    return before + gap + after if before and after else before + after


def _sentences(text: str) -> Iterator[tuple[Range, bool]]:
    """Each sentence, and whether it is prose. A line of code or of a table counts as one."""
    in_code = False
    for line in re.finditer(r"[^\n]+", text):
        fence = bool(_FENCE.match(line[0]))
        prose = not (in_code or fence or line[0].lstrip().startswith("|"))
        in_code ^= fence and line[0].count("```") != 2
        for part in _cut(text, line.span(), _ends(text, line.span(), _SENTENCE_END) if prose else []):
            yield part, prose


def _clauses(text: str, sentence: Range) -> list[Range]:
    found = words(text, *sentence)
    marked = set(_ends(text, sentence, _CLAUSE_END))
    cuts, size = [], 0
    for index, (_, end) in enumerate(found, 1):
        size += 1
        if size >= (_LEAST_WORDS if end in marked else _MOST_WORDS) and len(found) - index >= _LEAST_WORDS:
            cuts.append(end)
            size = 0
    # A dash or a full-width comma can stand inside what counts as one word.
    inside = marked - {end for _, end in found}
    return _cut(text, sentence, sorted({*cuts, *inside}))


def _ends(text: str, within: Range, pattern: re.Pattern[str]) -> list[int]:
    part = _KEPT_WHOLE.sub(lambda match: "x" * len(match[0]), text[slice(*within)])
    return [within[0] + match.end() for match in pattern.finditer(part)]


def _cut(text: str, within: Range, cuts: list[int]) -> list[Range]:
    """The pieces between cuts, without the space around them."""
    pieces = ((start, text[start:end]) for start, end in pairwise([within[0], *cuts, within[1]]))
    return [
        (start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip()))
        for start, piece in pieces
        if piece.strip()
    ]
