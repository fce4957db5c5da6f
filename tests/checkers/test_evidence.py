"""`verified` needs evidence for every changed line, and for every use of a changed signature."""

import json

import pytest

from tests.checkers.projects import (
    CPP,
    GO,
    MYPY,
    PYTHON,
    RUST,
    TSC,
    TSCONFIG,
    TYPESCRIPT,
    each,
    notebook,
    outcome,
)
from tests.support.files import write

pytestmark = pytest.mark.slow

RATES = "src/shop/rates.py"
WITH_A_PARAMETER = "def count(step: int) -> int:\n    return step\n"
# The callers that every checker sees follow the new signature.
NEEDS_A_STEP = {PYTHON.cart: WITH_A_PARAMETER, PYTHON.user: "import shop\n\ntotal: int = shop.count(1)\n"}


def clean_edit(project):
    return {project.cart: project.text((project.right, "3"))}


GUARDED = {
    "another platform": 'import sys\n\nif sys.platform == "win32":\n    rate: int = {}\n',
    "else": 'import sys\n\nif sys.platform != "darwin":\n    pass\nelse:\n    rate: int = {}\n',
    "an early return": "import sys\n\n\ndef f() -> int:\n"
    '    if sys.platform != "win32":\n        return 0\n    return {}\n',
    "an assertion": 'import sys\n\nassert sys.platform.startswith("win")\nrate: int = {}\n',
    "a newer Python": "import sys\n\nif sys.version_info >= (3, 15):\n    rate: int = {}\n",
    "an older Python": "import sys\n\nif sys.version_info[:2] < (3, 9):\n    rate: int = {}\n",
    "a constant": 'import sys\n\nWIN = sys.platform == "win32"\nif WIN:\n    rate: int = {}\n',
}


@each(PYTHON, MYPY)
async def test_python_for_another_platform_or_version_is_checked_there(bench, root, project):
    bench.lay_out(project)
    verdicts = {}
    for name, code in GUARDED.items():
        write(root, {RATES: code.format(1)})
        verdicts[name] = [(await bench.judge({RATES: code.format(new)})).verdict for new in (2, "''")]

    assert verdicts == dict.fromkeys(GUARDED, ["verified", "failing"])  # noqa: RUF024


async def test_code_that_no_configuration_sees_is_named(bench):
    code = "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    rate = 1\nelse:\n    rate = {}\n"
    bench.lay_out(PYTHON, {RATES: code.format(1)})

    report = await bench.judge({RATES: code.format(2)})

    assert outcome(report) == (
        "unchecked",
        f"{RATES}:6: type checkers skip it on every platform and Python version",
    )


@pytest.mark.parametrize(
    ("project", "path", "caller"),
    [
        (PYTHON, RATES, 'import sys\n\nimport shop\n\nif sys.platform == "win32":\n    shop.count()\n'),
        (PYTHON, "bin/tool", "#!/usr/bin/env python3\nimport shop\n\nshop.count()\n"),
        (PYTHON, "src/shop/dist/x.py", "import shop\n\nshop.count()\n"),
        (PYTHON, "study.ipynb", notebook("import shop\n", "shop.count()")),
        (MYPY, RATES, "import shop\n\n\ndef untyped():\n    return shop.count()\n"),
        (MYPY, "tests/test_cart.py", "import shop\n\nshop.count()\n"),
    ],
    ids=[
        "another platform",
        "a script",
        "dist",
        "a notebook",
        "an untyped function",
        "a test that is left out",
    ],
)
async def test_a_caller_that_the_checker_passes_over_is_looked_at(bench, project, path, caller):
    bench.lay_out(project, {path: caller})
    optional = WITH_A_PARAMETER.replace("step: int", "step: int = 1")

    broken, compatible = await bench.judge(NEEDS_A_STEP), await bench.judge({PYTHON.cart: optional})

    assert broken.verdict in ("failing", "unchecked")
    assert f"{path}:" in broken.reason
    assert outcome(compatible) == ("verified", "")


