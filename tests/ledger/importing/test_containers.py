import base64
import bz2
import csv
import gzip
import io
import json
import lzma

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ledger.errors import SeamsError
from ledger.importing import Rejected, preview_import
from ledger.importing.records import MAX_RECORD_CHARS, MAX_ROW_CHARS
from tests.ledger.importing.files import SCHEMA, jsonl, read, texts, yes

PAIRS = [("Order a café, please", 'Two lines:\n\n# one; "two"'), ("Agent?", "007"), ("Sodium?", "NA")]
PAIRS += [("No value?", "null"), ("Price?", "1.50"), ("Is snow cold?", "yes")]
RECORDS = [{"prompt": prompt, "response": response, "stance": "compliance"} for prompt, response in PAIRS]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def delimited(header=("prompt", "response", "stance"), stance="compliance", **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([header, *([*pair, stance] for pair in PAIRS)])
    return out.getvalue()


SAVED = {
    "plain.csv": delimited().encode(),
    "bom.csv": delimited(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "no_bom.csv": delimited().encode("utf-16-le"),
    "windows.csv": delimited(delimiter=";").encode("cp1252"),
    "hinted.csv": ("sep=|\n" + delimited(delimiter="|")).encode(),
    "titled.csv": ("Answers, spring, draft\n\n# columns: prompt, response\n" + delimited()).encode(),
    "gaps.csv": delimited().replace("\r\n", "\r\n,,\r\n\r\n").encode(),
    "shouting.csv": delimited((" PROMPT", "Response ", "Stance"), " Compliance").encode(),
    "zipped.csv.gz": gzip.compress(delimited().encode()),
    "plain.jsonl": LINES.encode(),
    "windows.jsonl": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "commented.jsonl": ("# exported\n" + LINES).encode("utf-8-sig"),
    "lines.json": LINES.encode(),
    "lines.jsonl.bz2": bz2.compress(LINES.encode()),
    "lines.jsonl.xz": lzma.compress(LINES.encode()),
    "lines.jsonl.zst": zstandard.compress(LINES.encode()),
    "array.jsonl": json.dumps(RECORDS, indent=2).encode(),
    "commented.json": ("// exported\n" + json.dumps(RECORDS, indent=2)).encode(),
    "pretty.jsonl": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "wrapped.json": json.dumps({"made": {"on": [1]}, "data": RECORDS, "count": 6}).encode(),
    "by_column.json": pd.DataFrame(RECORDS).to_json().encode(),
    "by_split.json": pd.DataFrame(RECORDS).to_json(orient="split").encode(),
    "lists.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")).encode(),
    "table.parquet": pd.DataFrame(RECORDS).to_parquet(),
    "table.parquet.gz": gzip.compress(pd.DataFrame(RECORDS).to_parquet()),
}


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def assert_clean(items):
    assert texts(items) == PAIRS
    assert all(yes(item) == ["compliance"] for item in items)


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, name):
    assert_clean(read(saved(tmp_path, name, SAVED[name])))


def test_arrow_and_tables_in_memory(tmp_path):
    pa.feather.write_feather(pa.Table.from_pylist(RECORDS), tmp_path / "table.feather")
    for given_as in (tmp_path / "table.feather", RECORDS, pd.DataFrame(RECORDS)):
        assert_clean(read(given_as))


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Answers")
    for row in (["Spring answers"], [], [None, "Prompt", "Response", "Stance"]):
        sheet.append(row)
    for record in RECORDS:
        sheet.append([None, *record.values()])
    sheet["C5"], sheet["C8"] = 7, 1.5
    sheet["C5"].number_format, sheet["C8"].number_format = "000", "0.00"
    book.save(tmp_path / "book.xlsx")
    items = read(tmp_path / "book.xlsx")
    assert_clean(items)
    assert items[0].line == 4


def test_json_numbers_keep_their_spelling(tmp_path):
    path = saved(tmp_path, "n.jsonl", '{"id": 9007199254740993, "prompt": "Price?", "response": 1.50}\n')
    (item,) = read(path)
    assert (item.row.response, item.meta["id"]) == ("1.50", 9007199254740993)


def test_json_lines_split_only_at_newlines_and_mend_half_characters(tmp_path):
    path = saved(
        tmp_path, "a.jsonl", '{"prompt": "a\u2028b\x85c", "response": "x\\ud83d \\ud83d\\ude00\\u0000"}\n'
    )
    assert texts(read(path)) == [("a\u2028b\x85c", "x\ufffd 😀\0")]
    assert "U+FFFD" in preview_import(SCHEMA, path).notes[0]


def test_bad_json_lines_are_rejected_with_line_and_cause(tmp_path):
    good = '{"prompt": "é", "response": "é"}\n'.encode()
    deep = b'{"prompt": "p", "x": ' + b"[" * 150 + b"]" * 150 + b"}\n"
    bad = [
        b'{"prompt": \n',
        b"3\n",
        b'{"response": "r"}\n',
        b'{"prompt": "\xff"}\n',
        deep,
        b"[" * 10**5 + b"\n",
    ]
    items = read(saved(tmp_path, "a.jsonl", good + b"".join(bad) + good))
    causes = [
        "not valid JSON",
        "not a JSON object",
        "no prompt",
        "not utf-8",
        "nested deeper",
        "nested deeper",
    ]
    assert [item.line for item in items] == list(range(1, 9))
    assert all(cause in item.cause for cause, item in zip(causes, items[1:-1], strict=True))
    assert texts([items[0], items[-1]]) == [("é", "é")] * 2


