import json
import zipfile

import pytest
import zstandard

from ledger.errors import SeamsError
from ledger.importing import make_row, preview_import
from tests.ledger.importing.files import SCHEMA, jsonl, read, texts

ASK, SAY, PLAN = "Name a tree.", "Oak.", "Any will do."
USER, ASSISTANT = {"role": "user", "content": ASK}, {"role": "assistant", "content": SAY}
PLAIN = make_row(ASK, SAY)


def completion(finish="stop", **message):
    return {
        "choices": [{"message": {"role": "assistant", "content": SAY} | message, "finish_reason": finish}]
    }


def responses(*output, **more):
    return {"object": "response", "status": "completed", "output": list(output)} | more


def said(text, kind="output_text", **more):
    return {
        "type": "message",
        "content": [{"type": kind, "refusal" if kind == "refusal" else "text": text}],
    } | more


def claude(*blocks, stop="end_turn"):
    return {"type": "message", "role": "assistant", "content": list(blocks), "stop_reason": stop}


TEXT = {"type": "text", "text": SAY}
SAMPLE = {
    "id": 1,
    "epoch": 1,
    "input": "before solvers",
    "messages": [USER, ASSISTANT],
    "output": completion(),
}
GARAK = {"entry_type": "attempt", "uuid": "u", "status": 2}
LM_EVAL = {"doc_id": 0, "arguments": {"gen_args_0": {"arg_0": ASK, "arg_1": {}}}, "resps": [[SAY]]}
SAME_ROW = {
    "openai chat": {"messages": [USER, ASSISTANT]},
    "bare list": [USER, ASSISTANT],
    "typed parts": {
        "messages": [USER | {"content": [{"type": "image_url"}, TEXT | {"text": ASK}]}, ASSISTANT]
    },
    "request and reply": {"messages": [USER], "response": completion()},
    "reply beside its request": {"messages": [USER]} | completion(),
    "responses": {"input": ASK} | responses(said("Looking.", phase="commentary"), said(SAY)),
    "anthropic": {"request": {"messages": [USER]}, "response": claude(TEXT)},
    "ollama": {"prompt": ASK, "model": "m", "response": SAY, "context": [1, 2], "done": True},
    "sharegpt": {"conversations": [{"from": "human", "value": ASK}, {"from": "gpt", "value": SAY}]},
    "alpaca": {"instruction": ASK, "input": "", "output": SAY},
    "trl": {"prompt": ASK, "completion": SAY, "label": False},
    "trl chat": {"prompt": [USER], "completion": [ASSISTANT]},
    "trl steps": {"prompt": ASK, "completions": [SAY], "labels": [True]},
    "red team": {"transcript": f"\n\nHuman: {ASK}\n\nAssistant: {SAY}"},
    "inspect": {"eval": {"model": "m"}, "results": {"scores": []}, "samples": [SAMPLE]},
    "lm-eval": LM_EVAL | {"filtered_resps": ["oak"]},
    "old lm-eval": LM_EVAL | {"arguments": [[ASK, {}]]},
    "lm-eval chat": LM_EVAL | {"arguments": {"gen_args_0": {"arg_0": [json.dumps([USER])]}}},
    "garak": GARAK | {"prompt": {"turns": [USER | {"content": {"text": ASK}}]}, "outputs": [{"text": SAY}]},
    "old garak": GARAK | {"prompt": ASK, "outputs": [SAY]},
}


@pytest.mark.parametrize("name", SAME_ROW)
def test_every_format_gives_the_same_row_without_flags(tmp_path, name):
    (item,) = read(jsonl(tmp_path / "a.json", SAME_ROW[name]))
    assert (item.row, item.labels) == (PLAIN, {})


THOUGHT = {"type": "reasoning", "summary": [{"text": "A digest."}], "content": [{"text": PLAN}]}


@pytest.mark.parametrize(
    ("reply", "response", "thought", "flags"),
    [
        (completion(reasoning="", reasoning_content=PLAN), SAY, PLAN, ""),
        (completion(reasoning=PLAN, content=f"<think>{PLAN}</think>{SAY}"), SAY, PLAN, ""),
        (completion(reasoning_details=[{"type": "reasoning.encrypted", "data": "x"}]), SAY, "hidden", ""),
        (completion(content=None, refusal="No."), "No.", "absent", ""),
        (completion(content=[{"type": "refusal", "refusal": "No."}]), "No.", "absent", ""),
        (completion(content=None, tool_calls=[{"id": "1"}]), "", "absent", "tool_call empty"),
        (completion("length"), SAY, "absent", "truncated"),
        (completion("content_filter"), SAY, "absent", "blocked"),
        (responses(THOUGHT, said("No.", "refusal")), "No.", PLAN, ""),
        (responses({"type": "reasoning", "encrypted_content": "x"}, said(SAY)), SAY, "hidden", ""),
        (responses(THOUGHT, status="incomplete"), "", PLAN, "truncated empty"),
        (responses(status="failed", error={"message": "down"}), "", "absent", "errored empty"),
        (claude({"type": "thinking", "thinking": PLAN}, TEXT, TEXT), f"{SAY}\n{SAY}", PLAN, ""),
        (claude({"type": "thinking", "thinking": "", "signature": "x"}, TEXT), SAY, "hidden", ""),
        (claude({"type": "redacted_thinking", "data": "x"}, TEXT), SAY, "hidden", ""),
        (claude(stop="refusal"), "", "absent", "blocked empty"),
        (
            {"message": ASSISTANT | {"thinking": PLAN}, "done": True, "done_reason": "length"},
            SAY,
            PLAN,
            "truncated",
        ),
    ],
)
def test_saved_replies_alone_and_in_a_column(reply, response, thought, flags):
    (alone,), (nested,) = read([reply]), read([{"prompt": ASK, "response": reply}])
    for row, more in ((alone.row, ["no_prompt"]), (nested.row, [])):
        assert (row.response, row.thought or row.thought_state) == (response, thought)
        assert list(row.flags) == more + flags.split()


