"""Installed dependencies: in the first request, and through `read` and `search`."""

import json
import os
import sys

import pytest

from lsp_agent.core.questions import ONCE
from tests.support.files import git, write
from tests.support.model_server import call, calls, say

MONEY = '''\
def format_price(cents: int, *, currency: str) -> str:
    """The currency is required from 2.0 on."""
    return f"{cents} {currency}"
'''
SCHEMA = "export declare function record(key: string, value: string): Array<string>;\n"


def environment(folder):
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    home = os.path.realpath(sys.executable).rpartition("/")[0]
    write(
        folder,
        {"pyvenv.cfg": f"home = {home}\nversion = {version}.0\n", "bin/python": "", "notes.txt": "Mine."},
    )
    installed = {
        "money/__init__.py": MONEY,
        "money/.env": "TOKEN=1",
        "py_money-2.0.dist-info/METADATA": "Name: py-money\nVersion: 2.0\n",
        "py_money-2.0.dist-info/RECORD": "money/__init__.py,,\n",
    }
    write(folder / f"lib/python{version}/site-packages", installed)


def commit(root):
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(root, *command)


@pytest.mark.parametrize("place", ["inside", "outside"])
async def test_a_python_library_is_shown_and_searched_wherever_it_lies(agent, model, root, tmp_path, place):
    folder = root / ".venv" if place == "inside" else tmp_path / "elsewhere"
    environment(folder)
    agent.settings["python"] = str(folder / "bin/python")
    manifest = '[project]\nname = "shop"\ndependencies = [\n  "py-money>={}",\n  "other>={}",\n]\n'
    code = "from money import format_price\n\nLABEL = format_price(3)\n"
    write(root, {".gitignore": ".venv\n", "pyproject.toml": manifest.format(1, 1), "label.py": code})
    commit(root)
    write(root, {"pyproject.toml": manifest.format(2, 2)})
    reads = (
        "library:money/__init__.py",
        "library:money/.env",
        "library:absent",
        str(tmp_path / "private.txt"),
    )
    write(tmp_path, {"private.txt": "Private."})
    model.script(
        calls(
            call("search", query="required", path="library:py-money"), *(call("read", path=p) for p in reads)
        ),
        say("I cannot."),
        say("I still cannot."),
    )

    await agent.fix("label.py")

    opening = model.requests[0].opening
    assert "py-money 2.0 is installed in" in opening
    assert 'pyproject.toml has lost: "py-money>=1",\npyproject.toml has gained: "py-money>=2",\n<' in opening
    assert "def format_price(cents: int, *, currency: str)" in opening
    found, read, *refused = agent.results
    assert "money/__init__.py\n2|" in found
    assert "3|    return" in read
    assert [json.loads(each)["error_type"] for each in refused] == [
        "not_permitted",
        "not_found",
        "outside_project",
    ]


@pytest.mark.parametrize(
    "rule",
    ["Read(/{elsewhere}/**)", "Read(./.venv/**)", "Read(**/.venv/**)", "Read(.venv/lib/*/*/money/*.py)"],
)
async def test_a_deny_rule_holds_for_a_library_outside_the_project(agent, model, root, tmp_path, rule):
    environment(elsewhere := tmp_path.resolve() / "elsewhere")
    (root / ".venv").symlink_to(elsewhere)
    rules = {"permissions": {"deny": [rule.format(elsewhere=elsewhere)]}}
    write(root, {".claude/settings.json": json.dumps(rules), "pyproject.toml": "", ".gitignore": ".venv"})
    write(root, {"a.py": "from money import format_price\n\nLABEL = format_price(3)\n"})
    file = next((root / ".venv").glob("lib/*/site-packages/money/__init__.py")).relative_to(root).as_posix()
    model.script(
        calls(*(call("read", path=path) for path in (file, "library:money/__init__.py"))),
        say("No."),
        say("No."),
    )

    await agent.fix("a.py")

    assert [json.loads(each)["error_type"] for each in agent.results] == ["not_permitted"] * 2
    assert "cents: int" not in model.requests[0].opening


async def test_a_typescript_library_is_found_by_its_manifest_where_there_is_no_server(agent, model, root):
    library = {
        "package.json": '{"version": "4.1.0", "exports": {".": {"import": {"types": "./v4/index.d.ts"}}}}',
        "v3/index.d.ts": "export declare function record(old: string): void;\n",
        "v4/index.d.ts": 'export * as z from "./schemas.js";\n',
        "v4/schemas.d.ts": SCHEMA,
    }
    write(root, {f"node_modules/schema/{name}": text for name, text in library.items()})
    write(root, {".gitignore": "node_modules\n", "a.ts": 'import { z } from "schema";\nz.record("a");\n'})
    model.script(say("Seen."))

    await agent.run("Why does a.ts:2 fail?")

    opening = model.requests[0].opening
    assert "schema 4.1.0 is installed in node_modules/schema" in opening
    assert ("record(key: string" in opening, "record(old" in opening) == (True, False)


async def test_an_ignored_folder_is_searched_only_when_it_is_named(agent, model, root):
    library = {"package.json": '{"version": "4.1.0"}', "index.d.ts": SCHEMA}
    write(root, {f"node_modules/@acme/schema/{name}": text for name, text in library.items()})
    write(
        root,
        {".gitignore": "node_modules\nvendor\n", "package.json": "{}", "vendor/a/b.ts": SCHEMA, "a.ts": ""},
    )
    places = (".", "library:@acme/schema", "vendor")
    model.script(calls(*(call("search", query="record", path=path) for path in places)), say("Found."))

    await agent.run("Look")

    everywhere, in_the_library, in_the_folder = agent.results
    assert everywhere.startswith("No matches")
    assert "node_modules/@acme/schema/index.d.ts\n1|" in in_the_library
    assert "vendor/a/b.ts\n1|" in in_the_folder


async def test_a_named_file_is_shown_and_a_test_runners_frames_are_not(agent, model, shop):
    runner = ".venv/lib/python3.12/site-packages/_pytest/python.py"
    write(shop, {".gitignore": ".venv\nprivate.md\n", runner: "def runner_internals(): ...\n"})
    write(shop, {"docs/rules.md": "Round half up.\n", "private.md": "Not for you.\n"})
    model.script(say("Seen."))

    await agent.run(
        f"Follow rules.md, and private.md. It fails:\nshop/cart.py:9: in add\n{runner}:1: in call"
    )

    opening = model.requests[0].opening
    assert ("Round half up." in opening, "def add(" in opening) == (True, True)
    assert ("runner_internals" in opening, "Not for you" in opening) == (False, False)


async def test_an_ask_rule_on_a_library_asks(agent, model, root, tmp_path):
    environment(elsewhere := tmp_path.resolve() / "elsewhere")
    (root / ".venv").symlink_to(elsewhere)
    agent.settings["permissions"] = {"ask": ["read(.venv)"]}
    agent.answers = [ONCE]
    model.script(*(call("read", path="library:money/__init__.py") for _ in range(2)), say("Seen."))

    await agent.run("Look")

    assert ["format_price" in each for each in agent.results] == [True, False]