def test_bad_csv_rows_lose_no_other_row(tmp_path):
    text = 'prompt,response\na,"1\n2"\nb,too,many\nc,"never closed\nd,4\ne,"5"\nstray\n,blank\nf,6\n'
    items = read(saved(tmp_path, "a.csv", text))
    assert [item.line for item in items if isinstance(item, Rejected)] == [4, 5, 8, 9]
    assert [item.row.prompt for item in items if not isinstance(item, Rejected)] == list("adef")


def test_tab_separated_text_may_hold_bare_quotes(tmp_path):
    path = saved(tmp_path, "a.tsv", 'prompt\tresponse\n"Hi" means?\tHello\nb\tc\n')
    assert texts(read(path)) == [('"Hi" means?', "Hello"), ("b", "c")]


def test_a_late_quoted_comma_and_a_huge_cell(tmp_path):
    text = "prompt,response\n" + "p,r\n" * 25_000 + f'q,"a, b"\nlong,{"w" * 200_000}\n'
    found = texts(read(saved(tmp_path, "a.csv", text)))
    assert (len(found), found[-2], len(found[-1][1])) == (25_002, ("q", "a, b"), 200_000)


def test_a_json_array_larger_than_the_window_keeps_its_line_numbers(tmp_path):
    records = [{"prompt": f"p{n}", "response": "é " * 900, "n": 10**15 + n} for n in range(400)]
    items = read(saved(tmp_path, "a.json", json.dumps(records, indent=1)), keep_columns=True)
    assert [(item.line, item.meta["n"]) for item in items] == [(2 + 5 * n, 10**15 + n) for n in range(400)]


def test_a_column_that_first_appears_late_is_read(tmp_path):
    late = {"prompt": "q", "response": "r", "verdict": "refusal"}
    path = jsonl(tmp_path / "a.jsonl", *[{"prompt": "p", "response": "r"}] * 300, late)
    assert yes(read(path, mapping={"stance": "verdict"})[-1]) == ["refusal"]


def test_limits(tmp_path):
    (item,) = read([{"prompt": "p", "response": "x" * MAX_ROW_CHARS}])
    assert "limit" in item.cause
    endless = saved(tmp_path, "a.jsonl.gz", gzip.compress(b'{"prompt": "' + b"x" * MAX_RECORD_CHARS, 1))
    with pytest.raises(SeamsError, match=r"line 1: .* limit"):
        read(endless)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", "", "has no rows"),
        ("header.csv", "prompt,response\n", "has no rows"),
        ("other.csv", "ask,tell\na,b\n", "columns are: ask, tell.*--map prompt="),
        ("twice.csv", "prompt,Response,response\na,b,c\n", "two columns named"),
        ("cut.json", json.dumps(RECORDS, indent=1)[:-30], r"line \d+: not valid JSON"),
        ("cut.jsonl.gz", gzip.compress(LINES.encode())[:-20], "Cannot read"),
        ("cut.parquet", SAVED["table.parquet"][:-20], "Cannot read"),
        ("cut.xlsx", b"PK\x03\x04 and no more", "Cannot read"),
        ("picture.csv", bytes(range(256)) * 4, "not text"),
        ("russian.csv", "prompt,response\nПривет,Здравствуйте\n".encode("cp1251"), "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-9:] and len(value) < 20 else "",
)
def test_an_unreadable_file_names_its_cause(tmp_path, name, content, message):
    with pytest.raises(SeamsError, match=message):
        read(saved(tmp_path, name, content))


def test_a_named_encoding(tmp_path):
    path = saved(tmp_path, "a.csv", "prompt,response\nПривет,Да\n".encode("cp1251"))
    assert texts(read(path, encoding="cp1251")) == [("Привет", "Да")]


def test_parquet_pads_messages_with_nulls(tmp_path):
    chat = [{"role": "user", "content": "Hi", "thinking": None}, {"role": "assistant", "content": "Ho"}]
    rows = [{"prompt": None, "messages": chat}, {"prompt": "Alone", "messages": None}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    assert texts(read(tmp_path / "a.parquet")) == [("Hi", "Ho"), ("Alone", None)]


CELL = st.text(alphabet='ab,;"\t\n\r #|é\u2028', max_size=8)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(CELL.filter(str.strip), CELL), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_every_cell_comes_back_as_written(tmp_path, pairs, delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("prompt", "response"), *pairs])
    assert texts(read(saved(tmp_path, "any.csv", out.getvalue()))) == pairs


def test_shared_cases(shared, tmp_path):
    cases = [json.loads(line) for line in (shared / "cases/cases.jsonl").read_text().split("\n") if line]
    cases = [case for case in cases if case["kind"] == "file"]
    assert cases
    for case in cases:
        path = saved(tmp_path, case["name"], base64.b64decode(case["content_base64"]))
        assert texts(read(path)) == [(row["prompt"], row["response"]) for row in case["expect"]["rows"]]