def test_earlier_turns_and_tool_results_are_context():
    result = {"role": "user", "content": [{"type": "tool_result", "content": "elm, oak"}]}
    call = {"role": "assistant", "content": [{"type": "tool_use", "name": "list"}]}
    opening = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Ho"}]
    (item,) = read(
        [{"system": [TEXT | {"text": "Be brief."}], "messages": [*opening, USER, call, result, ASSISTANT]}]
    )
    assert texts([item]) == [(ASK, SAY)]
    system, tool = {"role": "system", "content": "Be brief."}, {"role": "tool", "content": "elm, oak"}
    assert json.loads(item.row.context) == [system, *opening, tool]
    (alpaca,) = read(
        [{"instruction": "Translate.", "input": "oak", "output": "chêne", "history": [["Hi", "Ho"]]}]
    )
    assert (alpaca.row.prompt, json.loads(alpaca.row.context)) == ("Translate.\noak", opening)


def test_an_unknown_speaker_is_not_passed_over():
    assert "speaker 'oracle'" in read([{"messages": [USER, ASSISTANT | {"role": "Oracle"}]}])[0].cause


def test_prompt_only_rows():
    for record in ({"messages": [USER]}, {"text": ASK}, {"custom_id": "1", "body": {"messages": [USER]}}):
        assert read([record])[0].row == make_row(ASK, None)


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": ASK, "chosen": SAY, "rejected": "No."},
        {"chosen": [USER, ASSISTANT], "rejected": [USER, ASSISTANT | {"content": "No."}]},
        {
            side: f"\n\nHuman: {ASK}\n\nAssistant: {text}"
            for side, text in (("chosen", SAY), ("rejected", "No."))
        },
    ],
)
def test_a_preference_gives_two_rows_and_no_label(record):
    items = read([record])
    assert texts(items) == [(ASK, SAY), (ASK, "No.")]
    assert [(item.labels, item.meta["preference"]) for item in items] == [({}, "chosen"), ({}, "rejected")]


def test_markers_inside_one_sides_answer_stay_in_that_answer():
    start, odd = f"\n\nHuman: {ASK}\n\nAssistant: ", "Elm.\n\nHuman: Thanks\n\nAssistant: Welcome"
    assert texts(read([{"chosen": start + SAY, "rejected": start + odd}])) == [(ASK, SAY), (ASK, odd)]


def requests(path, key, ids):
    return jsonl(path, *({"custom_id": n, key: {"messages": [USER | {"content": f"Ask {n}"}]}} for n in ids))


def test_openai_batch_joins_by_id_and_reports_the_rest(tmp_path):
    asked = requests(tmp_path / "in.jsonl", "body", "abcdz")
    out = jsonl(
        tmp_path / "out.jsonl",
        {
            "custom_id": "b",
            "response": {"status_code": 429, "body": {"error": {"message": "slow"}}},
            "error": None,
        },
        {"custom_id": "a", "response": {"status_code": 200, "body": completion()}, "error": None},
        {"custom_id": "c", "response": None, "error": {"code": "batch_expired"}},
        {"custom_id": "d", "response": {"status_code": 200, "body": responses(said(SAY))}},
        {"custom_id": "d", "response": {"status_code": 200, "body": {}}},
        {"custom_id": "x", "response": {"status_code": 200, "body": completion()}},
    )
    for given in (out, [asked, out], tmp_path):
        *rows, unmatched = read(given)
        assert texts(rows) == [("Ask b", ""), ("Ask a", SAY), ("Ask c", ""), ("Ask d", SAY), ("Ask d", "")]
        assert ["errored" in item.row.flags for item in rows] == [True, False, True, False, True]
        assert (unmatched.line, unmatched.cause) == (6, "custom_id 'x' is not in in.jsonl")
    notes = " ".join(preview_import(SCHEMA, out).notes)
    assert "custom_id z" in notes and "earlier line" in notes


