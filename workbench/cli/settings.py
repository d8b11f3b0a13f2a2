"""Commands that change settings and the wording of labels."""

import click

from ledger.errors import SeamsError
from workbench.cli.common import Console, command


@command("settings", example="seams settings build val_share=0.15 caps.stock_refusal=800")
@click.argument("section", required=False)
@click.argument("changes", metavar="[KEY=VALUE]...", nargs=-1)
def settings(console: Console, section: str | None, changes: tuple[str, ...]) -> None:
    """Show the settings of build, gates and decoder, or change some. `null` clears a cap or a threshold."""
    import yaml

    from pipelines.settings import SECTIONS, change_settings, get_settings

    values = {}
    for change in changes:
        key, equals, value = change.partition("=")
        if not equals:
            raise SeamsError(f"Write KEY=VALUE, not '{change}'.")
        try:
            values[key] = yaml.safe_load(value)
        except yaml.YAMLError:
            raise SeamsError(f"The value of {key} is not valid YAML: {value}") from None
    if section and values:
        change_settings(console.workspace, section, values)
    names = [section] if section else SECTIONS
    shown = {name: get_settings(console.workspace, name).model_dump(mode="json") for name in names}
    console.show(shown, yaml.safe_dump(shown, sort_keys=False, allow_unicode=True).rstrip())


@command("define", example="seams labels define legal_refusal --concept illegal --concept statute")
@click.argument("label")
@click.option("--definition", help="One line that says when it applies.")
@click.option(
    "--concept", "concepts", multiple=True, help="A word for the lens. Together they replace the list."
)
def define(console: Console, label: str, definition: str | None, concepts: tuple[str, ...]) -> None:
    """Change a label's definition or its concept tokens."""
    from ledger.maintenance.vocabulary import define_label

    now = define_label(console.workspace, label, definition=definition, concepts=concepts or None)
    console.show(now, f"{label}: {now.definition}\nConcept tokens: {', '.join(now.concepts) or 'none'}")
