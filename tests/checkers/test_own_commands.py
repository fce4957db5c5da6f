"""The project's own commands decide scope, flags and severity."""

import json

import pytest

from lsp_agent.checkers.doctor import check_up
from lsp_agent.checkers.targets import in_scopes
from lsp_agent.core.commands import Scope
from tests.checkers.projects import BASEDPYRIGHT, GO, MYPY, PYTHON, RUST, TSC, TSCONFIG, TYPESCRIPT, outcome
from tests.support.files import write

pytestmark = pytest.mark.slow

UNTYPED = "def two(x):\n    return x\n"
CLEAN_EDIT = {PYTHON.cart: PYTHON.text((PYTHON.right, "3"))}
STRICT = {"mypy.ini": "[mypy]\nstrict = True\n"}


def scripts(**lines):
    return {"package.json": json.dumps({"scripts": lines})}


async def test_strict_mypy_keeps_to_the_files_that_the_makefile_names(bench):
    bench.lay_out(MYPY, STRICT | {"Makefile": "lint:\n\tmypy src\n"})

    assert outcome(await bench.judge(CLEAN_EDIT | {"tests/test_cart.py": UNTYPED})) == ("verified", "")
    assert outcome(await bench.judge({"src/shop/two.py": UNTYPED})) == ("failing", ["src/shop/two.py"])


async def test_a_checker_that_only_ci_names_runs_with_its_flags(bench):
    step = {"run": "uv run mypy --disallow-untyped-defs -p shop", "working-directory": "src"}
    workflow = json.dumps({"jobs": {"lint": {"steps": [step]}}})
    bench.lay_out(PYTHON.having("mypy", MYPY.tools, {".github/workflows/ci.yml": workflow}))

    assert outcome(await bench.judge({"src/shop/two.py": UNTYPED})) == ("failing", ["src/shop/two.py"])


async def test_loose_scripts_that_the_roots_commands_leave_out_are_left_out(bench, root):
    write(root / "backend", MYPY.files)
    write(root, {"Makefile": "lint:\n\tmypy backend/src\n"})
    bench.put_on_path(*MYPY.tools)
    bench.start()
    draft = {f"backend/{PYTHON.cart}": CLEAN_EDIT[PYTHON.cart], "scripts/release.py": "n: int = ''\n"}

    assert outcome(await bench.judge(draft)) == ("verified", "")


async def test_a_pre_commit_hook_gives_the_files(bench):
    hook = "repos:\n- repo: local\n  hooks:\n  - id: types\n    entry: mypy\n    exclude: ^src/shop/old_\n"
    bench.lay_out(MYPY, STRICT | {".pre-commit-config.yaml": hook})

    assert (await bench.judge(CLEAN_EDIT | {"src/shop/old_two.py": UNTYPED})).verdict == "verified"
    assert (await bench.judge({"src/shop/two.py": UNTYPED})).verdict == "failing"


async def test_mypy_that_warns_of_its_settings_and_goes_on_is_believed(bench):
    bench.lay_out(MYPY, {"mypy.ini": "[mypy]\nfiles = src\npython_version = 3.6\n"})

    assert outcome(await bench.judge(CLEAN_EDIT)) == ("verified", "")
    assert [each.source for each in (await bench.judge({PYTHON.cart: PYTHON.text(*PYTHON.retyped)})).new] == [
        "mypy"
    ]


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        ({}, "verified"),
        ({"ruff.toml": 'lint.select = ["F"]'}, "failing"),
        ({"Makefile": "lint:\n\truff check src\n"}, "failing"),
        ({"Makefile": "lint:\n\truff check tests\n", "tests/a.py": "", "ruff.toml": ""}, "verified"),
        ({"Makefile": "lint:\n\truff check --ignore F401 src\n"}, "verified"),
        ({"Makefile": "lint:\n\truff check src || true\n"}, "verified"),
    ],
    ids=["not adopted", "settings", "a command", "other files", "a flag", "allowed to fail"],
)
async def test_a_lint_finding_fails_where_it_would_fail_the_projects_command(bench, files, verdict):
    bench.lay_out(PYTHON, files)

    assert (await bench.judge({PYTHON.cart: "import os\n\n\n" + PYTHON.text()})).verdict == verdict


async def test_new_settings_are_held_against_files_that_the_draft_leaves_alone(bench):
    settings = '[project]\nname = "shop"\nrequires-python = ">=3.{}"\n[tool.ruff.lint]\nselect = ["UP"]\n'
    old_style = "from typing import Union\n\n\ndef f(n: Union[int, str]) -> None: ...\n"
    bench.lay_out(PYTHON, {"pyproject.toml": settings.format(9), "src/shop/old.py": old_style})

    report = await bench.judge(CLEAN_EDIT | {"pyproject.toml": settings.format(11)})

    assert outcome(report) == ("failing", ["src/shop/old.py"])


async def test_a_rule_that_the_projects_ruff_may_not_have_by_default_only_warns(bench):
    bench.lay_out(PYTHON, {"ruff.toml": "line-length = 100\n"})

    report = await bench.judge({"src/shop/a.py": "import sys\nimport os\n\nprint(os, sys)\n"})

    assert (report.verdict, [found.code for found in report.new]) == ("verified", ["I001"])