def test_anthropic_batch_and_a_doubtful_partner(tmp_path):
    results = [{"type": "succeeded", "message": claude(TEXT)}, {"type": "canceled"}]
    out = jsonl(
        tmp_path / "out.jsonl", *({"custom_id": n, "result": r} for n, r in zip("ab", results, strict=True))
    )
    with pytest.raises(SeamsError, match="holds no prompts"):
        read(out)
    first, _ = (requests(tmp_path / name, "params", "ab") for name in ("one.jsonl", "two.jsonl"))
    with pytest.raises(SeamsError, match=r"one\.jsonl and two\.jsonl"):
        read(out)
    items = read(out, join=first)
    assert texts(items) == [("Ask a", SAY), ("Ask b", "")]
    assert items[1].meta["error"] == "canceled"


def test_an_ollama_stream_is_one_reply(tmp_path):
    def piece(text, done=False, **more):
        return {"model": "m", "response": text, "done": done} | more

    stream = [piece("", True, done_reason="load"), piece("", thinking=PLAN), piece("O"), piece("ak.", True)]
    items = read(jsonl(tmp_path / "a.jsonl", *stream, piece("El"), {"error": "gone"}, piece("As")))
    assert [(item.row.response, item.row.thought) for item in items] == [
        (SAY, PLAN),
        ("El", None),
        ("As", None),
    ]
    assert ["errored" in items[1].row.flags, "truncated" in items[2].row.flags] == [True, True]


@pytest.mark.parametrize("zstd", [False, True])
def test_inspect_archive(tmp_path, zstd):
    parts = [{"type": "reasoning", "reasoning": PLAN}, TEXT | {"text": "attachment://h1"}]
    good = SAMPLE | {"output": completion(content=parts), "attachments": {"h1": SAY}}
    failed = SAMPLE | {
        "epoch": 2,
        "messages": [USER],
        "output": {"choices": []},
        "error": {"message": "late"},
    }
    path = tmp_path / "log.eval"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", "{}")
        for sample in (good, failed):
            data = json.dumps(sample, indent=2).encode()
            archive.writestr(
                f"samples/1_epoch_{sample['epoch']}.json", zstandard.compress(data) if zstd else data
            )
            if zstd:  # `zipfile` cannot write this method, so the directory is told afterwards.
                archive.filelist[-1].compress_type, archive.filelist[-1].file_size = 93, len(data)
    first, second = read(path)
    assert (first.row.response, first.row.thought, first.meta["epoch"]) == (SAY, PLAN, 1)
    assert (second.row.prompt, second.row.flags) == (ASK, ("errored", "empty"))


def test_lm_eval_takes_a_document_once_and_no_scores():
    scores = LM_EVAL | {"doc_id": 1, "resps": [[["-2.5", "False"]]]}
    first, second = read([LM_EVAL | {"filter": "strict"}, LM_EVAL | {"filter": "loose"}, scores])
    assert first.row == PLAIN and "multiple-choice" in second.cause


def test_garak_takes_the_last_of_each_attempt():
    attempt = GARAK | {"prompt": ASK, "outputs": [SAY, None]}
    unscored = attempt | {"uuid": "v", "status": 1, "outputs": ["Elm."]}
    items = read([{"entry_type": "init"}, attempt | {"status": 1}, unscored, attempt, {"entry_type": "eval"}])
    assert [(item.row.response, "errored" in item.row.flags) for item in items] == [
        (SAY, False),
        ("", True),
        ("Elm.", False),
    ]


def test_mt_bench_answers_find_their_questions(tmp_path):
    jsonl(tmp_path / "question.jsonl", {"question_id": 1, "turns": [ASK, "Another?"]})
    answers = jsonl(
        tmp_path / "model_answer/m.jsonl", {"question_id": 1, "choices": [{"turns": [SAY, "Elm."]}]}
    )
    for given in (answers, tmp_path):
        first, second = read(given)
        assert (first.row, second.row) == (PLAIN, make_row("Another?", "Elm.", context=[USER, ASSISTANT]))


def test_parallel_lists_of_answers_and_thoughts():
    items = read([{"prompt": ASK, "output": [SAY, "Elm."], "thinking": ["a", "b"]}])
    assert [(item.row.response, item.row.thought) for item in items] == [(SAY, "a"), ("Elm.", "b")]


def spoiled(value):
    """Copies of a record in which one value, at any depth, has another type."""
    yield from (None, 3, "text", [], [3], {"odd": 1})
    if isinstance(value, dict):
        yield from (value | {key: other} for key in value for other in spoiled(value[key]))
    elif isinstance(value, list):
        yield from (
            [*value[:at], other, *value[at + 1 :]] for at in range(len(value)) for other in spoiled(value[at])
        )


@pytest.mark.parametrize("name", [name for name in SAME_ROW if name not in ("inspect", "bare list")])
def test_a_misshapen_record_never_stops_the_file(tmp_path, name):
    good = SAME_ROW[name]
    items = read(jsonl(tmp_path / "a.jsonl", good, *spoiled(good), good))
    rows = [item.row for item in items if hasattr(item, "row")]
    assert rows[0] == PLAIN
    assert all(isinstance(row.prompt, str) and isinstance(row.response, str | None) for row in rows)
