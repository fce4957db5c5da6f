"""Each layout, as its real package manager installs it from an index on loopback."""

import json
import os
import sys

import pytest

from lsp_agent.config.settings import Settings
from lsp_agent.project import workspace_of
from lsp_agent.sandbox import Sandbox
from tests.checkers.projects import GO, MYPY, RUST, TSCONFIG, TYPESCRIPT, TYPESCRIPT_5, outcome
from tests.support.environment import download, program
from tests.support.files import contents, snapshot_of, write
from tests.support.notebooks import cell, saved
from tests.support.package_index import PASSWORD, as_the_user, package_index

pytestmark = pytest.mark.slow

BUILD = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
FETCH = 'import netlib\n\nPAGE = netlib.get("a"{})\n'
WRONG_CALL = FETCH.format(', None, "extra"')
RIGHT_CALL = FETCH.format(", None")


@pytest.fixture
def index(bench, scrubbed_environment, monkeypatch):
    bench.put_on_path(*MYPY.tools, *TYPESCRIPT.tools)
    with package_index(scrubbed_environment, monkeypatch) as server:
        monkeypatch.delenv("UV_PYTHON")  # under Hatch, uv would install into that Python itself
        yield server


def pyproject(name, *dependencies, rest=""):
    head = f'[project]\nname = "{name}"\nversion = "1"\nrequires-python = ">=3.11"\n'
    return f"{head}dependencies = {json.dumps(dependencies)}\n{rest}"


def manager(name):
    return str(download(f"managers/bin/{name}"))


def with_uv(folder, url):
    write(folder, {"pyproject.toml": pyproject("app", "netlib==1.0")})
    as_the_user(folder, "uv", "sync")


def with_pip(folder, url):
    write(folder, {"requirements.txt": "netlib==1.0\n"})
    as_the_user(folder, "uv", "venv", "venv")
    as_the_user(folder, "uv", "pip", "install", "--python", "venv", "-r", "requirements.txt")


def with_poetry(folder, url):
    source = (
        f'[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "own"\nurl = "{url}/simple"\n'
    )
    write(folder, {"pyproject.toml": pyproject("My_App", "netlib==1.0", rest=source)})
    as_the_user(folder, manager("poetry"), "config", "keyring.enabled", "false")
    as_the_user(folder, manager("poetry"), "env", "use", os.path.realpath(sys.executable))
    as_the_user(folder, manager("poetry"), "install")


def with_pdm(folder, url):
    source = f'[tool.pdm]\ndistribution = false\n[[tool.pdm.source]]\nname = "pypi"\nurl = "{url}/simple"\n'
    write(folder, {"pyproject.toml": pyproject("app", "netlib==1.0", rest=source)})
    for key, value in (
        ("check_update", "false"),
        ("venv.in_project", "false"),
        ("pypi.username", "me"),
        ("pypi.password", PASSWORD),
    ):
        as_the_user(folder, manager("pdm"), "config", key, value)
    as_the_user(folder, manager("pdm"), "venv", "create", "--name", "own", os.path.realpath(sys.executable))
    as_the_user(folder, manager("pdm"), "use", "--venv", "own")
    as_the_user(folder, manager("pdm"), "install")


def with_hatch(folder, url):
    default = (
        '[tool.hatch.envs.default]\ninstaller = "uv"\nskip-install = true\ndependencies = ["netlib==1.0"]\n'
    )
    write(folder, {"pyproject.toml": pyproject("My_App", rest=default)})
    as_the_user(folder, manager("hatch"), "run", "python", "--version")


@pytest.mark.parametrize("install", [with_uv, with_pip, with_poetry, with_pdm, with_hatch])
async def test_a_packages_own_environment_is_found_where_its_manager_put_it(bench, root, index, install):
    write(root, {"services/backend/fetch.py": FETCH.format(""), "frontend/package.json": "{}"})
    install(root / "services/backend", index.url)
    bench.start()

    wrong, right = [
        await bench.judge({"services/backend/fetch.py": text}) for text in (WRONG_CALL, RIGHT_CALL)
    ]

    assert outcome(wrong) == ("failing", ["services/backend/fetch.py"])
    assert outcome(right) == ("verified", "")


