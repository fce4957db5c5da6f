"""What passes in the user's terminal passes in the sandbox, or the result says why it cannot."""

import asyncio
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lsp_agent.app.doctor import Doctor
from lsp_agent.config.home import Home
from lsp_agent.core.commands import Accept
from lsp_agent.core.events import ReviewChanged
from lsp_agent.core.questions import ALWAYS
from tests.support.environment import TOOLS, download, program
from tests.support.files import contents, git, write
from tests.support.model_server import call, say
from tests.support.scenario import edit
from tests.testing.samples import MOCHA, PYTEST, VITEST

pytestmark = pytest.mark.slow
confined = pytest.mark.parametrize("view", ["overlay", "copy"])
everywhere = pytest.mark.parametrize("view", ["overlay", "copy", "unsandboxed"])
PYPROJECT = """\
    [project]
    name = "calc"
    version = "1"
    requires-python = ">=3.11"
    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"
"""


def use(bench, view):
    bench.settings["sandbox"]["use"] = view
    bench.agent.answers = [ALWAYS] * (view == "unsandboxed")


def files_of(*folders):
    return {
        file: file.stat().st_mtime_ns for folder in folders for file in folder.rglob("*") if file.is_file()
    }


def make_environment(place, source):
    """As a sync leaves it: with pytest, and the project installed as editable."""
    tools = download("pytest-alone")
    subprocess.run([tools / "bin/python", "-m", "venv", "--without-pip", place], check=True)
    packages = next(place.glob("lib/*/site-packages"))
    shutil.copytree(next(tools.glob("lib/*/site-packages")), packages, dirs_exist_ok=True)
    (packages / "calc.pth").write_text(f"{source}\n")
    (place / "bin/pytest").write_text(
        f"#!{place}/bin/python\nimport pytest\nraise SystemExit(pytest.console_main())\n"
    )
    (place / "bin/pytest").chmod(0o755)


async def assert_tells_good_from_bad(bench, source):
    good = await bench.test(bench.changed(source, "n < 0", "n <= 0"))
    bad = await bench.test(bench.changed(source, "return -1", "return -7"))
    assert (good.status, good.evidence) == ("passed", ["Tests ran 1 of 1 changed line."]), good
    assert (bad.status, len(bad.failures)) == ("failed", 1), bad


@everywhere
@pytest.mark.parametrize("manager", ["uv", "poetry"])
async def test_a_managers_run_tests_the_draft_and_leaves_the_environment_alone(bench, root, manager, view):
    files = {"src/calc.py": PYTEST.files["calc.py"], "tests/test_calc.py": PYTEST.files["test_calc.py"]}
    write(root, files | {"pyproject.toml": PYPROJECT})
    await asyncio.to_thread(make_environment, root / ".venv", root / "src")
    bench.put_on_path("managers/bin")
    bench.settings["tests"] = {"command": f"{manager} run pytest"}
    use(bench, view)
    before = files_of(root, Path.home() / ".cache")

    await assert_tells_good_from_bad(bench, "src/calc.py")

    assert files_of(root, Path.home() / ".cache") == before


@confined
async def test_tox_runs_in_its_prepared_environment(bench, root, view):
    backend = """\
        import zipfile

        metadata = "Metadata-Version: 2.1\\nName: calc\\nVersion: 1\\n"

        def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
            with zipfile.ZipFile(f"{wheel_directory}/calc-1-py3-none-any.whl", "w") as wheel:
                wheel.write("src/calc.py", "calc.py")
                wheel.writestr("calc-1.dist-info/METADATA", metadata)
                wheel.writestr("calc-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
                wheel.writestr("calc-1.dist-info/RECORD", "")
            return "calc-1-py3-none-any.whl"
    """
    pyproject = PYPROJECT.replace('["hatchling"]', '[]\n    backend-path = ["."]').replace(
        "hatchling.build", "backend"
    )
    tox = "[testenv]\npackage = wheel\nsitepackages = true\ncommands = python -m pytest tests\n"
    files = {"src/calc.py": PYTEST.files["calc.py"], "tests/test_calc.py": PYTEST.files["test_calc.py"]}
    write(
        root,
        files | {"backend.py": backend, "pyproject.toml": pyproject, "tox.ini": tox, ".gitignore": ".tox\n"},
    )
    bench.put_on_path("python-new/bin")
    await asyncio.to_thread(subprocess.run, ["tox", "-e", "py"], cwd=root, check=True)
    bench.settings["tests"] = {"command": "tox -e py"}
    use(bench, view)
    before = files_of(root)

    await assert_tells_good_from_bad(bench, "src/calc.py")

    assert files_of(root) == before


