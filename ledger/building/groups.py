"""Finding the groups of rows and probes that no build has seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ledger.building.settings import BuildSettings
from ledger.building.wordings import Wording, group_wordings, wording_of
from ledger.curation.log import listed, resolve_ids
from ledger.probes import active_probes
from ledger.store.connection import Connection, reading
from ledger.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

# The answer is read only where it has to stand in for the prompt.
PROMPT_COLUMNS = r"prompt, CASE WHEN regexp_full_match(prompt, '[\s\pZ]*') THEN response END"


@dataclass(frozen=True)
class Grouping:
    keys: list[str]  # The wording of each prompt that was asked about.
    wordings: dict[str, Wording]  # By key, known and new.
    new: list[Wording]
    splits: dict[str, str]  # Of the known groups.


def find_groups(workspace: Workspace, prompts: Iterable[tuple[str, str | None]]) -> Grouping:
    """Match (prompt, response) pairs with the recorded groups and with each other. Records nothing."""
    keys, texts = [], {}
    worded: dict[tuple[str, str | None], str] = {}
    for prompt, response in prompts:
        if (key := worded.get((prompt, response))) is None:
            key, texts[key] = wording_of(prompt, response)
            worded[prompt, response] = key
        keys.append(key)
    with reading(workspace.database) as db:
        known = [Wording(*line) for line in db.execute("FROM wordings ORDER BY key").fetchall()]
        splits = dict(db.execute("FROM group_splits").fetchall())
    wordings = {wording.key: wording for wording in known}
    unseen = {key: text for key, text in texts.items() if key not in wordings}
    threshold = workspace.settings("build", BuildSettings).prompt_similarity
    new = group_wordings(unseen, known, splits, threshold) if unseen else []
    wordings.update((wording.key, wording) for wording in new)
    return Grouping(keys, wordings, new, splits)


def groups_near(db: Connection, keys: Sequence[str]) -> list[str]:
    """The recorded groups that hold these wordings, or have a wording that resembles their groups."""
    query = f"""
        WITH own AS (SELECT group_id, near_groups FROM wordings WHERE key IN {listed(keys)})
        SELECT unnest(list_append(near_groups, group_id)) FROM own
        UNION
        SELECT group_id FROM (SELECT group_id, unnest(near_groups) AS near FROM wordings WHERE NOT bridge)
        WHERE near IN (SELECT group_id FROM own)"""
    return sorted(group for (group,) in db.execute(query).fetchall())


def prompt_sides(workspace: Workspace, ids: Iterable[str]) -> "pd.DataFrame":
    """Where rows would fall if promoted: `id`, `group_id`, `split` and `touches_probe`, in the given order.

    `split` is that of the prompt's group, None if the group is new, and `edge` if the prompt resembles
    groups in different splits.
    """
    import pandas as pd

    ids = list(ids)
    with reading(workspace.database) as db:
        full = resolve_ids(db, ids)
        ids = [full[id] for id in ids]
        query = f"SELECT id, {PROMPT_COLUMNS} FROM rows WHERE id IN {listed(ids)}"
        prompts = {id: (prompt, response) for id, prompt, response in db.execute(query).fetchall()}
        probes = [(probe.prompt, probe.response) for probe in active_probes(db, workspace.schema)]
        probed = set(groups_near(db, [wording_of(*probe)[0] for probe in probes]))
    grouping = find_groups(workspace, [*(prompts[id] for id in ids), *probes])
    found = [grouping.wordings[key] for key in grouping.keys]
    asked = found[: len(ids)]
    probed |= {group for each in found[len(ids) :] for group in (each.group_id, *each.near_groups)}
    splits = ["edge" if each.bridge else grouping.splits.get(each.group_id) for each in asked]
    touches = [not probed.isdisjoint((each.group_id, *each.near_groups)) for each in asked]
    return pd.DataFrame(
        {
            "id": pd.Series(ids, dtype=object),
            "group_id": pd.Series([each.group_id for each in asked], dtype=object),
            "split": pd.Series(splits, dtype=object),
            "touches_probe": pd.Series(touches, dtype=bool),
        }
    )
