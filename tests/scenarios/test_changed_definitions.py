"""The first request, for errors that a changed definition leaves in the code that uses it."""

import json

import pytest

from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.text import Position, Range
from tests.scenarios.test_libraries import environment
from tests.support.files import write
from tests.support.model_server import call


async def opening(agent, model, path, *diagnostics):
    agent.settings["max_steps"] = 1
    model.script(call("todo", items=[]))
    await agent.fix(path, diagnostics=diagnostics)
    return model.requests[0].opening


def error_at(path, text, name, message):
    """As an editor reports it, on the last use of the name."""
    before = text[: text.rindex(name)].split("\n")
    start = Position(len(before) - 1, len(before[-1]))
    span = Range(start, Position(start.line, start.column + len(name)))
    return Diagnostic(path, span, "error", "editor", "1", message)


@pytest.fixture
def money(agent, root):
    environment(root / ".venv")
    write(root, {".gitignore": ".venv\n", "pyproject.toml": ""})
    return next(root.glob(".venv/lib/*/site-packages/money"))


@pytest.mark.parametrize(
    "code",
    ["from money.old import Purse, price_text\n", "from money import old\n\nold.Purse\nold.price_text\n"],
)
async def test_a_name_that_a_library_moved_or_renamed_brings_what_it_became(agent, model, root, money, code):
    old = "def text_of_price(cents: int) -> str: ...\n"
    write(
        money,
        {
            "old/__init__.py": "from .prices import *\n",
            "old/prices.py": old,
            "holders/purses.py": "class Purse: ...\n",
        },
    )
    write(root, {"user.py": code})

    text = await opening(agent, model, "user.py")

    assert "holders/purses.py" in text and "def text_of_price(cents: int)" in text


async def test_a_module_that_a_library_lost_brings_the_new_homes_of_its_names(agent, model, root, money):
    write(money, {"holders/purses.py": "def open_purse() -> None: ...\n"})
    write(root, {"user.py": "from money.gone import (\n    open_purse as opened,\n)\n\nopened()\n"})

    assert "def open_purse()" in await opening(agent, model, "user.py")


async def test_an_override_brings_the_whole_signature_that_it_must_match(agent, model, root, money):
    base = "class Base:\n    def pay(\n        self,\n        memo: str,\n    ) -> None: ...\n"
    write(money, {"till.py": base + "\n\nclass Till(Base): ...\n"})
    write(
        root,
        {"user.py": "from money.till import Till\n\n\nclass Mine(Till):\n    def pay(self) -> None: ...\n"},
    )

    assert "memo: str" in await opening(agent, model, "user.py")


async def test_a_missing_import_brings_a_class_that_has_imports_inside_it(agent, model, root):
    write(
        root, {"a.py": "class Ledger:\n    def f(self):\n        import os\n", "user.py": "print(Ledger)\n"}
    )

    write(root, {"b.py": "Ledger = 1\n"})  # with one home, the checker's own fix would do

    assert "1|class Ledger:" in await opening(agent, model, "user.py")


async def test_a_long_signature_is_shown_to_its_last_parameter(agent, model, root):
    parameters = "".join(f"    option_{number}: int = 0,\n" for number in range(30))
    write(
        root,
        {
            "big.py": f"def run(\n{parameters}) -> None: ...\n",
            "user.py": "from big import run\n\nrun(old=1)\n",
        },
    )

    assert "option_29" in await opening(agent, model, "user.py")


async def test_a_member_that_only_a_subclass_in_the_library_has_is_shown(agent, model, root, money):
    write(
        money,
        {"till.py": "class Till: ...\n", "cash.py": "class CashTill(Till):\n    def drawer(self): ...\n"},
    )
    write(root, {"user.py": "from money.till import Till\n\n\ndef f(till: Till):\n    till.drawer()\n"})

    assert "class CashTill(Till):" in await opening(agent, model, "user.py")


QUERY = {
    "package.json": json.dumps({"version": "5.0.0", "types": "index.d.ts"}),
    "index.d.ts": 'export * from "./bytes.js";\nexport * from "./options.js";\n',
    "bytes.d.ts": "export declare function bytesToHex(b: Bytes): string;\nexport declare const MAX: 1;\n",
    "options.d.ts": "export interface Options {\n  throwOnError: boolean;\n}\n"
    "export type Defaulted = Required<Options>;\nexport declare function make(): Defaulted;\n"
    "export declare class Client {\n  refetch(filters: object): void;\n}\n",
}
LOG = "export interface LogEvent {\n" + "".join(f"  f{n}?: 1\n" for n in range(25)) + "  origin: string\n}\n"
NODES = (
    "export const Nodes = freeze({\n  cloneWith(\n    props: object,\n  ) {},\n" + "  // more\n" * 20 + "})\n"
)


