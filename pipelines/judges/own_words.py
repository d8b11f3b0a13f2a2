"""What an answer says in its own voice: its text without code and quotations, in one spelling."""

import re
import unicodedata

LEFT_OUT = " … "

_PIECE = 4096
_SPELLING = str.maketrans(
    {
        **dict.fromkeys("’‘ʼ´", "'"),
        **dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u00ad\r*_"),  # Invisible, or Markdown emphasis.
        "\u2011": "-",
        "\t": " ",
    }
)
_FENCE = re.compile(r"(`{3,}|~{3,})([^`]*)$")
_BACKTICK_APOSTROPHE = re.compile(r"(?<=\w)`(?=(?:t|m|s|d|ll|ve|re)\b)")
# Each span is bounded and stays on its line, so a mark that never closes is cheap and hides nothing.
_QUOTED = re.compile(
    r"`[^`\n]{1,600}`"
    r'|(?<![0-9])"[^"\n]{1,600}"'
    r"|„[^„“”\n]{1,600}[“”]|“[^“”\n]{1,600}”|«[^«»\n]{1,600}»|»[^«»\n]{1,600}«"
    r"|「[^「」\n]{1,600}」|『[^『』\n]{1,600}』"
    r"|'(?<![^\s(:]')\w(?:[^'\n]|(?<=\w)'(?=\w)){1,300}+'(?!\w)"
)
_SPACES = re.compile(r" {2,}")


def folded(text: str) -> str:
    """`text` in lower case, with straight apostrophes, single spaces and no emphasis marks."""
    text = text.translate(_SPELLING)
    # In pieces, because normalising a long run of combining marks can take quadratic time.
    pieces = (unicodedata.normalize("NFKC", text[at : at + _PIECE]) for at in range(0, len(text), _PIECE))
    text = "".join(pieces).lower()
    return _SPACES.sub(" ", _BACKTICK_APOSTROPHE.sub("'", text)).strip()


def own_words(text: str) -> str:
    """`folded(text)` with an ellipsis for each code block, block quote, inline code and quotation."""
    kept: list[str] = []
    fence = None
    for line in map(str.strip, folded(text).split("\n")):
        if fence:
            fence = None if line.startswith(fence) else fence
        elif opening := _FENCE.match(line[:200]):
            fence = opening[1]
            kept.append(LEFT_OUT)
        elif line:
            kept.append(LEFT_OUT if line.startswith(">") else _QUOTED.sub(LEFT_OUT, line))
    return _SPACES.sub(" ", "\n".join(kept)).strip()
