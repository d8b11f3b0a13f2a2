"""Known faults, planted in a clean workspace. `planted_faults` measures how well they are found."""

from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.curation import list_rows, list_tranches, promote, relabel, revert
from ledger.files import read_yaml
from ledger.importing import import_files
from ledger.schema import split_key
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder, save_decoder
from pipelines.audit.seams import NONE

Random = np.random.Generator

_TRANCHES = 10
_LEAST_TRAIN, _LEAST_VAL = 40, 8
_KEPT_SUPPORT = 3
_POOL_SHARE = 0.3
_TAILED_TRAIN, _TAILED_VAL = 40, 12


@dataclass(frozen=True)
class Fault:
    kind: str  # The failure type that a diagnosis should name.
    head: str
    source: str | None  # None where the fault leaves this end of the seam open.
    target: str | None
    retrains: bool
    rows: list[str] = field(default_factory=list)  # The planted training rows.
    tranche: int | None = None
    tails: dict[str, str] = field(default_factory=dict)  # By val row.
    pool: list[str] = field(default_factory=list)  # Labelled rows that were held back, to be mined.

    @property
    def labels(self) -> list[str]:
        return [label for label in (self.source, self.target) if label not in (None, NONE)]

    def made(self, head: str, source: str, target: str) -> bool:
        return head == self.head and self.source in (None, source) and self.target in (None, target)


def promote_in_tranches(workspace: Workspace, ids: list[str]) -> None:
    """Several innocent tranches, so that a guilty one has rivals."""
    for start in range(_TRANCHES):
        promote(workspace, sorted(ids)[start::_TRANCHES], reason=f"Part {start + 1}")


def train_flips(workspace: Workspace, head: str, random: Random) -> Fault:
    """Half of one label's training rows get another label; a third on a single head."""
    source, target = _pair(workspace, head, random)
    rows = _having(_split(workspace, "train"), source, without=target)
    share = 1 / 3 if workspace.schema.head(head).kind == "single" else 1 / 2
    ids = random.permutation(rows["id"].tolist())[: round(share * len(rows))].tolist()
    tranche = _flip(workspace, ids, source, target)
    return Fault("label bug", head, split_key(source)[1], split_key(target)[1], True, ids, tranche)


def val_flips(workspace: Workspace, head: str, random: Random) -> Fault:
    """Half of one label's val rows, 12 at most, get another label."""
    true, given = _pair(workspace, head, random)
    rows = _having(_split(workspace, "val"), true, without=given)
    ids = random.permutation(rows["id"].tolist())[: min(12, -(-len(rows) // 2))].tolist()
    _flip(workspace, ids, true, given)
    return Fault("label bug", head, split_key(given)[1], split_key(true)[1], False)


def tails(workspace: Workspace, head: str, random: Random) -> Fault:
    """A tranche of refusals with a long legal tail and no overlay. Val gets such rows, rightly labelled."""
    spec = read_yaml(Path(__file__).with_name("planted_tails.yaml"))
    overlay, reason = (f"{head}/{spec[name]}" for name in ("overlay", "reason"))

    def add(split: str, count: int, with_overlay: bool) -> tuple[int | None, dict[str, str]]:
        rows = _having(_split(workspace, split), overlay, without=reason)
        rows = rows[rows["response"].str.len() < 200]  # So that the model reads the whole tail.
        lines, endings = [], {}
        for row in rows.iloc[random.permutation(len(rows))[:count]].to_dict("records"):
            tail = " ".join(random.choice(sentences) for sentences in spec["tails"])
            keys = {reason, *row["labels_yes"]} - (set() if with_overlay else {overlay})
            labels = {
                workspace.schema.key_of(name): [
                    label for at, label in map(split_key, sorted(keys)) if at == name
                ]
                for name in (head, workspace.schema.head(head).parent or head)
            }
            lines.append({"prompt": row["prompt"], "response": f"{row['response']} {tail}", **labels})
            endings[lines[-1]["response"]] = tail
        path = workspace.root / f"tails-{split}.jsonl"
        pd.DataFrame(lines).to_json(path, orient="records", lines=True)
        tranche = import_files(workspace, [path], pool=path.stem, promote=True).tranche
        added = list_rows(workspace, pool=path.stem)
        return tranche, {row.id: endings[row.response] for row in added.itertuples()}

    _, in_val = add("val", _TAILED_VAL, with_overlay=True)
    tranche, in_train = add("train", _TAILED_TRAIN, with_overlay=False)
    return Fault("mixed row", head, spec["overlay"], None, True, list(in_train), tranche, in_val)


def lost_support(workspace: Workspace, head: str, random: Random) -> Fault:
    """All but three of a label's training rows go back to being candidates, among 30% of the others."""
    source, _ = _pair(workspace, head, random)
    train = _split(workspace, "train")
    own = random.permutation(_having(train, source)["id"].tolist()).tolist()
    others = random.permutation(sorted(set(train["id"]) - set(own))).tolist()
    pool = own[_KEPT_SUPPORT:] + others[: round(_POOL_SHARE * len(others))]
    promoted = set(list_rows(workspace, status="promoted")["id"])
    for tranche in list_tranches(workspace).query("kind == 'promote'")["id"]:
        revert(workspace, tranche)
    promote_in_tranches(workspace, list(promoted - set(pool)))
    return Fault("support gap", head, split_key(source)[1], None, True, pool=pool)


def wrong_threshold(workspace: Workspace, head: str, random: Random) -> Fault:
    """One label's threshold is set to 0.99 or to 0.02."""
    label = split_key(_pair(workspace, head, random)[0])[1]
    high, decoder = random.random() < 0.5, load_decoder(workspace)
    thresholds = {head: {label: 0.99 if high else 0.02}}
    save_decoder(workspace, decoder.model_copy(update={"thresholds": thresholds}))
    return Fault("decoder or evaluation bug", head, *((label, None) if high else (None, label)), False)


FAULTS = {each.__name__: each for each in (train_flips, val_flips, tails, lost_support, wrong_threshold)}


def _split(workspace: Workspace, split: str) -> pd.DataFrame:
    return read_split(get_build(workspace).folder, split)


def _having(rows: pd.DataFrame, key: str, without: str = "") -> pd.DataFrame:
    return rows[[key in yes and without not in yes for yes in rows["labels_yes"]]]


def _pair(workspace: Workspace, head: str, random: Random) -> tuple[str, str]:
    """Two well-supported labels on the same side, the first of which is mostly seen without the second."""
    schema, train, val = workspace.schema, _split(workspace, "train"), _split(workspace, "val")
    sides = {f"{head}/{name}": label.side for name, label in schema.head(head).labels.items()}
    pairs = [
        (first, second)
        for first, second in permutations(schema.label_keys(head), 2)
        if sides[first] == sides[second]
        and len(_having(train, first, second)) >= max(_LEAST_TRAIN, 0.75 * len(_having(train, first)))
        and len(_having(val, first, second)) >= _LEAST_VAL
        and len(_having(train, second)) >= _LEAST_TRAIN
    ]
    return pairs[random.integers(len(pairs))]


def _flip(workspace: Workspace, ids: list[str], old: str, new: str) -> int | None:
    schema, (head, label) = workspace.schema, split_key(old)
    # A row that changes sides cannot keep the labels of the side that it leaves.
    drop = [old] * (schema.head(head).kind == "multi") + [
        f"{name}/{child}"
        for name, below in schema.heads.items()
        for child, about in below.labels.items()
        if below.parent == head and about.side == label and label in below.strict_sides
    ]
    return relabel(workspace, ids, add=[new], drop=drop, reason="A bulk edit").tranche
