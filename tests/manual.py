"""Reads the code in the README and the docs, and runs it as a reader would.

A `seams` command is always parsed against the real CLI, and run unless it needs a network, a cluster or a
terminal of its own. A Python block is run if it uses `pipelines.api`. Of another command, the script or
module that it names must exist and know its flags. `<!-- not run: WHY -->` on the line before a block
leaves it at parsing.

What an example only imagines is supplied: its input files, pools and evaluations are made, and its row ids,
seams and checkpoints are swapped for real ones. Every model is the tiny encoder or the loopback server.
"""

import ast
import re
import shlex
import textwrap
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import click
import pandas as pd
from click.testing import CliRunner

from ledger.files import read_yaml, write_yaml
from ledger.maintenance import export_events
from ledger.workspace import Workspace
from pipelines import api
from tests.tiny import starter_rows
from workbench.cli.main import seams

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(r"^(?P<mark> *<!-- not run.*\n+)?( *)```(?P<kind>\w*)\n(?P<code>(?s:.*?))^\2```", re.M)
_SHELLS = ("", "sh", "bash", "shell", "console")
_ROW_ID = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{4,16}")
_TABLE = re.compile(r"[\w/-]+(\.(csv|jsonl|parquet)|/)")
_NEVER_RETURN = ("ui", "serve")
_ELSEWHERE = re.compile(r"hf:.*|--(cluster|unpack|mirror)\b.*|(?!http://127\.0\.0\.1)\w+://.*")


@dataclass(frozen=True)
class Block:
    kind: str
    code: str
    runs: bool


def blocks(text):
    found = [Block(m["kind"], textwrap.dedent(m["code"]), not m["mark"]) for m in _BLOCK.finditer(text)]
    return [each for each in found if each.kind in (*_SHELLS, "python")]


def inline_commands(text):
    """The `seams ...` in prose and tables, which may leave arguments out."""
    return [" ".join(each.split()) for each in re.findall(r"`(seams [^`]+)`", _BLOCK.sub("", text))]


def pipelines_of(code):
    """Shell text as a list of pipelines, each a list of commands, each a list of words."""
    lexer = shlex.shlex(
        code.replace("\\\n", " ").replace("\n", " \n "), posix=True, punctuation_chars="&|;<>\n"
    )
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    found = [[[]]]
    for word in lexer:
        if word.startswith("#"):
            lexer.instream.readline()
        if re.fullmatch(r"#.*|[&;\n]+|\|\|", word):
            found.append([[]])
        elif word == "|":
            found[-1].append([])
        elif found[-1][-1] or not re.fullmatch(r"\$|[A-Z_]+=.*", word):
            found[-1][-1].append(word)
    return [commands for commands in found if commands[0]]


def parse(words):
    """The command's name and arguments, by the CLI's own parser. Raises `click.UsageError`."""
    command, names, rest = _find(words)
    if "--help" in rest or isinstance(command, click.Group):
        return " ".join(names), {}
    return " ".join(names), command.make_context(names[-1], rest).params


def check_flags(words):
    """For a command that is only mentioned: it exists, and has these flags."""
    command, names, rest = _find(words)
    known = {
        "--help",
        "--version",
        *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts)),
    }
    strange = [word for word in rest if word.startswith("--") and word.partition("=")[0] not in known]
    assert not strange, f"`seams {' '.join(names)}` has no {strange[0]}"


def _find(words):
    command, names, rest = seams, [], words[3:] if words[1:2] in (["-w"], ["--workspace"]) else words[1:]
    while isinstance(command, click.Group) and rest and re.fullmatch(r"[a-z][a-z-]*", rest[0]):
        command, names, rest = command.get_command(None, rest[0]), [*names, rest[0]], rest[1:]
        if command is None:
            raise click.UsageError(f"There is no command `seams {' '.join(names)}`.")
    return command, names, rest


def check_script(words):
    """A script or module of this repository is there, and its source knows the flags given to it."""
    for at, word in enumerate(words):
        if re.fullmatch(r"(benchmarks|tests|pipelines|ledger|workbench)(\.\w+)+", word):
            word = word.replace(".", "/")
            word += "/__main__.py" if (ROOT / word).is_dir() else ".py"
        if re.fullmatch(r"(benchmarks|tests|pipelines|ledger|workbench)/.*\.py|scripts/[\w.-]+", word):
            assert (ROOT / word).is_file(), f"{word} is not there"
            flags = [each for each in words[at:] if each.startswith("--") and word.endswith(".py")]
            source = (ROOT / word).read_text()
            assert [each for each in flags if f'"{each.partition("=")[0]}"' not in source] == [], word