@everywhere
@pytest.mark.parametrize(
    ("manager", "lock"), [("pnpm@10.20.0", "pnpm-lock.yaml"), ("yarn@1.22.22", "yarn.lock")]
)
async def test_corepack_finds_its_downloads(bench, root, manager, lock, view):
    manifest = json.dumps({"packageManager": manager, "scripts": {"test": "mocha"}})
    bench.lay_out(MOCHA, {"package.json": manifest, lock: ""})
    await asyncio.to_thread(shutil.copytree, download("corepack"), Path.home() / ".cache/node/corepack")
    if view == "unsandboxed":
        bench.settings["tests"] = {"command": f"{manager.partition('@')[0]} run test"}
    use(bench, view)
    before = files_of(Path.home() / ".cache")

    await assert_tells_good_from_bad(bench, MOCHA.source)

    assert files_of(Path.home() / ".cache") == before


@everywhere
async def test_a_test_can_commit_and_write_in_a_home_that_has_no_credentials(bench, view):
    commits = """
        import pathlib, subprocess, calc

        def test_commit(tmp_path):
            home = pathlib.Path.home()
            (home / "scratch").write_text("x")
            assert not (home / ".netrc").exists() and "hunter2" not in (home / ".gitconfig").read_text()
            subprocess.run("git init && git commit --allow-empty -m x", shell=True, cwd=tmp_path, check=True)
            assert calc.sign(2000) == 2
    """
    bench.lay_out(PYTEST, {"test_git.py": commits})
    identity = '[user]\nname = A "B"\nemail = a@example.com\n[github]\ntoken = hunter2\n'
    write(Path.home(), {".gitconfig": identity, ".netrc": "password hunter2"})
    bench.settings["tests"] = {"command": "pytest"}
    use(bench, view)

    run = await bench.test(bench.changed("calc.py", "return 2", "return 3"))

    assert (run.status, run.failures) == ("failed", ("test_git.py::test_commit",)), run
    assert not (Path.home() / "scratch").exists()


@confined
async def test_git_status_shows_the_draft_and_nothing_else(bench, agent, root, model, view, monkeypatch):
    lfs = Path(program("git-lfs")).resolve().parent
    monkeypatch.setenv("PATH", os.pathsep.join([str(lfs), os.environ["PATH"]]))
    write(Path.home(), {".config/git/ignore": "*.swp\n"})
    write(
        root, {".env": "A=1\n", "logo.png": b"\x89PNG\0", ".gitattributes": "*.png filter=lfs\n", "a.swp": ""}
    )
    for words in (
        "init",
        "lfs install --skip-repo",
        "add .",
        "commit -m First",
        "config sendemail.smtpPass hunter2",
        "remote add o https://me:hunter2@example.com/r",
    ):
        await asyncio.to_thread(git, root, *words.split())
    use(bench, view)
    before = files_of(root / ".git")
    status = call(
        "shell", command="git status --short; git log --format=%s; git remote get-url o; git config -l"
    )
    model.script(edit("shop/new.py", "", "x = 1\n"), status, say("Done."))

    await agent.run("Add a file")

    assert agent.results[1].splitlines()[1:4] == ["?? shop/new.py", "First", "https://example.com/r"]
    assert "hunter2" not in agent.results[1]
    assert agent.results[1].splitlines()[-1].startswith("It took ")
    assert files_of(root / ".git") == before