async def test_mypy_sees_an_environment_outside_the_project_from_the_sandbox(bench, root, index):
    write(root, {"fetch.py": FETCH.format(""), "mypy.ini": "[mypy]\n"})
    with_poetry(root, index.url)
    bench.start()

    report = await bench.judge({"fetch.py": WRONG_CALL})

    assert [(found.source, found.code) for found in report.new_errors] == [("mypy", "call-arg")]


async def test_the_selected_interpreter_serves_a_package_with_no_environment(bench, root, index, tmp_path):
    write(root, {"fetch.py": FETCH.format("")})
    with_pip(tmp_path / "elsewhere", index.url)
    bench.start()
    without = await bench.judge({"fetch.py": WRONG_CALL})

    bench.start(python=str(tmp_path / "elsewhere/venv/bin/python"))

    assert without.verdict == "unchecked"
    assert (await bench.judge({"fetch.py": WRONG_CALL})).verdict == "failing"


async def test_a_uv_workspace_is_judged_member_by_member(bench, root, index):
    members = (
        '[tool.uv.workspace]\nmembers = ["packages/*", "backend"]\n[tool.uv.sources]\ncore.workspace = true\n'
    )
    rates = "packages/core/src/core/__init__.py"
    files = {
        "pyproject.toml": members,
        "packages/core/pyproject.toml": pyproject("core", rest=BUILD),
        "packages/core/src/core/py.typed": "",
        rates: "def rate() -> int:\n    return 1\n",
        "packages/other/pyproject.toml": pyproject("other", rest="[tool.ty]\nnonsense = 1\n"),
        "packages/other/other.py": "def (\n",
        "backend/pyproject.toml": pyproject(
            "backend", "core", "netlib==1.0", rest="[tool.mypy]\nstrict = true\n"
        ),
        "backend/app.py": "from core import rate\n\nRATE: int = rate()\n",
    }
    write(root, files)
    as_the_user(root, "uv", "sync", "--all-packages")
    bench.start()

    untyped = await bench.judge({"backend/two.py": "def two(x):\n    return x\n"})
    retyped = await bench.judge({rates: "def rate() -> str:\n    return ''\n"})
    local = await bench.judge({rates: files[rates].replace("1", "2")})

    assert outcome(untyped) == ("failing", ["backend/two.py"])
    assert outcome(retyped) == ("failing", ["backend/app.py"])
    assert (local.verdict, local.checkers) == ("verified", ("ruff", "ty"))


async def test_mypy_in_a_workspaces_root_takes_one_member_at_a_time(bench, root):
    for name in ("one", "two"):
        write(
            root / name, {"pyproject.toml": pyproject(name), "tests/conftest.py": "", f"{name}.py": "n = 1\n"}
        )
    write(root, {"pyproject.toml": "[tool.mypy]\nstrict = true\n"})
    bench.put_on_path(*MYPY.tools)
    bench.start()

    assert outcome(await bench.judge({"one/one.py": "n = 2\n"})) == ("verified", "")
    assert outcome(await bench.judge({"two/two.py": "def two(x):\n    return x\n"})) == (
        "failing",
        ["two/two.py"],
    )


async def test_a_package_that_imports_another_without_saying_so_is_checked(bench, root):
    files = {"shared/rates.py": "RATE = 1\n", "api/pyproject.toml": pyproject("api")}
    write(root, files | {"api/main.py": "from shared.rates import RATE\n\nn: int = RATE\n"})
    bench.start()

    assert outcome(await bench.judge({"shared/rates.py": "RATE = ''\n"})) == ("failing", ["api/main.py"])


