"""A suggested fix, as data, and carrying one out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ledger.curation import Decision, decide, list_rows, revert
from ledger.curation.labels import contradictions
from ledger.errors import SeamsError
from ledger.schema import Schema, split_key
from ledger.workspace import Workspace
from pipelines.audit.decoder import Decoder, Fact, load_decoder, save_decoder


@dataclass(frozen=True)
class Fix:
    """The smallest change that matches a diagnosis. It does nothing until it is given to `apply_fix`."""

    # `anchors` is carried out by mining and review; `none` means that there is nothing to change.
    kind: Literal["edit", "revert", "decoder", "anchors", "none"]
    summary: str
    retrain: bool = False  # Whether it changes the training set.
    decisions: tuple[Decision, ...] = ()
    versions: Mapping[str, int] = field(default_factory=dict)  # Of the rows, when they were judged.
    tranche: int | None = None  # To revert.
    thresholds: Mapping[str, float] = field(default_factory=dict)  # By `head/label`.
    rule: str | None = None  # To switch off.
    fact: Fact | None = None  # To add.

    @property
    def applies(self) -> bool:
        return self.kind in ("edit", "revert", "decoder")


@dataclass(frozen=True)
class AppliedFix:
    tranche: int | None  # None for a change of the decoder.
    retrain: bool
    summary: str


def apply_fix(workspace: Workspace, fix: Fix, *, reason: str = "") -> AppliedFix:
    """Carry out a fix as one revertible tranche, or as an edit of the decoder file.

    An edit is refused if one of its rows has changed since the diagnosis.
    """
    if not fix.applies:
        raise SeamsError(f"This fix is no edit that can be applied. {fix.summary}")
    if fix.kind == "decoder":
        save_decoder(workspace, mended_decoder(load_decoder(workspace), fix))
        return AppliedFix(None, False, "Changed the decoder. Audit again: no rebuild or retrain is needed.")
    if fix.tranche is not None:
        made = revert(workspace, fix.tranche, reason=reason or fix.summary).tranche
    else:
        made = decide(workspace, fix.decisions, reason=reason or fix.summary, seen=fix.versions).tranche
    then = "Rebuild and retrain." if fix.retrain else "Rebuild and audit again: no retrain is needed."
    return AppliedFix(made, fix.retrain, f"Applied as tranche {made}. {then}")


def mended_decoder(decoder: Decoder, fix: Fix) -> Decoder:
    thresholds = {head: dict(values) for head, values in decoder.thresholds.items()}
    for key, value in fix.thresholds.items():
        head, label = split_key(key)
        thresholds.setdefault(head, {})[label] = value
    rules = tuple(
        rule.model_copy(update={"enabled": False}) if rule.name == fix.rule else rule
        for rule in decoder.rules
    )
    if fix.fact:
        rules = (*(rule for rule in rules if rule.name != fix.fact.name), fix.fact)
    return decoder.model_copy(update={"thresholds": thresholds, "rules": rules})


def edit_fix(workspace: Workspace, decisions: Iterable[Decision], split: str) -> Fix:
    """A fix of the decisions that the ledger does not hold yet."""
    wanted = {decision.id: decision for decision in decisions}
    pending, versions = [], {}
    for row in list_rows(workspace, ids=list(wanted)).itertuples() if wanted else ():
        decision, yes = wanted[row.id], set(row.labels_yes)
        if row.status == "promoted" and (
            decision.action or set(decision.add) - yes or set(decision.drop) & yes
        ):
            pending.append(_consistent(workspace.schema, decision, yes))
            versions[row.id] = row.version
    retrain = split == "training"
    if not pending:
        return Fix("none", f"The ledger already has this fix. Rebuild{' and retrain' * retrain}.")
    added, dropped = (
        ", ".join(sorted({split_key(key)[1] for each in pending for key in getattr(each, name)}))
        for name in ("add", "drop")
    )
    change = "; ".join(f"{verb} {labels}" for verb, labels in (("add", added), ("drop", dropped)) if labels)
    rows = f"{len(pending):,} {split} row{'s' * (len(pending) > 1)}"
    return Fix(
        "edit",
        f"Relabel {rows}: {change}." if change else f"Remove {rows}.",
        retrain,
        tuple(pending),
        versions,
    )


def _consistent(schema: Schema, decision: Decision, yes: set[str]) -> Decision:
    """The decision, with whatever else it takes for a label and its parent head's to agree."""
    add, drop = list(decision.add), list(decision.drop)
    for child, parent in contradictions(schema, sorted({*yes, *add} - set(drop))):
        if split_key(child)[0] == split_key(parent)[0]:
            continue
        if child in add:
            side = schema.head(split_key(child)[0]).labels[split_key(child)[1]].side
            add.append(f"{split_key(parent)[0]}/{side}")
        elif parent in add:
            drop.append(child)
    return Decision(
        decision.id, decision.action, add=tuple(dict.fromkeys(add)), drop=tuple(dict.fromkeys(drop))
    )