@pytest.mark.parametrize(
    ("project", "files", "verdict"),
    [
        (PYTHON, {}, "verified"),
        (PYTHON, {"ty.toml": ""}, "failing"),
        (PYTHON, {"ty.toml": "terminal.error-on-warning = false"}, "verified"),
        (PYTHON, {"justfile": "types:\n    ty check --ignore deprecated\n"}, "verified"),
        (BASEDPYRIGHT, {"pyproject.toml": "[tool.basedpyright]\n"}, "failing"),
    ],
    ids=["our ty", "the project's ty", "lenient", "a flag", "basedpyright"],
)
async def test_a_type_checkers_warning_fails_where_it_would_fail_the_projects_command(
    bench, project, files, verdict
):
    old = "from typing_extensions import deprecated\n\n\n@deprecated('no')\ndef old() -> None: ...\n"
    bench.lay_out(project, files | {"src/shop/old.py": old})

    assert (await bench.judge({"src/shop/old.py": f"{old}\n\nold()\n"})).verdict == verdict


@pytest.mark.parametrize("project", [TYPESCRIPT, TSC], ids=["7", "5"])
async def test_an_unused_local_fails_as_it_does_for_tsc(bench, project):
    config = TSCONFIG | {"compilerOptions": TSCONFIG["compilerOptions"] | {"noUnusedLocals": True}}
    bench.lay_out(project, {"tsconfig.json": json.dumps(config)})

    report = await bench.judge({TSC.cart: TSC.text(("  return", "  const idle = 1;\n  return"))})

    assert outcome(report) == ("failing", [TSC.cart])


@pytest.mark.parametrize(
    "commands", [{}, scripts(build="tsc -b"), scripts(check="tsc")], ids=["none", "-b", "bare"]
)
async def test_a_file_that_two_tsconfigs_share_must_suit_both(bench, commands):
    def config(*libraries):
        return json.dumps(
            TSCONFIG | {"compilerOptions": TSCONFIG["compilerOptions"] | {"lib": libraries, "noEmit": True}}
        )

    solution = {
        "files": [],
        "references": [{"path": "./tsconfig.web.json"}, {"path": "./tsconfig.server.json"}],
    }
    configs = {"tsconfig.web.json": config("es5", "dom"), "tsconfig.server.json": config("es5")}
    bench.lay_out(TYPESCRIPT, commands | configs | {"tsconfig.json": json.dumps(solution)})

    assert outcome(await bench.judge({TSC.cart: TSC.text((TSC.right, "window.length"))})) == (
        "failing",
        [TSC.cart],
    )
    assert outcome(await bench.judge({TSC.cart: TSC.text((TSC.right, "3"))})) == ("verified", "")


async def test_the_script_picks_the_tsconfig(bench):
    narrower = json.dumps({"extends": "./tsconfig.json", "exclude": ["src/*.test.ts"]})
    bench.lay_out(
        TYPESCRIPT,
        scripts(build="tsc -p tsconfig.build.json && vite build") | {"tsconfig.build.json": narrower},
    )
    draft = {TSC.cart: TSC.text((TSC.right, "3")), "src/cart.test.ts": "export const n: string = 1;\n"}

    assert (await bench.judge(draft)).verdict == "verified"


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        (scripts(lint="eslint ."), "verified"),
        (scripts(lint="eslint . --max-warnings 0"), "failing"),
        (scripts(lint="eslint scripts --max-warnings=0") | {"scripts/a.js": ""}, "verified"),
    ],
)
async def test_eslints_warnings_fail_where_the_script_allows_none(bench, files, verdict):
    settings = 'export default [{ files: ["**/*.{js,ts}"], rules: { "no-debugger": "warn" } }];\n'
    bench.lay_out(TYPESCRIPT, files | {"eslint.config.mjs": settings})

    assert (await bench.judge({"src/a.ts": "debugger;\nexport {};\n"})).verdict == verdict


async def test_biome_lints(bench):
    bench.lay_out(TYPESCRIPT, {"biome.json": "{}"})

    clean, broken = [
        await bench.judge({"src/a.ts": f"export const same = 1 {sign} Date.now();\n"})
        for sign in ("===", "==")
    ]

    assert (clean.verdict, clean.checkers) == ("verified", ("biome", "tsc"))
    assert [(found.code, found.place) for found in broken.new_errors] == [
        ("suspicious/noDoubleEquals", "src/a.ts:1:23")
    ]


async def test_clippy_judges_where_the_project_denies_its_warnings(bench):
    bench.lay_out(RUST, {"Makefile": "lint:\n\tcargo clippy --workspace -- -D warnings\n"})

    report = await bench.judge({RUST.cart: RUST.text((RUST.right, "return 2;"))})

    assert [(found.source, found.code) for found in report.new_errors] == [
        ("clippy", "clippy::needless_return")
    ]