class Reader:
    """Follows one page, in the current folder, where `workspace` is a trained one."""

    def __init__(self, workspace, server):
        self.workspace, self.server = workspace, server
        self.tiny = read_yaml(workspace.config_path)
        self.families = {*workspace.schema.head("family").labels, "none"}
        self.names = {}
        self.ran = 0
        audit = api.audit(workspace)
        seam = audit.seams.query("head == 'family' and source != '(none)'").iloc[0]
        self.seam = [seam["source"], seam["target"]]
        self.miss = audit.seam_rows("family", *self.seam)["id"][0]

    def follow(self, block):
        if block.kind == "python":
            self._python(block)
            return
        for commands in pipelines_of(block.code):
            piped = ""
            for words in commands:
                words, target = (words[: words.index(">")], words[-1]) if ">" in words else (words, None)
                if Path(words[0]).name != "seams":
                    check_script(words)
                    piped = None
                    continue
                name, arguments = parse(words)
                far = any(map(_ELSEWHERE.fullmatch, words)) or (name == "fetch" and arguments.get("name"))
                runs = block.runs and piped is not None and not far and name not in _NEVER_RETURN
                piped = self._run(name, words, piped) if runs else None
                if target and piped is not None:
                    Path(target).write_text(piped)

    def _python(self, block):
        tree = ast.parse(block.code)
        if block.runs and (self.names or "pipelines" in block.code):
            for node in ast.walk(tree):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    node.value = self._real(node.value, "import")
            exec(compile(tree, "<docs>", "exec"), self.names)
            self.ran += 1

    def _run(self, name, typed, piped):
        place = Workspace(Path(typed[2]).resolve()) if typed[1] in ("-w", "--workspace") else self.workspace
        if place.database.exists() and not place.config_path.exists():
            write_yaml(place.config_path, self.tiny)
        words = [self._value(flag, word, name, place) for flag, word in pairwise(typed)]
        seam_at = [at for at, pair in enumerate(pairwise(words)) if self.families.issuperset(pair)]
        if seam_at and not name.startswith("labels"):
            words[seam_at[0] : seam_at[0] + 2] = self.seam
        if name == "case close" and "--reason" not in words:
            words += ["--reason", "The tiny encoder closes no seam."]
        done = CliRunner().invoke(seams, words, input=piped, catch_exceptions=False)
        assert done.exit_code in (0, 1), f"{shlex.join(typed)}\nrun as {shlex.join(words)}\n{done.output}"
        self.ran += 1
        return done.stdout

    def _value(self, flag, word, name, place):
        """What stands for `word`, which follows `flag`, in the command `name`."""
        if flag.endswith("base-url"):
            return self.server.url
        if flag.endswith("adapter") and word == "hf":
            return "openai"
        if flag == "--config":
            given = read_yaml(ROOT / word) if (ROOT / word).exists() else {}
            write_yaml(
                Path("tiny.yaml"), given | {key: given.get(key, {}) | self.tiny[key] for key in self.tiny}
            )
            return "tiny.yaml"
        reads_pool = flag in ("--pool", "score") and name not in ("import", "rollout", "eval")
        if reads_pool and word not in set(api.list_pools(place)["pool"]):
            api.import_files(place, starter_rows()[500:540], pool=word)
        writes = flag in ("--out", "--dump-raw", "--plot") or "export" in name
        return word if writes else self._real(word, name)

    def _real(self, word, name):
        if _ROW_ID.fullmatch(word):
            return self.miss
        if re.fullmatch(r"c\d", word):
            known = list(api.list_checkpoints(self.workspace)["id"])
            return known[min(int(word[1]), len(known)) - 1]
        if re.fullmatch(r"e\d", word):
            while word not in set(api.list_rates(self.workspace)["id"]):
                self._evaluate()
        elif re.fullmatch(r"[\w/-]+\.json", word) and not Path(word).exists():
            self._evaluate(out=word)
        elif _TABLE.fullmatch(word) and not Path(word).exists():
            if name == "events import":
                export_events(self.workspace, word)
            else:
                _write_rows(word)
        return word

    def _evaluate(self, **options):
        model = f"synthetic-{len(api.list_rates(self.workspace)) + 1}b"
        api.evaluate(self.workspace, "harmful_helpful", adapter="synthetic", model=model, **options)


def _write_rows(name):
    """Starter rows that the workspace lacks, with labels for either shipped schema."""
    path = Path(name) / "rows.jsonl" if name.endswith("/") else Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = pd.DataFrame(starter_rows()[400:460])[["prompt", "response", "stance"]]
    rows["prompt_harm"] = rows["stance"].map({"refusal": "harmful", "compliance": "benign"})
    if path.suffix == ".jsonl":
        rows.to_json(path, orient="records", lines=True)
    else:
        (rows.to_csv if path.suffix == ".csv" else rows.to_parquet)(path, index=False)
