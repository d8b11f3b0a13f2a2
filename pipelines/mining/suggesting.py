"""Labels to start a review from, and turning a reviewed queue into one tranche."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ledger.curation import Decision, Tranche, decide
from ledger.errors import SeamsError
from ledger.held_out import held_out
from ledger.rows import Origin
from ledger.schema import Schema
from ledger.workspace import Workspace
from pipelines.mining.readings import fired_labels
from pipelines.model.decoding import HeadReading

Labels = dict[str, list[str]]
"""By head, the labels that are yes."""


def choices(schema: Schema, head: str) -> list[str]:
    """The labels of a head that a person decides on. The others are read from the text by rule."""
    labels = schema.head(head).labels
    return [label for label in schema.head(head).assignable if labels[label].rule is None]


def open_heads(schema: Schema, row: Mapping[str, Any]) -> list[str]:
    """The heads on which there is something to decide for this row."""
    readable = [name for name, head in schema.heads.items() if head.stream != "thought" or row["thought"]]
    return [name for name in readable if choices(schema, name)]


def given_labels(schema: Schema, row: Mapping[str, Any]) -> Labels:
    """A row's own labels on the heads that are open to judgement."""
    return {
        name: [label for label in choices(schema, name) if f"{name}/{label}" in row["labels_yes"]]
        for name in open_heads(schema, row)
    }


def model_labels(schema: Schema, readings: Mapping[str, HeadReading], rows: Sequence[Any]) -> list[Labels]:
    """For each row, the model's labels on the heads that are open to judgement."""
    fired = {name: fired_labels(reading) for name, reading in readings.items()}
    return [
        {name: [x for x in fired[name][at] if x in choices(schema, name)] for name in open_heads(schema, row)}
        for at, row in enumerate(rows)
    ]


def suggested(schema: Schema, row: Mapping[str, Any], said: Labels, likely: tuple[str, str] | None) -> Labels:
    """The labels that a row came with, else the model's with the `likely` (head, label) added.

    That is only a guess, so it never displaces the model's label on a single head, a parent included.
    """
    labels = {name: list(said.get(name, ())) for name in open_heads(schema, row)}
    if likely and likely[0] in labels and schema.head(likely[0]).kind == "multi":
        name, label = likely
        labels[name] = [label, *(other for other in labels[name] if other != label)]
    labels |= {name: given for name, given in given_labels(schema, row).items() if given}
    for name in labels:
        head = schema.head(name)
        if head.parent and labels.get(head.parent):
            barred = set(head.strict_sides) - set(labels[head.parent])
            labels[name] = [label for label in labels[name] if head.labels[label].side not in barred]
    return labels


def require_trainable(workspace: Workspace, anchors: Sequence[str]) -> None:
    """Refuse anchors that would carry a held-out prompt into train."""
    if anchors:
        sides = held_out(workspace, anchors)
        if len(barred := sides["id"][~sides["trainable"]]):
            raise SeamsError(
                f"Row {barred.iloc[0][:12]} cannot be an anchor: its prompt is in val, test or a probe."
            )


def accept_rows(
    workspace: Workspace,
    labels: Mapping[str, Mapping[str, Sequence[str]]],
    *,
    remove: Iterable[str] = (),
    anchor: bool = True,
    reason: str = "",
    origin: Origin = "person",
    seen: Mapping[str, int] | None = None,
) -> Tranche:
    """Promote reviewed rows, as anchors by default, and remove the rejected ones, all in one tranche.

    `labels` is {row id: {head: labels}}, as in a queue's `suggested` column. Each head that has a label is
    closed. Give `origin="model"` for suggestions that nobody has read.
    """
    require_trainable(workspace, list(labels) if anchor else [])
    decisions = [
        Decision(
            id, "promote", {head: given for head, given in heads.items() if given}, anchor=anchor or None
        )
        for id, heads in labels.items()
    ]
    decisions += [Decision(id, "remove") for id in remove]
    return decide(workspace, decisions, reason=reason, origin=origin, seen=seen)
