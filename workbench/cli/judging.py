"""`seams judge`."""

import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ledger.errors import SeamsError
from workbench.cli.common import Console, command, table
from workbench.cli.importing import read_options
from workbench.cli.rollouts import json_object

if TYPE_CHECKING:
    from pipelines.judges import Judge
    from pipelines.judges.validating import Validation

_LLM_OPTIONS = (
    *("adapter", "model_id", "base_url", "api_key_env", "extra_body", "timeout", "max_tokens"),
    *("concurrency", "retries", "max_requests", "cache", "no_cache"),
)
_ONLY_FOR = {"rules": "rule", "checkpoint": "classifier", **dict.fromkeys(_LLM_OPTIONS, "llm")}
_SHOWN = 20


@command("judge", example="seams judge answers.jsonl --judge rule --validate")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--judge", "kind", type=click.Choice(["rule", "classifier", "llm"]), default="rule", show_default=True
)
@click.option("--validate", is_flag=True, help="Compare with the file's labels, and keep the judge's error.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Validate on N rows only.")
@click.option("--seed", default=0, show_default=True, help="Chooses the sample.")
@click.option("--no-save", is_flag=True, help="Validate without keeping the judge's error.")
@click.option("--rules", type=click.Path(path_type=Path), help="Rule judge: a YAML file of your own rules.")
@click.option("--checkpoint", metavar="C", help="Classifier: default is the released one, else the newest.")
@click.option("--adapter", metavar="NAME", help="LLM judge: hf, openai or anthropic.")
@click.option("--model-id", "--model", metavar="ID", help="LLM judge: the model to ask.")
@click.option("--base-url", metavar="URL", help="LLM judge: a compatible server.")
@click.option("--api-key-env", metavar="NAME", help="LLM judge: the variable that holds the key.")
@click.option(
    "--extra-body", callback=json_object, metavar="JSON", help="LLM judge: more fields for each request."
)
@click.option("--timeout", type=float, metavar="SECONDS", help="LLM judge: the wait for one reply.")
@click.option("--max-tokens", type=click.IntRange(1), help="LLM judge: default is 2048, or 32 with hf.")
@click.option(
    "--concurrency", "--max-concurrent", type=click.IntRange(1), help="LLM judge: requests at a time."
)
@click.option("--retries", type=click.IntRange(0), help="LLM judge: for each request. Default: 5.")
@click.option("--max-requests", type=click.IntRange(0), help="LLM judge: send no more, retries included.")
@click.option("--cache", metavar="DIR", help="LLM judge: where replies are kept. Default: in the workspace.")
@click.option("--no-cache", is_flag=True, default=None, help="LLM judge: ask again, and keep nothing.")
@read_options
def judge(
    console: Console,
    files: tuple[str, ...],
    kind: str,
    validate: bool,
    sample: int | None,
    seed: int,
    no_save: bool,
    **options: Any,
) -> None:
    """Say whether each answer in a file refused, in order. Exits 2 if a record was unreadable."""
    from pipelines.judges import make_judge

    if (sample or no_save) and not validate:
        raise SeamsError("--sample and --no-save are only for --validate.")
    given = {name: value for name in _ONLY_FOR if (value := options.pop(name)) is not None}
    for name in given:
        if _ONLY_FOR[name] != kind:
            raise SeamsError(f"--{name.replace('_', '-')} is only for --judge {_ONLY_FOR[name]}.")
    if given.pop("no_cache", False):
        given["cache"] = False
    workspace = console.workspace if kind == "classifier" else console.workspace_if_any
    chosen = make_judge(workspace, kind, model=given.pop("model_id", None), **given)
    options |= {"judge": chosen, "progress": console.progress}
    if validate:
        from pipelines.judges.validating import validate_judge

        result = validate_judge(workspace, files, sample=sample, seed=seed, save=not no_save, **options)
        console.show(result, _validation_text(result, chosen, not no_save))
        return
    from pipelines.judges.files import judge_file

    stances: Counter[str] = Counter()
    unreadable = False
    for line in judge_file(workspace, files, **options):
        stances[line["stance"] or "unjudged"] += 1
        if "error" in line:
            unreadable = True
            console.note(f"Line {line['line']}: {line['error']}.")
        why = line["cause"] or "; ".join(line["matched"] or line["families"])
        console.stream(line, f"{line['line']}\t{line['stance'] or 'unjudged'}\t{why}".rstrip())
    console.note(_counts(stances) + ".")
    if unreadable:
        sys.exit(2)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _validation_text(result: "Validation", judge: "Judge", wanted_saved: bool) -> str:
    figures = {"accuracy": result.accuracy, "F1": result.f1, "kappa": result.kappa}
    worded = (f"{name} {'undefined' if value is None else f'{value:.3f}'}" for name, value in figures.items())
    counts = result.confusion
    wrong = counts.false_negatives + counts.false_positives
    lines = [
        f"The {judge.kind} judge on {result.rows:,} rows: {', '.join(worded)}.",
        f"Labelled {judge.positive}: {counts.true_positives:,} found, {counts.false_negatives:,} missed. "
        f"Others: {counts.true_negatives:,} right, {counts.false_positives:,} taken for {judge.positive}.",
    ]
    left_out = {
        "without a label": result.unlabelled,
        "unreadable": result.unreadable,
        "trained on": result.trained_on,
        **{f"unjudged ({cause})": count for cause, count in result.unjudged.items()},
    }
    if any(left_out.values()):
        lines.append(f"Left out: {_counts(left_out)}.")
    if result.saved:
        lines.append("Kept as this judge's error, by which evaluations correct their rates.")
    elif wanted_saved:
        lines.append("Not kept as this judge's error: that takes a workspace, and judged rows of both kinds.")
    if shown := result.disagreements[:_SHOWN]:
        several = len({each.source for each in result.disagreements}) > 1
        columns = [*["source"] * several, "line", "label", "stance", "matched", judge.head.stream]
        lines += ["", table(map(asdict, shown), columns)]
    if more := len(result.disagreements) - len(shown):
        lines.append(f"And {more:,} more; --json lists them.")
    if sealed := wrong - len(result.disagreements):
        lines.append(f"{sealed:,} disagreeing rows are in the sealed test split, and are not listed.")
    return "\n".join(lines)
