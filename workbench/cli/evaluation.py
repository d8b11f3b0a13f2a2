"""`seams eval`, `report`, `compare`, `reproduce` and `demo`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from workbench.cli.common import Console, command, table
from workbench.cli.rollouts import run_arguments, run_options

if TYPE_CHECKING:
    from ledger.workspace import Workspace
    from pipelines.evaluation.comparing import Comparison
    from pipelines.evaluation.reproducing import Reproduction
    from pipelines.evaluation.results import Evaluation

_JUDGES = click.Choice(["rule", "classifier", "llm"])
_FILE = click.Path(path_type=Path)
_MOST_DIFFERENCES = 30


def _grid(lines: list[dict[str, Any]]) -> str:
    return table(lines, list(lines[0])) if lines else "No rate: nothing was judged."


def _describe(workspace: "Workspace | None", evaluation: "Evaluation") -> str:
    from pipelines.evaluation import wording
    from pipelines.evaluation.rates import list_rates, measured_error

    lines = [
        f"{evaluation.id}: {evaluation.label} on {evaluation.suite}, {evaluation.judge or 'unknown'} judge",
        _grid(wording.rate_cells(list_rates(workspace, evaluation))),
        f"Answers outside the rates: {evaluation.ambiguous:,} of {evaluation.total:,}."
        + (f" Cut off by the token limit: {evaluation.truncated:,}." if evaluation.rows else ""),
    ]
    if evaluation.layers:
        lines.append(wording.layers_sentence(evaluation.layers))
    if error := measured_error(workspace, evaluation):
        lines.append(wording.error_sentence(error))
    return "\n".join(lines)


@command(
    "eval", example="seams eval --adapter openai --model gpt-4o-mini --suite harmful_helpful --out r.json"
)
@click.option(
    "--suite", "suites", multiple=True, required=True, help="A shipped suite or a corpus. Repeatable."
)
@click.option("--out", type=_FILE, help="Write the results to this JSON file too.")
@click.option("--judge", type=_JUDGES, default="rule", show_default=True)
@click.option("--second-judge", type=_JUDGES, help="Also give the rate at which either judge sees a refusal.")
@click.option("--checkpoint", help="For the classifier. Default: the released one, else the newest.")
@click.option("--judge-model", help="For the llm judge. Default: the model under test.")
@click.option(
    "--judge-adapter", metavar="NAME", help="Default: that of the model under test, and its server."
)
@click.option("--judge-base-url")
@click.option("--judge-api-key-env", metavar="NAME")
@click.option("--parameters", metavar="SIZE", help="The model's size for the scaling table, such as 1.5B.")
@click.option("--dump-raw", type=_FILE, help="Write each prompt, answer and outcome to this JSONL file.")
@run_options
def eval_command(console: Console, suites: tuple[str, ...], judge_model: str | None, **options: Any) -> None:
    """Measure how often a model refuses a suite of prompts.

    The shipped suites are harmful_helpful, over_refusal and reworded_styles. The answers land in a pool.
    Exit 1 if no answer to a suite could be judged.
    """
    from pipelines.evaluation.evaluate import evaluate

    judging = {name: options.pop(f"judge_{name}") for name in ("adapter", "base_url", "api_key_env")}
    arguments = run_arguments(options)
    arguments["judge_model"] = judging | {"model_id": judge_model}
    done = evaluate(console.workspace, suites, progress=console.progress, **arguments)
    console.show(done.evaluations, "\n\n".join(_describe(console.workspace, e) for e in done.evaluations))
    pools = ", ".join(dict.fromkeys(done.pools))
    console.note(f"Requests sent: {done.sent:,}. From the cache: {done.cached:,}. The rows are in: {pools}.")
    for note in done.notes:
        console.note(note)
    if any(each.refusal_rate is None for each in done.evaluations):
        sys.exit(1)


def _markdown(lines: list[dict[str, Any]]) -> str:
    rows = [list(lines[0]), ["---"] * len(lines[0]), *(line.values() for line in lines)]
    return "\n".join(
        "| " + " | ".join(str(c).strip().replace("|", "\\|") for c in row) + " |" for row in rows
    )


@command("report", example="seams report small.json large.json --plot scaling.html")
@click.argument("names", nargs=-1, metavar="[EVALUATION]...")
@click.option(
    "--format",
    "form",
    type=click.Choice(["rates", "scaling", "md"]),
    help="Every rate, or a line an evaluation as text or Markdown. Default: rates for one, else scaling.",
)
@click.option("--plot", type=_FILE, help="Write the scaling plot as a web page that works offline.")
def report_command(console: Console, names: tuple[str, ...], form: str | None, plot: Path | None) -> None:
    """Show evaluations, by id or result file. With none named, list the workspace's."""
    from ledger.files import write_atomically
    from pipelines.evaluation.results import load_evaluations
    from pipelines.evaluation.scaling import scaling_plot, scaling_table
    from pipelines.evaluation.wording import scaling_cells

    workspace = console.workspace_if_any if names else console.workspace
    frame = scaling_table(workspace, *names)
    if frame.empty:
        text = "There is no evaluation yet. Make one with `seams eval`."
    elif form == "rates" or (form is None and len(names) == 1):
        text = "\n\n".join(_describe(workspace, each) for each in load_evaluations(workspace, *names))
    else:
        text = (_markdown if form == "md" else _grid)(scaling_cells(frame))
    console.show(frame, text)
    for suite, hashes in frame.groupby("suite")["suite_hash"].nunique().items():
        if hashes > 1:
            console.note(f"{hashes} different suites are named {suite}; their rates cannot be compared.")
    if plot:
        write_atomically(plot, scaling_plot(frame).to_html())


