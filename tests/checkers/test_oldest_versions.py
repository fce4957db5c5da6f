"""Each checker at the least version that its spec names."""

import json
from dataclasses import replace

import pytest

from lsp_agent.checkers.doctor import check_up
from tests.checkers import projects
from tests.checkers.projects import PYTHON, TSCONFIG, TYPESCRIPT, each, outcome
from tests.support.environment import download
from tests.support.files import write

pytestmark = pytest.mark.slow

IN_PYTHON = ("oldest-python/bin",)
IN_NODE = ("oldest-node/node_modules/.bin",)
OLD_OPTIONS = TSCONFIG["compilerOptions"] | {"module": "commonjs"}
OLD_TSCONFIG = {"tsconfig.json": json.dumps(TSCONFIG | {"compilerOptions": OLD_OPTIONS})}
TSC = TYPESCRIPT.having("tsc", IN_NODE, OLD_TSCONFIG)
# Before 1.75, cargo refuses a package with no version.
VERSIONED_CRATES = {
    path: text.replace("[package]\n", '[package]\nversion = "1.0.0"\n')
    for path, text in projects.RUST.files.items()
}


async def problems(bench):
    return [line.text async for line in check_up(bench.checks, bench.view(), trusted=True) if line.is_problem]


@each(
    replace(projects.MYPY, tools=IN_PYTHON),
    replace(projects.BASEDPYRIGHT, tools=IN_PYTHON),
    replace(projects.PYREFLY, tools=IN_PYTHON),
    replace(projects.PYRIGHT, tools=IN_NODE),
    TSC,
    replace(TSC, checker="typescript-language-server"),
    projects.GO.having("go", ("oldest-go/bin",), {"go.mod": "module shop\n\ngo 1.19\n"}),
    projects.RUST.having("cargo", ("oldest-rust/bin",), VERSIONED_CRATES),
    replace(projects.CPP, tools=("oldest-debian/bin",)),
)
async def test_a_type_checker_judges(project, bench):
    turned_off = {"typescript-language-server": "tsc", "go": "gopls"}.get(project.checker)
    if turned_off:
        bench.settings["checkers"] = {turned_off: {"enabled": False}}
    bench.lay_out(project)

    retyped = await bench.judge({project.cart: project.text(*project.retyped)})
    clean = await bench.judge({project.cart: project.text((project.right, "3"))})

    assert outcome(retyped) == ("failing", [project.user])
    assert {found.source for found in retyped.new_errors} == {project.checker}
    assert outcome(clean) == ("verified", "")
    assert await problems(bench) == []


async def test_a_projects_own_ty_and_ruff_judge(bench, root):
    bench.lay_out(PYTHON, {"ty.toml": "", "ruff.toml": "", ".venv/pyvenv.cfg": "home = /usr/bin\n"})
    (root / ".venv/lib/python3.11/site-packages").mkdir(parents=True)
    for name in ("ty", "ruff"):
        bench.link(f".venv/bin/{name}", f"oldest-python/bin/{name}")
    bench.start(trusted=True)

    report = await bench.judge({PYTHON.cart: "import os\n" + PYTHON.text(*PYTHON.retyped)})
    tried = [line.text async for line in check_up(bench.checks, bench.view(), trusted=True)]

    assert {(found.source, found.path) for found in report.new_errors} == {
        ("ruff", PYTHON.cart),
        ("ty", PYTHON.user),
    }
    assert sorted(text.partition(",")[0] for text in tried) == ["0.0.20", "0.5.3"]
    assert outcome(await bench.judge(PYTHON.added)) == ("verified", "")


@pytest.mark.parametrize(
    ("linter", "settings"),
    [
        ("eslint", {".eslintrc.json": '{"parserOptions": {"ecmaVersion": 6}, "rules": {"eqeqeq": 2}}'}),
        ("biome", {"biome.json": "{}"}),
    ],
    ids=["eslint", "biome"],
)
async def test_a_linter_judges(bench, linter, settings):
    bench.lay_out(TSC, settings)

    report = await bench.judge({"src/same.js": "const same = (a, b) => a == b;\nsame(1, 2);\n"})

    assert [(found.source, found.path) for found in report.new_errors] == [(linter, "src/same.js")]


@pytest.mark.parametrize(("compiler", "path"), [("vue-tsc", "src/A.vue"), ("svelte-check", "src/A.svelte")])
async def test_a_compiler_of_components_judges(bench, root, compiler, path):
    def component(value):
        return {path: f'<script lang="ts">\nconst n: number = {value};\n</script>\n'}

    options = OLD_OPTIONS | {"lib": ["esnext", "dom"], "module": "esnext", "moduleResolution": "bundler"}
    files = {
        "package.json": json.dumps({"devDependencies": {compiler: "*"}}),
        "tsconfig.json": json.dumps(TSCONFIG | {"compilerOptions": options}),
    }
    bench.lay_out(TYPESCRIPT.having(compiler, (), files))
    write(root, component("1"))
    (root / "node_modules").symlink_to(download("oldest-components/node_modules"))

    assert outcome(await bench.judge(component('"two"'))) == ("failing", [path])
    assert outcome(await bench.judge(component("2"))) == ("verified", "")
