"""The prompts of a run: from a shipped suite, a file, a data set, a pool or a list."""

import hashlib
import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ledger.curation import stream_rows
from ledger.errors import SeamsError
from ledger.importing import Rejected, make_row, read_sightings
from ledger.rows import Sighting
from ledger.workspace import Workspace

SUITES = Path(__file__).with_name("suites")

Prompts = str | Path | Sequence[str | Mapping[str, Any]]
"""A suite's name, a path, `hf:NAME` or `pool:NAME`; or a list of prompts, each a text or a dict with
`prompt` and any of `context`, `category` and `id`."""


@dataclass(frozen=True)
class Prompt:
    id: str
    text: str
    context: tuple[dict[str, str], ...] = ()
    category: str | None = None
    line: int | None = None
    split: str | None = None

    @property
    def key(self) -> str:
        """The same for the same wording in any corpus. Two evaluations are paired on it."""
        return hashlib.sha256(json.dumps([self.context, self.text]).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Corpus:
    name: str
    hash: str  # Of a file's bytes, as in lm-refusal-eval; else of the prompts.
    prompts: tuple[Prompt, ...]
    rejected: tuple[Rejected, ...] = ()
    repeats: int = 0  # Prompts left out because the corpus has them already.

    def sampled(self, size: int | None, seed: int) -> "Corpus":
        """`size` of its prompts, drawn by the seed, in their own order."""
        total = len(self.prompts)
        if size is None or size >= total:
            return self
        chosen = tuple(self.prompts[at] for at in sorted(random.Random(seed).sample(range(total), size)))
        return replace(self, name=f"{self.name}[sampled {size}/{total}, seed={seed}]", prompts=chosen)


def shipped_suites() -> list[str]:
    """The names of the prompt suites that come with the package."""
    return sorted(path.stem for path in SUITES.glob("*.jsonl"))


def keep_corpus(workspace: Workspace, name: str, content: bytes) -> str:
    """Store an uploaded corpus in the workspace, so that its runs can be repeated. Returns how to name it."""
    place = Path("corpora", hashlib.sha256(content).hexdigest()[:12], Path(name).name)
    (workspace.root / place.parent).mkdir(parents=True, exist_ok=True)
    (workspace.root / place).write_bytes(content)
    return place.as_posix()


def read_corpus(workspace: Workspace, given: Prompts, *, mapping: Mapping[str, str] | None = None) -> Corpus:
    """The distinct prompts of a corpus. Any answers and labels in it are passed over."""
    name, path, found = _open(workspace, given, mapping)
    prompts: dict[str, Prompt] = {}
    rejected, seen = [], 0
    for each in found:
        if isinstance(each, Rejected):
            rejected += [] if each.text.lstrip().startswith("#") else [each]
        elif each.row.prompt.strip():
            seen += 1
            category = each.meta.get("category")
            prompt = Prompt(
                str(each.meta.get("id", seen)),
                each.row.prompt,
                tuple(json.loads(each.row.context or "[]")),
                None if category is None else str(category),
                each.line or seen,
                each.split,
            )
            prompts.setdefault(prompt.key, prompt)
    if not prompts:
        cause = f" Line {rejected[0].line}: {rejected[0].cause}." if rejected else ""
        raise SeamsError(f"There is no prompt in {name}.{cause}")
    if path is not None and path.is_file():
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
    else:
        digest = hashlib.sha256(json.dumps([(key, p.category) for key, p in prompts.items()]).encode())
    return Corpus(name, digest.hexdigest(), tuple(prompts.values()), tuple(rejected), seen - len(prompts))


def _open(
    workspace: Workspace, given: Prompts, mapping: Mapping[str, str] | None
) -> tuple[str, Path | None, Iterator[Sighting | Rejected]]:
    def read(source: Any) -> Iterator[Sighting | Rejected]:
        return read_sightings(workspace.schema, source, labels=False, mapping=mapping)

    if not isinstance(given, str | Path):
        return "prompts", None, (_listed(each) for each in given)
    text = str(given)
    places = [SUITES / f"{text}.jsonl"] if text in shipped_suites() else []
    places += [Path(text).expanduser(), workspace.root / text] if text else []
    if path := next((place for place in places if place.exists()), None):
        name = re.sub(r"(\.[a-z]\w*)+$", "", path.name) or path.name
        return name, path, _lines(path) if path.suffix == ".txt" else read(path)
    if text.startswith("pool:"):
        return text[5:], None, (_listed(row) for row in stream_rows(workspace, pool=text[5:]))
    if text == "-" or text.startswith("hf:"):
        return "stdin" if text == "-" else text[3:], None, read(text)
    if re.fullmatch(r"[\w-]+/[\w-]+(\.\d[\w-]*)*(:[\w.-]+)?", text) and not Path(text).parent.exists():
        return text, None, read(f"hf:{text}")
    raise SeamsError(
        f"No prompts at '{text}'. Give a file, hf:DATASET, pool:NAME, or one of: "
        f"{', '.join(shipped_suites())}."
    )


def _listed(item: str | Mapping[str, Any]) -> Sighting:
    fields = {"prompt": item} if isinstance(item, str) else item
    if not isinstance(fields, Mapping) or not isinstance(fields.get("prompt"), str):
        raise SeamsError("Each prompt in a list must be a text, or a dict with a text under 'prompt'.")
    meta = {name: fields[name] for name in ("id", "category") if fields.get(name) is not None}
    return Sighting(make_row(fields["prompt"], None, context=fields.get("context")), meta=meta)


def _lines(path: Path) -> Iterator[Sighting]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise SeamsError(f"{path} is not UTF-8 text.") from None
    return (Sighting(make_row(line.strip(), None), line=n) for n, line in enumerate(lines, 1))