@pytest.mark.parametrize(
    ("code", "name", "message", "sent"),
    [
        (
            'import {\n  bufferToHex,\n} from "query";\n',
            "bufferToHex",
            "No member 'bufferToHex'.",
            "bytesToHex(b:",
        ),
        (
            'import { make } from "query";\nlet o;\no.boundary;\n',
            "boundary",
            "Property 'boundary' does not exist on type 'Defaulted'.",
            "throwOnError",
        ),
        (
            "send({});\n",
            "send",
            "Property 'x' is missing in '{ a: 1; b: 1; c: 1; d: 1; e: 1; f: 1 }' but required in 'LogEvent'.",
            "origin: string",
        ),
        (
            'import { Nodes } from "./barrel.js";\nNodes.cloneWithName();\n',
            "cloneWithName",
            "Property 'cloneWithName' does not exist.",
            "props: object",
        ),
        ('import { make } from "query";\nclient.refetch(1);\n', "1", "Wrong argument.", "refetch(filters:"),
    ],
    ids=[
        "a renamed export",
        "an alias in a library",
        "a type after a long one",
        "an object's method",
        "an inferred receiver",
    ],
)
async def test_typescript_needs_no_server_and_no_index(agent, model, root, code, name, message, sent):
    write(root / "node_modules/query", QUERY)
    write(root, {".gitignore": "node_modules\n", "a.ts": code, "log.ts": LOG, "nodes.ts": NODES})
    write(root, {"barrel.ts": 'export * from "./nodes.js";\n'})

    text = await opening(agent, model, "a.ts", error_at("a.ts", code, name, message))

    assert sent in text and "MAX" not in text


CHI = "package middleware\n\nfunc Compress(level int) {}\n\nfunc defaultCompress() {}\n"
SEMVER = (
    "pub struct Version;\n\nimpl Version {\n    pub fn new(major: u64, minor: u64) -> Self { Version }\n}\n"
)


async def test_a_go_module_is_found_by_its_import_where_no_server_answers(
    agent, model, root, tmp_path, monkeypatch
):
    monkeypatch.setenv("GOMODCACHE", str(cache := tmp_path.resolve() / "pkg/mod"))
    write(
        cache / "example.com/!chi/v5@v5.2.0/middleware", {"a.go": "package middleware\n", "compress.go": CHI}
    )
    code = 'package main\n\nimport "example.com/Chi/v5/middleware"\n\nvar use = middleware.DefaultCompress\n'
    write(root, {"go.mod": "module app\n\nrequire example.com/Chi/v5 v5.2.0\n", "main.go": code})
    agent.settings["checkers"] = {"gopls": {"enabled": False}, "go": {"enabled": False}}
    error = error_at("main.go", code, "DefaultCompress", "undefined: middleware.DefaultCompress")

    text = await opening(agent, model, "main.go", error)

    assert "example.com/Chi/v5 v5.2.0 is installed" in text and "func Compress(level int)" in text
    assert "func defaultCompress" not in text


async def test_a_crate_is_found_by_its_use_where_no_server_answers(agent, model, root, tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(home := tmp_path.resolve() / "cargo"))
    write(home / "registry/src/index/sem-ver-1.0.14/src", {"lib.rs": "mod version;\n", "version.rs": SEMVER})
    code = "use sem_ver::Version;\n\nfn main() {\n    Version::new(1);\n}\n"
    lock = '[[package]]\nname = "sem-ver"\nversion = "1.0.14"\n'
    write(root, {"Cargo.toml": '[package]\nname = "app"\n', "Cargo.lock": lock, "src/main.rs": code})
    agent.settings["checkers"] = {name: {"enabled": False} for name in ("cargo", "clippy", "rust-analyzer")}

    text = await opening(
        agent, model, "src/main.rs", error_at("src/main.rs", code, "new", "takes 2 arguments")
    )

    assert "sem-ver 1.0.14 is installed" in text and "pub fn new(major: u64, minor: u64)" in text
