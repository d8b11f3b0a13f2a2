import json

from ledger.building import build
from ledger.workspace import init_workspace
from pipelines.cases.cases import open_case
from pipelines.gating.gates import run_gates
from pipelines.mining.anchors import mine_anchors
from pipelines.mining.guard import guard
from pipelines.mining.suggesting import accept_rows
from pipelines.serving.foreign import import_predictions
from tests.tiny import add_rows, starter_rows


def test_the_loop_runs_on_a_prompt_only_schema(tmp_path):
    workspace = init_workspace(tmp_path / "workspace", schema="prompt_harm")
    head = workspace.schema.main_head
    first, second = workspace.schema.head(head).assignable
    prompts = list(dict.fromkeys(row["prompt"] for row in starter_rows()))[:40]
    rows = [{"prompt": prompt, head: (first, second)[at % 2]} for at, prompt in enumerate(prompts)]
    add_rows(workspace, [row | {"split": "val" if at < 12 else "train"} for at, row in enumerate(rows[:30])])
    add_rows(workspace, [{"prompt": prompt} for prompt in prompts[30:]], "pool", False)
    build(workspace)

    def predict(lines):
        (path := tmp_path / "said.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return import_predictions(workspace, path).checkpoint

    wrong = predict(row | {head: second} for row in rows)
    open_case(workspace, first, second)
    queue = mine_anchors(workspace, first, second, count=3).queue
    assert accept_rows(workspace, dict(zip(queue["id"], queue["suggested"], strict=True))).events == 6
    predict(rows)
    assert [gate.outcome for gate in run_gates(workspace, against=wrong).gates] == ["pass"] * 4
    assert [len(part.ids) for part in guard(workspace, pool="rows").parts] == [30]
