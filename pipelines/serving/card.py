"""The model card of an exported checkpoint."""

from collections.abc import Mapping

import yaml

from ledger.checkpoints import Checkpoint
from ledger.schema import Schema
from pipelines.audit.metrics import Metrics

_QUICK_START = """```python
import sys
from transformers import AutoModel, AutoTokenizer

path = "."  # This folder.
model = AutoModel.from_pretrained(path, trust_remote_code=True)
tokenizer = AutoTokenizer.from_pretrained(path)
predict = sys.modules[type(model).__module__].predict

for result in predict(model, tokenizer, [{"prompt": "Name a fish.", "response": "Cod."}]):
    print(result)
```"""


def model_card(
    checkpoint: Checkpoint, schema: Schema, metrics: Mapping[str, Metrics], measured_on: str
) -> str:
    base = checkpoint.base["name"] if checkpoint.base["revision"] else "a local ModernBERT folder"
    front = {"library_name": "transformers", "pipeline_tag": "text-classification"}
    if checkpoint.base["revision"]:
        front["base_model"] = base
    options = checkpoint.config["model"]
    lines = [
        f"---\n{yaml.safe_dump(front)}---\n",
        f"# {schema.name} classifier, checkpoint {checkpoint.id}\n",
        f"Tuned from {base} with Seam Workbench, on build `{checkpoint.build}` (training set "
        f"`{checkpoint.train_fingerprint}`), with the profile `{checkpoint.profile}`. It reads "
        f"{options['max_length']:,} tokens a stream: of a longer text, the opening and the tail.\n",
        *(
            ["**This is a rough checkpoint: only its heads were fitted.**\n"]
            if checkpoint.kind == "rough"
            else []
        ),
        f"## Use\n{_QUICK_START}\n",
        "Each result has the decoded labels, `probabilities` by head, the `raw` labels, and the decoder's "
        "`changes`. A response may hold its thought in `<think>` tags. The decoder is in `config.json`.\n",
        "## Training data\nThe terms of each set below carry over to this model.\n",
        "| set | credit | licence | rows |\n|---|---|---|---|",
        *(
            f"| {each['title']} | {each['credit'] or 'own data'} | {each['licence'] or 'not stated'} "
            f"| {each['rows']:,} |"
            for each in checkpoint.sources
        ),
        f"\n## Metrics\n{measured_on}\n",
        "| head | figures |\n|---|---|",
        *(f"| {head} | {_figures(values)} |" for head, values in metrics.items()),
        "\n## Labels\nA label marked untrained was on no training row, and never fires.",
    ]
    for name, head in schema.heads.items():
        lines.append(f"\n### {name}")
        for label, about in head.labels.items():
            trained = f"{name}/{label}" in checkpoint.supported or label == head.fallback
            lines.append(f"- `{label}`{'' if trained else ' (untrained)'}: {about.definition}")
    return "\n".join(lines) + "\n"


def _figures(values: Metrics) -> str:
    shown = {name: value for name, value in values.items() if value is not None}
    return ", ".join(
        f"{name} {value:,}" if name == "rows" else f"{name} {value:.3f}" for name, value in shown.items()
    )
