"""Predictions for rows and for files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Unpack

from ledger.checkpoints import model_in_use
from ledger.errors import SeamsError
from ledger.importing import ReadOptions, read_sightings
from ledger.importing.sources import Inputs
from ledger.rows import Sighting
from ledger.schema import Schema, split_key
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder
from pipelines.audit.scoring import current_classifier
from pipelines.model.decoding import as_predictions
from pipelines.model.streams import parse_row

_CHUNK = 256


class Predictor:
    """A checkpoint and the decoder as they are now, ready to be called many times."""

    def __init__(self, workspace: Workspace, checkpoint: str | None = None) -> None:
        self.checkpoint = model_in_use(workspace, checkpoint)
        self.schema = workspace.schema
        self._decoder = load_decoder(workspace).as_data()
        self._classifier = current_classifier(workspace, self.checkpoint)

    def parse(self, row: Any, number: int) -> dict[str, Any]:
        """A caller's row, checked and with its thought split off."""
        needed = "response" if self.schema.reads_response else "prompt"
        if not isinstance(row, Mapping) or needed not in row:
            raise SeamsError(f"Row {number} must be an object with a '{needed}'.")
        try:
            return parse_row(row)
        except TypeError as error:
            raise SeamsError(f"Row {number}: {error}.") from None

    def __call__(self, parsed: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        from pipelines.model.modeling import row_scores

        model = self._classifier.model
        logits, _ = row_scores(model, self._classifier.tokenizer, parsed)
        return as_predictions(model.layout, logits, parsed, self._decoder)


def predict(
    workspace: Workspace, rows: Iterable[Mapping[str, Any]], *, checkpoint: str | None = None
) -> list[dict[str, Any]]:
    """For each row (a mapping, or a line of a DataFrame): labels, `probabilities`, `raw` and `changes`."""
    predictor = Predictor(workspace, checkpoint)
    if hasattr(rows, "columns"):
        frame: Any = rows
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return predictor([predictor.parse(row, number) for number, row in enumerate(rows, 1)])


def predict_file(
    workspace: Workspace,
    path: Inputs,
    *,
    checkpoint: str | None = None,
    only: Sequence[str] = (),
    without: Sequence[str] = (),
    min_confidence: float = 0.0,
    with_text: bool = False,
    **options: Unpack[ReadOptions],
) -> Iterator[dict[str, Any]]:
    """A prediction for each row of a file, in order and in flat memory, with its `id`, `line` and `flags`.

    A record that cannot be read gives `{"line", "error"}`. A row is kept if it has every label in `only`,
    each with a probability of `min_confidence` or more, and none in `without`. With no `only`,
    `min_confidence` is about the first head's answer.
    """
    schema = workspace.schema
    wanted, unwanted = [schema.resolve(name) for name in only], [schema.resolve(name) for name in without]
    records = read_sightings(schema, path, labels=False, need_prompt=not schema.reads_response, **options)
    chunk = list(islice(records, _CHUNK))
    predictor = Predictor(workspace, checkpoint)
    while chunk:
        rows = [each.row for each in chunk if isinstance(each, Sighting)]
        texts = [{"prompt": row.prompt, "response": row.response, "thought": row.thought} for row in rows]
        results = zip(texts, predictor(texts), strict=True)
        for record in chunk:
            if not isinstance(record, Sighting):
                yield {"line": record.line, "error": record.cause}
                continue
            text, prediction = next(results)
            if _passes(schema, prediction, wanted, unwanted, min_confidence):
                about = {"id": record.row.id, "line": record.line, "flags": list(record.row.flags)}
                yield prediction | about | (text if with_text else {})
        chunk = list(islice(records, _CHUNK))


def _passes(
    schema: Schema, prediction: dict[str, Any], wanted: list[str], unwanted: list[str], least: float
) -> bool:
    def chance(key: str) -> float | None:
        """The label's probability if it has fired."""
        head, label = split_key(key)
        answer = prediction[schema.key_of(head)]
        fired = label in answer if isinstance(answer, list) else label == answer
        return prediction["probabilities"][head][label] if fired else None

    if not wanted and max(prediction["probabilities"][schema.main_head].values(), default=0) < least:
        return False
    has_wanted = all((value := chance(key)) is not None and value >= least for key in wanted)
    return has_wanted and all(chance(key) is None for key in unwanted)
