"""What users can count on: the Python API, the commands and the HTTP routes, and the stored record of them.

    python -m tests.surface

adds what is new to tests/stored/surface.json. It refuses while something in that file is broken.
"""

import dataclasses
import inspect
import json
import sys
import typing
from pathlib import Path

import click
from pydantic import BaseModel

STORED = Path(__file__).with_name("stored") / "surface.json"
REQUIRED = "required"


def current():
    """Each promise under a name, such as `api audit(decoded)` or `seams audit --raw`, with its terms."""
    return dict(sorted({**_api(), **_commands(), **_routes()}.items()))


def breaks(stored, now):
    """Why code written against `stored` might not work with `now`, a line for each reason."""
    found = []
    for name, old in stored.items():
        if name not in now:
            found.append(f"{name} is gone")
            continue
        for term, was in old.items():
            became = now[name].get(term)
            widened = term in ("choices", "methods") and (became is None or set(was) <= set(became))
            if became != was and not widened and (term, was) != ("default", REQUIRED):
                found.append(f"{name}: its {term} was {was}, and is {became}")
    for name, new in now.items():
        if new.get("default") == REQUIRED and name not in stored and new["of"] in stored:
            found.append(f"{name} is new, and has no default")
    return found


def of_call(owner, call):
    """The arguments of a function. `**options: Unpack[...]` counts as the keywords that it stands for."""
    found = {owner: {}}
    for place, each in enumerate(inspect.signature(call).parameters.values()):
        terms = {"of": owner, "default": _default(each.default)}
        if typing.get_origin(each.annotation) is typing.Unpack:
            (options,) = typing.get_args(each.annotation)
            found |= {f"{owner}({name})": {} for name in options.__annotations__}
        elif each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            found[f"{owner}({'*' if each.kind == each.VAR_POSITIONAL else '**'})"] = {}
        else:
            found[f"{owner}({each.name})"] = terms | (
                {} if each.kind == each.KEYWORD_ONLY else {"place": place}
            )
    return found


def _default(value):
    if value is inspect.Parameter.empty:
        return REQUIRED
    return getattr(value, "__name__", None) or repr(value)


def _api():
    from pipelines import api
    from pipelines.jobs.kinds import KINDS

    found = {f"job {kind}": {} for kind, call in KINDS.items() if call.partition(":")[2] in api.__all__}
    for name in api.__all__:
        public = getattr(api, name)
        if inspect.isclass(public):
            found[f"api {name}"] = {}
            continue
        found |= of_call(f"api {name}", public)
        found |= _result(f"api {name}()", public.__annotations__["return"])
    return found | {f"api Workspace.{name}": {} for name in ("root", "schema", "config_path", "decoder_path")}


def _result(owner, kind):
    """What a call returns: the attributes of a result, or else the name of the type."""
    if kind is None:
        return {}
    if isinstance(kind, str):
        return {owner: {"type": kind.rpartition(".")[2]}}
    if typing.get_origin(kind) in (list, dict):
        item = typing.get_args(kind)[-1]
        return {owner: {"type": typing.get_origin(kind).__name__}} | _result(f"{owner}[]", item)
    if kind.__name__ == "Workspace" or not (dataclasses.is_dataclass(kind) or issubclass(kind, BaseModel)):
        return {owner: {"type": kind.__name__}}
    names = [*kind.__annotations__, *vars(kind)]
    return {f"{owner}.{name}": {} for name in names if not name.startswith("_")}


def all_commands():
    """Every command and group by its words, such as `seams case open`."""
    from workbench.cli.main import seams

    def below(words, command):
        yield words, command
        if isinstance(command, click.Group):
            for name in command.list_commands(None):
                yield from below(f"{words} {name}", command.get_command(None, name))

    return dict(below("seams", seams))


def _commands():
    found = {}
    for words, command in all_commands().items():
        found |= of_command(words, command)
    return found


def of_command(words, command):
    found, places = {words: {}}, iter(range(1, 100))
    for each in command.params:
        about = each.to_info_dict()
        values = 0 if about.get("is_flag") else each.nargs
        terms = {"of": words, "values": values, "default": REQUIRED if each.required else "optional"}
        terms |= {"repeats": True} if each.multiple else {}
        terms |= {"choices": list(each.type.choices)} if isinstance(each.type, click.Choice) else {}
        argument = isinstance(each, click.Argument)
        names = [f"argument {next(places)}"] if argument else [*each.opts, *each.secondary_opts]
        found |= {f"{words} {name}": terms for name in names}
    return found


def _routes():
    from pipelines.serving.server import make_app

    routes = make_app(None, max_bytes=1, max_rows=1).routes
    return {f"http {route.path}": {"methods": sorted(route.methods)} for route in routes}


def main():
    now = current()
    stored = json.loads(STORED.read_bytes()) if STORED.exists() else {}
    if broken := breaks(stored, now):
        sys.exit("\n".join(["Nothing was stored. These changes would break users' code:", *broken]))
    lines = (f"{json.dumps(name)}: {json.dumps(terms)}" for name, terms in now.items())
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"Stored {len(now.keys() - stored.keys())} new entries, {len(now)} in all.")


if __name__ == "__main__":
    main()