async def test_a_changed_untyped_function_gets_a_second_opinion(bench):
    code = "def untyped():\n    return {}\n"
    bench.lay_out(MYPY, {RATES: code.format(1)})

    verdicts = [(await bench.judge({RATES: code.format(new)})).verdict for new in (2, "1 + ''", "missing")]

    assert verdicts == ["verified", "unchecked", "failing"]


async def test_a_stub_that_changes_without_its_module_is_not_verified(bench):
    stub = "def count() -> int: ...\n"
    bench.lay_out(PYTHON, {f"{PYTHON.cart}i": stub})
    user = NEEDS_A_STEP[PYTHON.user]

    report = await bench.judge({f"{PYTHON.cart}i": stub.replace("()", "(step: int)"), PYTHON.user: user})

    assert report.verdict == "unchecked"
    assert f"nothing checks that {PYTHON.cart} matches" in report.reason


@pytest.mark.parametrize(
    ("project", "settings"),
    [(PYTHON, {}), (MYPY, {}), (MYPY, {"mypy.ini": "[mypy]\nfiles = src\nignore_missing_imports = True\n"})],
    ids=["ty", "mypy", "mypy, told to keep quiet"],
)
async def test_a_line_that_rests_on_an_unresolved_import_is_not_verified(bench, project, settings):
    code = "from absent import Client\n\nclient = Client()\nclient.rate({})\nnumber: int = {}\n"
    bench.lay_out(project, settings | {RATES: code.format(1, 1)})

    uses_it, does_not = [await bench.judge({RATES: code.format(*new)}) for new in ((2, 1), (1, 2))]

    assert outcome(uses_it) == (
        "unchecked",
        f"{RATES}:4: it depends on absent, whose import does not resolve",
    )
    assert outcome(does_not) == ("verified", "")


async def test_typescript_that_rests_on_an_unresolved_import_is_not_verified(bench):
    code = 'import {{ rate }} from "absent";\n\nexport const n = rate({});\n'
    bench.lay_out(TYPESCRIPT, {"src/a.ts": code.format(1)})

    assert (await bench.judge({"src/a.ts": code.format(2)})).reason.startswith(
        "src/a.ts:3: it depends on absent"
    )


@pytest.mark.parametrize(
    ("project", "path", "texts"),
    [
        (
            MYPY,
            "tests/test_cart.py",
            {
                "fine": "import plugin\nfrom shop import count\n\nn: str = count()\nprint(plugin)\n",
                "syntax": "def f(:\n",
                "an undefined name": "print(missing)\n",
                "a missing name": "from shop import missing as missing\n",
                "a missing module": "import shop.missing\n\nprint(shop)\n",
            },
        ),
        (
            TSC,
            "tests/cart.test.ts",
            {
                "fine": 'import { count } from "../src/cart";\nit("a", (): string => count());\n',
                "syntax": "const n = (;\n",
                "an undefined name": "missing();\n",
                "a missing name": 'import { missing } from "../src/cart";\nmissing();\n',
                "a missing module": 'import { n } from "../src/missing";\nn();\n',
            },
        ),
    ],
    ids=["Python", "TypeScript"],
)
async def test_a_file_that_the_project_leaves_out_fails_only_for_what_stops_it(bench, project, path, texts):
    bench.lay_out(project)

    reports = {name: await bench.judge(clean_edit(project) | {path: text}) for name, text in texts.items()}
    alone = await bench.judge({path: texts["fine"]})

    assert {name: report.verdict for name, report in reports.items()} == dict.fromkeys(texts, "failing") | {
        "fine": "verified"
    }
    assert [found.severity for found in reports["fine"].new] == ["warning"]
    assert reports["fine"].gaps[0].startswith(f"{path}: {project.checker} is configured to skip")
    assert alone.verdict == "unchecked"


FEATURES = {
    "shop/Cargo.toml": RUST.files["shop/Cargo.toml"] + '[features]\ndefault = ["std"]\nstd = []\nextra = []\n'
}


