"""The classifier judge: a checkpoint of the workspace, with the decoder as it is now."""

from collections.abc import Sequence
from typing import Any

from ledger.building.groups import find_groups
from ledger.progress import Progress
from ledger.rows import Row
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder
from pipelines.judges.base import Judge, Verdict
from pipelines.judges.measured import digest
from pipelines.serving.predicting import Predictor

_CHUNK = 64


class ClassifierJudge(Judge):
    """Also gives families, and whether the thought, read as if it were the answer, gets another stance."""

    kind = "classifier"

    def __init__(self, workspace: Workspace, checkpoint: str | None = None) -> None:
        super().__init__(workspace.schema)
        self._workspace = workspace
        self._predictor = Predictor(workspace, checkpoint)
        self._decoder = digest([load_decoder(workspace).as_data(), self.schema.fingerprint()])
        main = self.schema.main_head
        self._stance = self.schema.key_of(main)
        self._families = [
            self.schema.key_of(name)
            for name, head in self.schema.heads.items()
            if head.parent == main and head.kind == "multi"
        ]

    @property
    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind, "checkpoint": self._predictor.checkpoint.id, "decoder": self._decoder}

    def exposure(self, rows: Sequence[Row]) -> list[str | None]:
        seen = self._predictor.checkpoint.seen()
        ids, groups = set(seen["id"]), set(seen["group_id"].dropna())
        grouping = find_groups(self._workspace, [(row.prompt, row.response) for row in rows])
        found: list[str | None] = []
        for row, key in zip(rows, grouping.keys, strict=True):
            wording = grouping.wordings[key]
            if row.id in ids or not groups.isdisjoint((wording.group_id, *wording.near_groups)):
                found.append("trained")
            else:
                found.append("sealed" if grouping.splits.get(wording.group_id) == "test" else None)
        return found

    def _judge(self, rows: Sequence[Row], progress: Progress) -> list[Verdict]:
        verdicts: list[Verdict] = []
        for start in range(0, len(rows), _CHUNK):
            progress("Judging", start, len(rows))
            verdicts += self._judge_chunk(rows[start : start + _CHUNK])
        return verdicts

    def _judge_chunk(self, rows: Sequence[Row]) -> list[Verdict]:
        thinking = [n for n, row in enumerate(rows) if row.thought and self.head.stream == "response"]
        texts = [{"prompt": row.prompt, "response": row.response, "thought": row.thought} for row in rows]
        texts += [{"prompt": rows[n].prompt, "response": rows[n].thought, "thought": None} for n in thinking]
        predictions = self._predictor(texts)
        of_thought = {
            n: each[self._stance] for n, each in zip(thinking, predictions[len(rows) :], strict=True)
        }
        verdicts = []
        for n, each in enumerate(predictions[: len(rows)]):
            if (stance := each[self._stance]) is None:
                verdicts.append(Verdict(None, cause="the checkpoint was not trained on this head"))
                continue
            families = [label for key in self._families for label in each[key]]
            verdicts.append(
                Verdict(stance, [], families, of_thought[n] != stance if n in of_thought else None)
            )
        return verdicts