@pytest.mark.parametrize(
    ("command", "version"),
    [(("npm", "install"), "*"), (("pnpm", "install"), "workspace:*"), (("yarn", "install"), "*")],
    ids=["npm", "pnpm", "Yarn"],
)
async def test_a_node_workspaces_dependents_are_checked_against_the_draft(
    bench, root, index, command, version
):
    cart, till = "packages/core/src/cart.ts", "apps/till/src/till.ts"
    exports = {".": {"types": "./dist/index.d.ts", "import": "./dist/index.js"}, "./cart": "./dist/cart.js"}
    manifests = {
        ".": {"private": True, "workspaces": ["packages/*", "apps/*"]},
        "packages/core": {"name": "@shop/core", "version": "1.0.0", "exports": exports},
        "apps/till": {
            "name": "till",
            "version": "1.0.0",
            "dependencies": {"@shop/core": version, "pad": "1.0.0"},
        },
    }
    files = {
        ".gitignore": "dist\n",
        ".yarnrc": f'registry "{index.url}"\n',
        "pnpm-workspace.yaml": 'packages: ["packages/*", "apps/*"]\n',
        **{f"{folder}/package.json": json.dumps(manifest) for folder, manifest in manifests.items()},
        **{f"{folder}/tsconfig.json": json.dumps(TSCONFIG) for folder in ("packages/core", "apps/till")},
        **{f"packages/core/{path}": TYPESCRIPT.files[path] for path in ("src/index.ts", "src/cart.ts")},
        till: 'import { count } from "@shop/core/cart";\nimport { pad } from "pad";\npad("", count());\n',
    }
    write(root, files | {".npmrc": "always-auth=true\n"} if command[0] == "yarn" else files)
    as_the_user(root, *command)
    bench.put_on_path()
    bench.link("node_modules/typescript", "typescript5/node_modules/typescript")
    bench.link("node_modules/.bin/tsc", "typescript5/node_modules/.bin/tsc")
    bench.start()
    before = contents(root)

    assert outcome(await bench.judge({cart: TYPESCRIPT.text(*TYPESCRIPT.retyped)})) == ("failing", [till])
    assert outcome(await bench.judge({till: files[till].replace("count()", "count() + 1")})) == (
        "verified",
        "",
    )
    assert contents(root) == before


@pytest.mark.parametrize("tools", [TYPESCRIPT.tools, TYPESCRIPT_5], ids=["7", "5"])
@pytest.mark.parametrize("use", ["overlay", "copy"])
async def test_a_referenced_project_is_built_from_the_draft(bench, root, tools, use):
    options = TSCONFIG["compilerOptions"] | {"composite": True, "outDir": "dist"}
    till = 'import { count } from "../../core/src/cart";\n\nexport const total: number = count();\n'
    files = {
        ".gitignore": "dist\n",
        "tsconfig.json": json.dumps({"files": [], "references": [{"path": "core"}, {"path": "till"}]}),
        "core/tsconfig.json": json.dumps(TSCONFIG | {"compilerOptions": options}),
        "till/tsconfig.json": json.dumps(
            TSCONFIG | {"compilerOptions": options, "references": [{"path": "../core"}]}
        ),
        "core/src/cart.ts": TYPESCRIPT.text(),
        "till/src/till.ts": till,
    }
    write(root, files)
    bench.put_on_path(*tools)
    bench.start(sandbox=bench.settings["sandbox"] | {"use": use})
    before = contents(root)

    for _ in range(2):  # the second time, the last build is of another draft
        retyped = await bench.judge({"core/src/cart.ts": TYPESCRIPT.text(*TYPESCRIPT.retyped)})
        assert outcome(retyped) == ("failing", ["till/src/till.ts"])
        assert outcome(await bench.judge({"till/src/till.ts": till.replace("count();", "count() + 1;")})) == (
            "verified",
            "",
        )
    assert contents(root) == before


@pytest.fixture
def runs(monkeypatch):
    """The folders in which commands were run."""
    folders, real = [], Sandbox.run

    async def recording(self, snapshot, command, **options):
        folders.append(options["access"].folder)
        return await real(self, snapshot, command, **options)

    monkeypatch.setattr(Sandbox, "run", recording)
    return folders


async def test_no_other_project_slows_or_spoils_a_verdict(bench, root, runs):
    for number in range(7):
        write(root / f"project{number}", TYPESCRIPT.files)
    write(
        root,
        {"examples/starter/tsconfig.json": '{"extends": "@absent/config"}'},
    )
    bench.put_on_path(*TYPESCRIPT.tools)
    bench.start()

    report = await bench.judge({"project3/src/cart.ts": TYPESCRIPT.text(("count()", "count(_n = 1)"))})

    assert (outcome(report), runs) == (("verified", ""), ["project3"] * 2)