async def test_rust_behind_a_feature_is_checked_with_it(bench, root):
    bench.lay_out(RUST, FEATURES)
    verdicts = {}
    for condition in ('feature = "extra"', 'not(feature = "std")', 'all(test, feature = "std")', "any()"):
        code = f"{RUST.text()}#[cfg({condition})]\npub fn more() -> u32 {{\n    RIGHT\n}}\n"
        write(root, {RUST.cart: code.replace("RIGHT", "1")})
        drafts = ({RUST.cart: code.replace("RIGHT", new)} for new in ("2", "nonsense"))
        verdicts[condition] = [(await bench.judge(draft)).verdict for draft in drafts]

    assert list(verdicts.values()) == [["verified", "failing"]] * 3 + [["unchecked", "unchecked"]]


async def test_a_rust_module_and_a_caller_behind_a_feature_are_checked_with_it(bench):
    extra = "pub fn twice() -> u32 {\n    2 * crate::count()\n}\n"
    library = RUST.files["shop/src/lib.rs"] + '#[cfg(feature = "extra")]\npub mod extra;\n'
    bench.lay_out(RUST, FEATURES | {"shop/src/lib.rs": library, "shop/src/extra.rs": extra})
    retyped = {RUST.cart: RUST.text(*RUST.retyped), RUST.user: ""}

    assert outcome(await bench.judge({"shop/src/extra.rs": extra.replace("2 *", "3 *")})) == ("verified", "")
    assert outcome(await bench.judge(retyped)) == ("failing", ["shop/src/extra.rs"])


async def test_go_must_compile_and_is_checked_under_its_build_tags(bench):
    tagged = "//go:build rarely\n\npackage cart\n\nvar n int = {}\n"
    bench.lay_out(GO, {"cart/a.go": tagged.format(1)})

    assert outcome(await bench.judge({GO.cart: "package cart\n\nfunc Count() int\n"})) == (
        "failing",
        [GO.cart],
    )
    assert outcome(await bench.judge({"cart/a.go": tagged.format(2)})) == ("verified", "")
    assert outcome(await bench.judge({"cart/a.go": tagged.format('""')})) == ("failing", ["cart/a.go"])


async def test_an_error_that_both_go_checkers_find_is_reported_once(bench):
    bench.lay_out(GO)

    report = await bench.judge({GO.cart: GO.text((GO.right, GO.wrong))})

    assert [(found.source, found.path) for found in report.new] == [("gopls", GO.cart)]


async def test_c_that_the_preprocessor_skips_is_named(bench):
    code = "#ifdef _NO_SUCH_SYSTEM\nint one = {};\n#else\nint two = {};\n#endif\n"
    bench.lay_out(CPP, {"till.cpp": code.format(1, 1)})

    skipped, taken = [await bench.judge({"till.cpp": code.format(*new)}) for new in (("nonsense", 1), (1, 2))]

    assert outcome(skipped) == (
        "unchecked",
        "till.cpp:2: the preprocessor skips it, at `#ifdef _NO_SUCH_SYSTEM`",
    )
    assert outcome(taken) == ("verified", "")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "src/App.vue",
            '<template><p/></template>\n<script setup lang="ts">\nconst n: number = (((\n</script>\n',
        ),
        ("src/App.svelte", '<script lang="ts">\nconst n: number = (((\n</script>\n'),
        ("ci.yml", "steps:\n  - run: [one\n"),
        ("study.ipynb", '{"cells": ['),
        ("tsconfig.base.json", '{"compilerOptions": {'),
        ("deploy.sh", "if true; then\n"),
    ],
)
async def test_broken_syntax_beside_a_clean_edit_fails(bench, path, text):
    bench.lay_out(PYTHON)

    report = await bench.judge(clean_edit(PYTHON) | {path: text})

    assert (report.verdict, {found.path for found in report.new_errors}) == ("failing", {path})