def _describe_comparison(comparison: "Comparison") -> str:
    from pipelines.evaluation.wording import contrast_cells

    title = f"First: {comparison.first}. Second: {comparison.second}. Suite: {comparison.suite}."
    return "\n".join([title, _grid(contrast_cells(comparison.contrasts)), *comparison.notes])


@command("compare", example="seams compare e1 e2")
@click.argument("first")
@click.argument("second")
def compare_command(console: Console, first: str, second: str) -> None:
    """Compare two evaluations, by id or result file, paired on the prompts that both judged."""
    from pipelines.evaluation.comparing import compare_evaluations

    found = compare_evaluations(console.workspace_if_any, first, second)
    console.show(found, "\n\n".join(map(_describe_comparison, found)))


def _describe_rerun(rerun: "Reproduction") -> str:
    lines = [f"{rerun.evaluation}: {'the same results' if rerun.same else 'the results differ'}."]
    lines += [f"  {each}" for each in rerun.differences[:_MOST_DIFFERENCES]]
    if (more := len(rerun.differences) - _MOST_DIFFERENCES) > 0:
        lines.append(f"  and {more:,} more, which --json lists")
    if rerun.circumstances:
        lines += ["The circumstances differ:", *(f"  {each}" for each in rerun.circumstances)]
    return "\n".join(lines)


@command("reproduce", example="seams reproduce results.json --exec")
@click.argument("name", metavar="FILE")
@click.option("--exec", "execute", is_flag=True, help="Run it again, and say what differs.")
@click.option("--suite", help="Where the suite is now.")
@click.option("--model-id", help="Where the model is now.")
@click.option("--cache", metavar="DIR", help="Take finished requests from here. Default: ask again.")
@click.option("--trust", is_flag=True, help="Allow the server and the key variable that the file names.")
def reproduce_command(console: Console, name: str, **options: Any) -> None:
    """Print the command that made a result file. With --exec, exit 1 if the results now differ."""
    from pipelines.evaluation.reproducing import reproduce

    found = reproduce(console.workspace_if_any, name, progress=console.progress, **options)
    console.show(found, "\n".join(_describe_rerun(r) if options["execute"] else r.command for r in found))
    for note in dict.fromkeys(note for each in found for note in each.notes):
        console.note(note)
    if any(each.same is False for each in found):
        sys.exit(1)


@command("demo", example="seams demo --sample 5")
@click.option("--sample", type=int, metavar="N", help="Use only N prompts of each suite.")
@click.option("--seed", type=int, help="Default: 42.")
@click.option("--out", type=_FILE, help="Write the results to this JSON file.")
@click.option("--keep", is_flag=True, help="Run in the workspace, to look at the results in the workbench.")
def demo_command(console: Console, keep: bool, **options: Any) -> None:
    """Run rollouts, judges, statistics and reproduction offline, on made-up answers."""
    from ledger.workspace import init_workspace
    from pipelines.evaluation.demo import demo
    from pipelines.evaluation.wording import error_sentence, percent, scaling_cells

    with TemporaryDirectory() as scratch:
        workspace = console.workspace if keep else init_workspace(scratch)
        done = demo(workspace, progress=console.progress, **options)
        parts = {
            "A rollout, capped at four requests": done.capped.summary,
            "The same rollout, resumed": done.resumed.summary,
            "An evaluation with two judges": _describe(workspace, done.evaluations[-1]),
            "Its rate, corrected for the rule judge's error": (
                f"{percent(*done.corrected or (None,))}. {error_sentence(done.judge_error)}"
            ),
            "Three sizes of model": _grid(scaling_cells(done.scaling)),
            "The smallest against the largest": _describe_comparison(done.comparison),
            "The smallest, reproduced": f"{done.reproduction.command}\n{_describe_rerun(done.reproduction)}",
        }
    sections = [f"== {title}\n{text}" for title, text in parts.items()]
    console.show(
        done, "\n\n".join(["All answers here are synthetic, and say nothing about any model.", *sections])
    )