@pytest.mark.parametrize(
    ("conftest", "cause"),
    [
        (
            "import os\nos.environ['DATABASE_URL']\n",
            'they need .env, which the sandbox hides. Set tests.expose = [".env"]',
        ),
        ("import socket\nsocket.create_connection(('127.0.0.1', 5432))\n", "Set tests.network = true"),
        ("import sqlalchemy\n", "the package sqlalchemy is not installed"),
    ],
    ids=["a hidden file", "the network", "a missing package"],
)
async def test_a_suite_that_cannot_run_blocks_nothing_and_all_are_told_why(
    bench, agent, root, model, conftest, cause
):
    bench.lay_out(PYTEST, {"conftest.py": conftest, ".env": "DATABASE_URL=sqlite://\n"})
    model.script(edit("calc.py", "return 2", "return 3", "Done."), say("They cannot run."))
    result = await agent.run("Raise it")
    assert cause in agent.latest(ReviewChanged).review.tests.headline
    await agent.run("Were they run?", session=result.session)
    assert cause in model.requests[-1].tail

    await agent.app.handle(Accept(result.session, is_unreviewed=True))
    assert "return 3" in agent.text("calc.py")

    python, tools = json.dumps(bench.settings["python"]), json.dumps(str(TOOLS.resolve()))
    settings = f"python = {python}\n[sandbox]\nreadable = [{tools}]\n"
    write(Home.locate().settings, {"config.toml": settings})
    doctor = await Doctor.of(root)
    lines = [line.text async for line in doctor.findings() if line.topic == "tests"]
    await doctor.checks.close()
    assert [cause in line for line in lines] == [True], lines


async def test_each_package_has_its_own_suite_and_only_the_affected_ones_run(bench, root):
    bench.lay_out(PYTEST)
    for path in PYTEST.files:
        (root / path).unlink()
    write(
        root / "backend", PYTEST.files | {"pyproject.toml": "", "e2e/test_browser.py": "import playwright\n"}
    )
    scripts = {"test": "npm run test:e2e", "test:e2e": "playwright test", "test:unit": "vitest"}
    write(root / "frontend", VITEST.files | {"package.json": json.dumps({"scripts": scripts})})
    (root / "frontend/node_modules").symlink_to(download("test-runners/node_modules").resolve())
    backend, frontend = (
        bench.changed(path, "n < 0", "n <= 0") for path in ("backend/calc.py", "frontend/calc.ts")
    )

    one, both = await bench.test(backend), await bench.test(backend | frontend)

    assert (one.status, one.command) == ("passed", "pytest --ignore=e2e in backend")
    assert both.command == "pytest --ignore=e2e in backend; npm run test:unit in frontend"
    assert (both.status, both.evidence) == ("passed", ["Tests ran 2 of 2 changed lines."])


@pytest.mark.parametrize(
    ("settings", "why"),
    [({"tests": {"enabled": False}}, "turned off"), ({"sandbox": {"use": "unsandboxed"}}, "no sandbox here")],
)
async def test_a_found_command_does_not_run_when_it_is_off_or_unconfined(bench, agent, root, settings, why):
    bench.lay_out(PYTEST)
    bench.settings |= settings
    before = contents(root)
    run = await bench.test(bench.changed("calc.py", "return -1", "return -7"))
    assert (run.status, run.command, why in run.detail) == ("not_run", "", True)
    assert (agent.questions, contents(root)) == ([], before)


@pytest.mark.parametrize(("is_committed", "is_denied"), [(True, False), (False, False), (True, True)])
async def test_a_key_file_among_the_tests_is_their_fixture_if_it_is_committed(
    bench, root, is_committed, is_denied
):
    reads = "def test_key():\n    assert open('tests/certs [old]/key.pem').read()\n"
    bench.lay_out(PYTEST, {"tests/test_key.py": reads, "tests/certs [old]/key.pem": "A key."})
    git(root, "init")
    git(root, "add", "." if is_committed else "calc.py")
    bench.settings["permissions"] = {"deny": ["read(*.pem)"] if is_denied else []}

    run = await bench.test(bench.changed("calc.py", "return 2", "return 1 + 1"))

    assert run.status == "passed"
    assert ("tests/test_key.py::test_key" in run.old_failures) == (is_denied or not is_committed)