@each(PYTHON, MYPY)
async def test_what_is_no_blind_spot_is_verified(bench, project):
    script = "import sys\n\n\ndef run(n: int) -> int:\n    return n\n\n\nsys.exit(run({}))\n"
    # An exclusion makes the checkers prove that they look at the file.
    narrowed = (
        {"mypy.ini": "[mypy]\nexclude = old\n"} if project is MYPY else {"ty.toml": 'src.exclude = ["old"]'}
    )
    prose = {"study.ipynb": notebook("# We count things", "print(1)")}
    bench.lay_out(project, narrowed | prose | {"src/main.py": script.format(1)})
    side_edits = {
        ".env.example": "KEY=\n",
        "CODEOWNERS": "* @team\n",
        "Dockerfile": "FROM scratch\n",
        "chart.yaml": "{{ if .Values.on }}\nkey: {{ .Values.key }}\n{{ end }}\n",
        ".vscode/settings.json": '{\n// A comment.\n"on": true,\n}\n',
    }

    assert outcome(await bench.judge({"src/main.py": script.format(2)})) == ("verified", "")
    assert outcome(await bench.judge(NEEDS_A_STEP | side_edits)) == ("verified", "")


async def test_a_notebook_is_checked_and_its_errors_stand_on_their_lines(bench):
    bench.lay_out(
        PYTHON, {"study.ipynb": notebook("# Study", "import shop\n", "n: int = 1\nn = shop.count()")}
    )
    broken = notebook("# Study", "import os\nimport shop\n", "n: int = 1\nn = str(shop.count())\nprint(n)")

    report = await bench.judge({"study.ipynb": broken})

    assert [(found.source, found.severity, found.line_text.strip()) for found in report.new] == [
        ("ruff", "warning", '"import os\\n",'),
        ("ty", "error", '"n = str(shop.count())\\n",'),
    ]
    assert outcome(await bench.judge({"study.ipynb": notebook("n: int = 2")})) == ("verified", "")


@pytest.mark.parametrize(
    ("checker", "tools", "path", "component"),
    [
        (
            "vue-tsc",
            "vue",
            "src/Till.vue",
            '<script setup lang="ts">\n{}</script>\n<template>{{{{ n }}}}</template>\n',
        ),
        ("svelte-check", "svelte", "src/Till.svelte", '<script lang="ts">\n{}</script>\n{{n}}\n'),
    ],
    ids=["Vue", "Svelte"],
)
async def test_components_are_checked_by_their_own_compiler(bench, checker, tools, path, component):
    script = 'import { count } from "./cart";\nconst n: number = count();\n'
    config = {"compilerOptions": TSCONFIG["compilerOptions"] | {"lib": ["es2020", "dom"]}, "include": ["src"]}
    manifest = {"devDependencies": {checker: "*"}}
    files = {
        path: component.format(script),
        "package.json": json.dumps(manifest),
        "tsconfig.json": json.dumps(config),
    }
    bench.lay_out(TSC.having(checker, (), files))
    bench.link("node_modules", f"{tools}/node_modules")

    edited = await bench.judge({path: component.format(script.replace("count()", "count() + 1"))})
    retyped = await bench.judge({TSC.cart: TSC.text(*TSC.retyped), TSC.user: None})

    assert (edited.verdict, edited.checkers) == ("verified", (checker,))
    assert outcome(retyped) == ("failing", [path])

    bench.lay_out(TSC.having(checker, (), files | {"tsconfig.json": '{"extends": "./.generated/base.json"}'}))
    unsynced = await bench.judge({path: component.format(script.replace("number", "string"))})

    assert unsynced.verdict in ("unchecked", "failing")


async def test_a_script_that_the_project_leaves_out_may_import_what_a_build_will_make(bench):
    bench.lay_out(TSC, {".gitignore": "dist/\n", "tsconfig.json": '{"include": ["*.ts"]}', "a.ts": ""})

    built = await bench.judge({"bench/run.ts": 'import { a } from "../dist/index.js";\na();\n'})
    missing = await bench.judge({"bench/run.ts": 'import { a } from "../lost/index.js";\na();\n'})

    assert (built.new_errors, missing.verdict) == ((), "failing")