async def test_go_vet_judges_where_the_project_runs_it(bench):
    bench.lay_out(GO, {"Makefile": "lint:\n\tgo vet ./...\n"})

    report = await bench.judge({GO.cart: GO.text(("\treturn", "\tn := 1\n\tn = n\n\treturn"))})

    assert [(found.source, found.code) for found in report.new_errors] == [("go-vet", "assign")]


@pytest.mark.parametrize("go", ["go/bin", "oldest-go/bin"])
async def test_of_go_vets_findings_only_those_that_fail_go_test_count_otherwise(bench, go):
    bench.settings["checkers"] = {"gopls": {"enabled": False}}
    bench.lay_out(GO.having("go", (go,), {"go.mod": "module shop\n", "cart/cart_test.go": "package cart\n"}))

    body = "\tn := 1\n\tn = n\n\tif n == 1 && n == 2 {\n\t\tn++\n\t}\n\treturn"
    report = await bench.judge({GO.cart: GO.text(("\treturn", body))})

    assert [(found.code, found.place) for found in report.new_errors] == [("bools", "cart/cart.go:6:5")]


async def test_a_setting_replaces_the_commands_that_were_found(bench):
    bench.lay_out(MYPY, STRICT | {"Makefile": "lint:\n\tmypy src\n"})
    bench.start(packages={".": {"checkers": ["mypy ."]}})

    assert (await bench.judge(CLEAN_EDIT | {"tests/test_cart.py": UNTYPED})).verdict == "failing"


async def test_a_command_from_the_settings_runs_in_the_root(bench):
    bench.lay_out(MYPY, STRICT)
    bench.start(checkers={"mypy": {"command": ["mypy", "src"]}})

    assert (await bench.judge(CLEAN_EDIT | {"tests/test_cart.py": UNTYPED})).verdict == "verified"
    assert (await bench.judge({"src/shop/two.py": UNTYPED})).verdict == "failing"


async def test_a_file_of_commands_that_does_not_parse_is_named(bench):
    bench.lay_out(PYTHON, {".pre-commit-config.yaml": "repos:\n\t- hooks: [{id: mypy}]\n"})

    report = await bench.judge(CLEAN_EDIT)
    problems = [
        line.text async for line in check_up(bench.checks, bench.view(), trusted=False) if line.is_problem
    ]

    (gap,) = report.gaps
    assert gap.startswith(".pre-commit-config.yaml: it does not parse") and "line 2" in gap
    assert [text.partition(":")[0] for text in problems] == [".pre-commit-config.yaml"]


async def test_a_linter_that_is_not_built_in_is_named_as_not_run(bench):
    commands = {
        "Makefile": "lint:\n\tpip install bandit\n\tpython -m flake8 src\n\tgolangci-lint run\n",
        ".pre-commit-config.yaml": "repos:\n- hooks: [{id: pylint}, {id: flake8}]\n",
    }
    bench.lay_out(PYTHON, commands)

    report = await bench.judge(CLEAN_EDIT)
    lines = [line async for line in check_up(bench.checks, bench.view(), trusted=False)]

    assert report.verdict == "verified"
    assert report.gaps[0].startswith("flake8 is not run, though Makefile uses it.")
    assert [gap.split()[0] for gap in report.gaps] == ["flake8", "pylint"]
    assert tuple(line.text for line in lines if line.topic == "linter") == report.gaps


async def test_a_linter_that_the_settings_add_or_turn_off_is_not_named(bench):
    bench.lay_out(PYTHON, {"Makefile": "lint:\n\tflake8 src\n\tpylint src\n"})
    added = {"kind": "command", "role": "lint", "command": ["true", "pylint"], "extensions": [".py"]}
    bench.start(checkers={"flake8": {"enabled": False}, "style": added})

    assert not [gap for gap in (await bench.judge(CLEAN_EDIT)).gaps if "is not run" in gap]


async def test_a_fix_in_a_package_that_the_project_leaves_out_is_judged_by_ty(bench):
    tool = {
        "tool/pyproject.toml": '[project]\nname = "tool"\n',
        "tool/size.py": 'def size() -> int:\n    return "two"\n',
        "tool/main.py": "from size import size\n\ntotal: int = size()\n",
    }
    bench.lay_out(MYPY, tool)

    mended = await bench.judge({"tool/size.py": "def size() -> int:\n    return 2\n"}, fixing="tool")
    retyped = await bench.judge({"tool/size.py": 'def size() -> str:\n    return "two"\n'}, fixing="tool")

    assert (outcome(mended), [found.source for found in mended.fixed]) == (("verified", ""), ["ty"])
    assert outcome(retyped) == ("failing", ["tool/main.py"])
    assert not (await in_scopes(bench.checks, bench.view(), [Scope(".")])).targets


async def test_another_managers_lock_file_changes_no_dependency(bench):
    installed = {"node_modules/pad/package.json": '{"name": "pad", "version": "2.0.0"}'}
    bench.lay_out(TYPESCRIPT, installed | {"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: 9\n"})
    lock = json.dumps({"packages": {"node_modules/pad": {"version": "1.0.0"}}})

    report = await bench.judge({"package-lock.json": lock, TYPESCRIPT.cart: TYPESCRIPT.text(("1 + 1", "3"))})

    assert outcome(report) == ("verified", "")
