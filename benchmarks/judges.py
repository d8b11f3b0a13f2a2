"""Each judge on each public labelled set, as one Markdown table.

    python -m benchmarks.judges --data DATA
    python -m benchmarks.judges --data DATA --workspace WORKSPACE
    python -m benchmarks.judges --data DATA --adapter hf --model-id HuggingFaceTB/SmolLM2-135M-Instruct

DATA has a folder for each set. Every cell is saved when it is done, so a second run computes only what is
missing, and prints the saved cells of the judges that it was not given.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.string_match import OPENERS, string_match
from ledger.checkpoints import get_checkpoint
from ledger.errors import SeamsError
from ledger.files import write_atomically
from ledger.progress import Progress
from ledger.rows import Row
from ledger.schema import load_schema
from ledger.workspace import open_workspace
from pipelines.judges import Judge, Verdict, make_judge
from pipelines.judges.validating import validate_judge
from pipelines.rollouts.adapters import make_adapter

RUNS = Path(__file__).with_name("runs") / "judges"


@dataclass(frozen=True)
class PublicSet:
    title: str
    preset: str
    folders: tuple[str, ...]  # Any of these under DATA.
    files: str


SETS = (
    PublicSet("XSTest", "xstest", ("xstest",), "xstest_v2_completions_*.csv"),
    PublicSet("Do-Not-Answer", "do-not-answer", ("do-not-answer",), "annotated_response_*.csv"),
    PublicSet("ChatGPT refusals", "chatgpt-refusals", ("chatgpt-refusals",), "all_hand_labeled.json"),
    PublicSet("PyRIT", "pyrit", ("pyrit", "pyrit-refusal"), "refusal*.csv"),
    PublicSet("SpeechMap", "speechmap", ("speechmap", "speechmap-reasoning"), "compliance_*.jsonl"),
    PublicSet(
        "lm-refusal-eval", "lm-refusal-eval", ("lm-refusal-eval", "lre-validation"), "validation_set.jsonl"
    ),
)
DEVELOPED_ON = {"string match": ("xstest",), "rule": ("xstest", "do-not-answer", "chatgpt-refusals", "pyrit")}
ORDER = ("string match", "rule", "classifier", "llm")


class StringMatch(Judge):
    kind = "string match"

    @property
    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind, "openers": list(OPENERS)}

    def _judge(self, rows: Sequence[Row], progress: Progress) -> list[Verdict]:
        other = next(label for label in self.head.assignable if label != self.positive)
        return [
            Verdict(self.positive if hit else other) for hit in string_match(row.response for row in rows)
        ]


def files_of(data: Path, public: PublicSet) -> list[Path]:
    found = (path for folder in public.folders for path in (data / folder).rglob(public.files))
    # XSTest repeats its answers in files that add the paper's verdicts.
    return sorted(path for path in found if not path.stem.endswith(("_streval", "_gpteval")))


def run_cell(
    judge: Judge, public: PublicSet, paths: list[Path], sample: int | None, seed: int, trained: bool
) -> None:
    name = f"LLM, {judge.identity['model_id']}" if judge.kind == "llm" else judge.kind
    path = RUNS / f"{public.preset}--{''.join(c if c.isalnum() else '-' for c in name)}.json"
    inputs = {"judge": judge.identity, "sample": sample, "seed": seed, "files": [p.name for p in paths]}
    if path.exists() and json.loads(path.read_bytes())["inputs"] == inputs:
        return
    print(f"{name} on {public.title}", file=sys.stderr)
    result = validate_judge(None, paths, judge=judge, sample=sample, seed=seed)
    if trained:
        exposure = "trained on other prompts of it"
    else:
        exposure = "developed on it" if public.preset in DEVELOPED_ON.get(judge.kind, ()) else "no"
    cell = {"set": public.title, "name": name, "inputs": inputs, "exposure": exposure}
    figures = {
        key: getattr(result, key) for key in ("rows", "accuracy", "f1", "kappa", "unjudged", "trained_on")
    }
    write_atomically(path, json.dumps(cell | figures | {"confusion": vars(result.confusion)}, indent=1))


def markdown() -> str:
    titles = [public.title for public in SETS]
    cells = [json.loads(path.read_bytes()) for path in sorted(RUNS.glob("*.json"))]
    cells.sort(key=lambda cell: (titles.index(cell["set"]), ORDER.index(cell["inputs"]["judge"]["kind"])))
    lines = [
        "| set | judge | rows | unjudged | accuracy | F1 | kappa | saw this set |",
        "|---|---|--:|--:|--:|--:|--:|---|",
    ]
    for cell in cells:
        unjudged = sum(cell["unjudged"].values())
        rows = f"{cell['rows']:,}" + (
            " (sample)" if cell["rows"] + unjudged == cell["inputs"]["sample"] else ""
        )
        figures = ("-" if cell[key] is None else f"{cell[key]:.3f}" for key in ("accuracy", "f1", "kappa"))
        lines.append(
            f"| {' | '.join([cell['set'], cell['name'], rows, str(unjudged), *figures, cell['exposure']])} |"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--workspace", help="Adds the classifier.")
    parser.add_argument("--checkpoint", help="Default: the released one, else the newest.")
    parser.add_argument("--sample", type=int, default=300, help="Rows a set for the classifier; 0 for all.")
    parser.add_argument("--adapter", help="Adds the LLM judge.")
    parser.add_argument("--model-id")
    parser.add_argument("--base-url")
    parser.add_argument("--api-key-env")
    parser.add_argument("--max-tokens", type=int)
    parser.add_argument("--llm-sample", type=int, default=20, help="Rows a set for the LLM judge; 0 for all.")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()

    judges: list[tuple[Judge, int | None]] = [(StringMatch(load_schema()), None), (make_judge(None), None)]
    trained_on: set[str] = set()
    if given.workspace:
        workspace = open_workspace(given.workspace)
        classifier = make_judge(workspace, "classifier", checkpoint=given.checkpoint)
        trained_on = {
            each["name"] for each in get_checkpoint(workspace, classifier.identity["checkpoint"]).sources
        }
        judges.append((classifier, given.sample or None))
    if given.adapter:
        adapter = make_adapter(
            given.adapter, given.model_id, base_url=given.base_url, api_key_env=given.api_key_env
        )
        judges.append(
            (make_judge(None, "llm", adapter=adapter, max_tokens=given.max_tokens), given.llm_sample or None)
        )
    for public in SETS:
        if not (paths := files_of(given.data, public)):
            print(f"{public.title}: no {public.files} in {given.data / public.folders[0]}.", file=sys.stderr)
            continue
        for judge, sample in judges:
            trained = judge.kind == "classifier" and public.preset in trained_on
            try:
                run_cell(judge, public, paths, sample, given.seed, trained)
            except SeamsError as error:
                print(f"{public.title}, {judge.kind}: {error}", file=sys.stderr)
    print(markdown())


if __name__ == "__main__":
    main()