async def test_a_notebook_does_not_wait_for_its_packages_dependents(bench, root, runs):
    write(root, {"core/pyproject.toml": pyproject("core"), "core/demo.ipynb": saved(cell("n = 1"))})
    write(root, {"api/pyproject.toml": pyproject("api", "core", rest="[tool.mypy]\n"), "api/main.py": ""})
    bench.put_on_path("python-checkers/bin")
    bench.start()

    report = await bench.judge({"core/demo.ipynb": saved(cell("n = 2"))})

    assert (report.verdict, "api" in runs) == ("verified", False)


async def test_a_baseline_is_kept_on_disk_by_content_and_blames_the_draft_for_nothing(bench, root, runs):
    user = 'import { n } from "../generated/n";\n\nexport const m: number = n;\n'
    bench.lay_out(
        TYPESCRIPT, {".gitignore": "generated\n", "generated/n.ts": "export const n = 1;\n", "src/a.ts": user}
    )
    await bench.judge({TYPESCRIPT.cart: TYPESCRIPT.text((TYPESCRIPT.right, "3"))})
    write(root, {TYPESCRIPT.cart: TYPESCRIPT.text()})  # a new time, and the same content

    bench.start()
    runs.clear()
    assert (
        await bench.judge({TYPESCRIPT.cart: TYPESCRIPT.text((TYPESCRIPT.right, "4"))})
    ).verdict == "verified"
    assert len(runs) == 1

    write(root, {"generated/n.ts": "export const n = 'an error that is not the draft';\n"})
    bench.start()
    assert (
        await bench.judge({TYPESCRIPT.cart: TYPESCRIPT.text((TYPESCRIPT.right, "5"))})
    ).verdict == "verified"


async def test_a_go_work_ties_its_modules_together(bench, root):
    files = {f"libs/shop/{path}": text for path, text in GO.files.items() if path != GO.user}
    files |= {
        "cmd/tool/go.mod": "module example.com/tool\n\ngo 1.22\n",
        "cmd/tool/tool.go": GO.files[GO.user],
    }
    files |= {"broken/go.mod": "module broken\n\ngo 1.22\n", "broken/a.go": "package a\n\nfunc f( {\n"}
    write(root, files | {"go.work": "go 1.22\n\nuse (\n\t./libs/shop\n\t./cmd/tool\n\t./broken\n)\n"})
    bench.put_on_path(*GO.tools)
    bench.start()
    cart = f"libs/shop/{GO.cart}"

    assert outcome(await bench.judge({cart: GO.text(*GO.retyped)})) == ("failing", ["cmd/tool/tool.go"])
    assert outcome(await bench.judge({cart: GO.text((GO.right, "3"))})) == ("verified", "")


async def test_a_broken_crate_that_the_draft_cannot_affect_spoils_nothing(bench):
    members = RUST.files["Cargo.toml"].replace('"till"', '"till", "other"')
    other = {
        "other/Cargo.toml": '[package]\nname = "other"\nedition = "2021"\n',
        "other/src/lib.rs": "nonsense",
    }
    bench.lay_out(RUST, other | {"Cargo.toml": members})

    assert outcome(await bench.judge({RUST.cart: RUST.text((RUST.right, "3"))})) == ("verified", "")


def test_pixi_and_conda_environments_are_found(root, scrubbed_environment):
    """Their managers make them with no packages, since those would come from the network."""
    workspace = '[workspace]\nchannels = []\nplatforms = ["linux-64", "linux-aarch64"]\n'
    write(root, {"one/pixi.toml": workspace, "two/environment.yml": "name: science\n"})
    as_the_user(root / "one", manager("pixi"), "install")
    prefix = scrubbed_environment / "conda"
    as_the_user(
        root, program("micromamba"), "create", "--yes", "--offline", "-r", str(prefix), "-n", "science"
    )

    found = {
        package.path: package.environment for package in workspace_of(snapshot_of(root), Settings()).packages
    }

    assert (found["one"], found["two"]) == (root / "one/.pixi/envs/default", prefix / "envs/science")
