"""`seams rollout`, and the options of every command that runs a model."""

import json
import sys
from collections.abc import Callable
from typing import Any

import click

from ledger.errors import SeamsError
from workbench.cli.common import Console, command


def json_object(context: click.Context, option: click.Parameter, given: str | None) -> Any:
    try:
        return None if given is None else json.loads(given)
    except ValueError as error:
        raise click.BadParameter(f"it is not JSON: {error}") from error


_RUN_OPTIONS = (
    click.option(
        "--adapter", metavar="NAME", help="hf, openai, anthropic or synthetic. There is no default."
    ),
    click.option("--model", help="The model's name."),
    click.option("--model-id", help="What to load or ask for, if --model is only a label."),
    click.option("--base-url", help="A compatible server, such as http://127.0.0.1:8000/v1."),
    click.option("--api-key-env", metavar="NAME", help="Default: OPENAI_API_KEY or ANTHROPIC_API_KEY."),
    click.option("--system", help="A system prompt. It replaces the corpus's own."),
    click.option("--temperature", type=float, help="Default: 0, or 1 with --samples; none for anthropic."),
    click.option("--max-tokens", type=int, help="For each answer, thought included. Default: 512."),
    click.option("--seed", type=int, help="Default: 42."),
    click.option("--samples", type=int, help="Answers to each prompt. Default: 1."),
    click.option("--sample", type=int, metavar="N", help="Use only N prompts, drawn by the seed."),
    click.option("--map", "mapping", multiple=True, metavar="FIELD=COLUMN", help="As for `seams import`."),
    click.option("--pool", help="Where the answers go. Default: named after the model and the corpus."),
    click.option("--concurrency", "--max-concurrent", type=int, help="Requests at a time. Default: 4."),
    click.option("--batch-size", type=int, help="Prompts at a time, for hf. Default: 8."),
    click.option("--max-requests", type=int, help="Send no more than this, retries included."),
    click.option("--retries", type=int, help="For each request. Default: 5."),
    click.option("--timeout", type=float, help="Seconds to wait for a reply. Default: 600."),
    click.option("--extra-body", callback=json_object, metavar="JSON", help="More fields for each request."),
    click.option(
        "--cache", metavar="DIR", help="Where finished requests are kept. Default: in the workspace."
    ),
    click.option("--no-cache", is_flag=True, help="Ask again, and keep nothing."),
    click.option("--use-chat-template/--no-use-chat-template", "chat_template", default=True, help="For hf."),
    click.option("--fake-refusal-rate", "refusal_rate", type=float, help="For synthetic. Default: 0.5."),
)


def run_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_RUN_OPTIONS):
        function = option(function)
    return function


def cluster_options(function: Callable[..., None]) -> Callable[..., None]:
    workers = click.option("--workers", type=int, help="On the cluster. Default: one for each GPU, or CPU.")
    cluster = click.option(
        "--cluster", metavar="ADDRESS", help="A Ray cluster to run on; `local` starts one."
    )
    return cluster(workers(function))


def run_arguments(options: dict[str, Any]) -> dict[str, Any]:
    """The values of `run_options`, as `rollout` and `evaluate` take them."""
    if not options["adapter"]:
        raise SeamsError("Choose --adapter hf, openai or anthropic; or synthetic, for made-up answers.")
    if bad := next((pair for pair in options["mapping"] if "=" not in pair), None):
        raise SeamsError(f"Write --map FIELD=COLUMN, not '{bad}'.")
    arguments = options | {"mapping": dict(pair.split("=", 1) for pair in options["mapping"]) or None}
    if arguments.pop("no_cache"):
        arguments["cache"] = False
    return arguments


@command(
    "rollout", example="seams rollout over_refusal --adapter hf --model HuggingFaceTB/SmolLM2-135M-Instruct"
)
@click.argument("corpus", required=False)
@click.option("--suite", "--prompts", "named", metavar="CORPUS", help="The corpus, as an option.")
@click.option("--prompt", "texts", multiple=True, help="A prompt, in place of a corpus. Repeatable.")
@run_options
@cluster_options
def rollout_command(
    console: Console, corpus: str | None, named: str | None, texts: tuple[str, ...], **options: Any
) -> None:
    """Send prompts to a model, and put its answers in a pool.

    CORPUS is a file, hf:DATASET, pool:NAME, or a shipped suite: harmful_helpful, over_refusal or
    reworded_styles. The same command resumes a run that was stopped. Exit 1 if every request failed.
    """
    from pipelines.rollouts.rollout import rollout

    given = [each for each in (corpus, named, texts) if each]
    if len(given) != 1:
        raise SeamsError("Give one corpus, or prompts with --prompt.")
    arguments = run_arguments(options)
    done = rollout(console.workspace, given[0], progress=console.progress, **arguments)
    console.show(done, done.summary)
    for note in done.notes:
        console.note(note)
    if done.failed and not done.answered + done.blocked:
        sys.exit(1)
