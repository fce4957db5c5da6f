"""A draft's dependencies, installed by the real uv, pip, npm and pnpm from an index on loopback."""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from lsp_agent.app.history import prune
from lsp_agent.app.sync import NOT_NOW, SYNC
from lsp_agent.config.home import Home
from lsp_agent.core.entries import Checked, Drafted, Tested
from lsp_agent.core.events import Notice
from lsp_agent.core.questions import DENY, ONCE
from lsp_agent.core.tasks import PathScope
from tests.support.environment import TOOLS, download
from tests.support.files import contents, write
from tests.support.model_server import call, calls, say
from tests.support.package_index import as_the_user, package_index, uv_project
from tests.support.scenario import edit
from tests.support.scenario import use as use_tool

pytestmark = pytest.mark.slow
everywhere = pytest.mark.parametrize("use", ["overlay", "copy", "unsandboxed"])
BUMP = edit("pyproject.toml", "netlib==1.0", "netlib==2.0")
MEND = edit("src/app/__init__.py", ", proxies=None", "")


@pytest.fixture(autouse=True)
def index(bubblewrap, agent, root, scrubbed_environment, monkeypatch):
    shutil.rmtree(root / "shop")
    with package_index(scrubbed_environment, monkeypatch) as server:
        yield server


@pytest.fixture
def users_files(root, scrubbed_environment):
    """Gives their project with its environments, and their home with its caches."""

    def read():
        home = contents(scrubbed_environment)
        return contents(root), {
            path: home[path] for path in home if not path.startswith(("lsp-agent/", ".cache/ty/"))
        }

    return read


def sandboxed(agent, use):
    """Only the install needs an approval."""
    commands = ("python", "node", "tool", "cd", "uv run", ".venv/bin/tool")
    allow = [f"shell({command} *)" for command in commands]
    agent.settings |= {"sandbox": {"use": use}, "permissions": {"allow": allow}}
    agent.answers = [ONCE]


def shell(command, **options):
    return call("shell", command=command, **options)


def drafted(result):
    return sorted(file.path for file in result.review.files)


def installs(agent):
    return [entry.install for entry in agent.entries(Drafted) if entry.install]


async def synced(agent, result):
    agent.answers = [SYNC]
    await agent.accept(result)
    notice = await agent.until(lambda event: isinstance(event, Notice) and "Running" not in event.message)
    assert notice.message == "Your environment is up to date."
    return agent.questions[-1].detail


@everywhere
async def test_a_bump_is_installed_once_for_checkers_commands_and_tests(agent, root, model, use, users_files):
    uv_project(root, '[project.optional-dependencies]\ncli = ["tool"]\n')
    before = users_files()
    sandboxed(agent, use)
    agent.settings["tests"] = {"command": "python -c 'import app; assert app.PAGE == \"2.0\"'"}
    commands = "uv run python -c 'import app; print(app.PAGE)'; tool; .venv/bin/tool"
    agent.answers += [ONCE] * (use == "unsandboxed") * 2
    model.script(BUMP, MEND, shell(commands), say("Upgraded."))

    result = await agent.run("Upgrade netlib")

    assert (
        agent.questions[0].detail == "uv sync --extra=cli\n\npyproject.toml: netlib ==2.0 (1.0 is installed)"
    )
    assert sum("install" in question.text for question in agent.questions) == 1
    assert [checked.report.verdict for checked in agent.entries(Checked)][:2] == ["failing", "verified"]
    assert "2.0\n2.0\n2.0\n" in agent.results[-1]
    assert drafted(result) == ["pyproject.toml", "src/app/__init__.py", "uv.lock"]
    assert (await agent.app._sessions.open[result.session].review()).tests.status == "passed"
    assert users_files() == before

    assert await synced(agent, result) == "uv sync --extra=cli"
    assert as_the_user(root, root / ".venv/bin/tool") == "2.0\n"


@everywhere
async def test_an_approved_uv_add_needs_no_second_approval(agent, root, model, use, users_files):
    uv_project(root)
    before = users_files()
    sandboxed(agent, use)
    uses_it = edit("src/app/__init__.py", "\n\nPAGE", '\nimport slugs\n\nNAME = slugs.slug("A")\nPAGE')
    model.script(shell("uv add slugs", network=True), uses_it, say("Added."))

    result = await agent.run("Add slugs")

    assert [question.detail for question in agent.questions] == ["uv add slugs"]
    assert result.verdict == "verified"
    assert (installs(agent), drafted(result)) == (
        ["done"],
        ["pyproject.toml", "src/app/__init__.py", "uv.lock"],
    )
    assert users_files() == before


async def test_pip_keeps_what_the_user_installed_and_removes_what_the_draft_does(
    agent, root, model, users_files
):
    write(root, {"api/requirements.txt": "netlib==1.0\nslugs\n", "api/a.py": ""})
    as_the_user(root / "api", sys.executable, "-m", "venv", ".venv")
    as_the_user(root / "api", ".venv/bin/pip", "install", "-r", "requirements.txt", "tool")
    before = users_files()
    sandboxed(agent, "unsandboxed")
    change = edit("api/requirements.txt", "netlib==1.0\nslugs\n", "netlib==2.0\n")
    model.script(change, shell("cd api; tool; python -m slugs"), shell("pip install slugs"), say("Done."))

    result = await agent.run("Upgrade")

    assert "2.0\n" in agent.results[1]
    assert "No module named slugs" in agent.results[1]
    assert "would change the user's own environment" in agent.results[2]
    assert users_files() == before
    assert (await synced(agent, result)).splitlines() == [
        ".venv/bin/python -m pip install -r requirements.txt (in api)",
        "api/.venv/bin/python -m pip uninstall -y slugs",
    ]


@pytest.mark.parametrize("use", ["overlay", "copy"])
async def test_a_new_dependency_can_bring_a_program(agent, root, model, use):
    write(root, {"requirements.txt": "netlib==1.0\n", "a.py": ""})
    # So that bin/python is a link to bin/python3, which makes that folder look like a toolchain's.
    as_the_user(root, Path(sys.executable).with_name("python3"), "-m", "venv", ".venv")
    as_the_user(root, ".venv/bin/pip", "install", "-r", "requirements.txt")
    sandboxed(agent, use)
    model.script(edit("requirements.txt", "1.0\n", "1.0\ntool\n"), shell("tool"), say("Done."))

    await agent.run("Add the tool")

    assert (installs(agent), "\n1.0\n" in agent.results[1]) == (["done"], True)


async def test_a_command_in_the_reply_that_edits_a_manifest_has_the_new_version(agent, root, model):
    uv_project(root)
    sandboxed(agent, "overlay")
    model.script(calls(BUMP, shell("python -c 'import netlib; print(netlib.get(\"\"))'")), MEND, say("Done."))

    await agent.run("Upgrade")

    assert "\n2.0\n" in agent.results[1]


@pytest.mark.parametrize("language", ["python", "node"])
async def test_the_model_reads_the_version_of_a_library_that_the_draft_has(agent, root, model, language):
    if language == "python":
        uv_project(root)
        (file,) = root.glob(".venv/lib/*/site-packages/netlib/__init__.py")
        write(root, {"src/app/__init__.py": ""})
        bump, name = BUMP, "library:netlib/__init__.py"
    else:
        node_workspace(root, "npm")
        file = root / "node_modules/pad/index.js"
        bump, name = edit("packages/web/package.json", "1.0.0", "2.0.0"), "library:pad/index.js"
    sandboxed(agent, "overlay")
    reads = (call("read", path=path) for path in (name, file.relative_to(root).as_posix()))
    model.script(bump, calls(*reads, call("search", path=name, query="'")), say("Read."))

    await agent.run("Upgrade")

    assert ["'2.0" in text for text in agent.results[1:]] == [True] * 3


async def test_a_rule_on_the_users_environment_holds_for_the_drafts(agent, root, model):
    uv_project(root)
    sandboxed(agent, "overlay")
    agent.settings["permissions"]["deny"] = ["read(.venv/lib/*/site-packages/netlib/__init__.py)"]
    model.script(MEND, BUMP, call("search", path="library:netlib", query="return"), say("It is denied."))

    await agent.run("Upgrade")

    assert ("not_permitted" in agent.results[2], "'2.0'" in model.requests[-1].text) == (True, False)


@pytest.mark.parametrize("is_denied", [False, True])
@pytest.mark.parametrize("language", ["python", "node"])
async def test_a_question_after_an_upgrade_is_shown_the_drafts_library(
    agent, root, model, monkeypatch, language, is_denied
):
    agent.settings["sandbox"] = {"readable": [str(TOOLS.resolve())]}
    if language == "python":
        uv_project(root)
        bump, user, library = BUMP, "src/app/__init__.py", ".venv/lib/*/site-packages/netlib/**"
        old, new = "proxies: object", "def get(url: str) ->"
    else:  # with a compiler that has no language server
        compiler = root.parent / "programs/tsc"
        compiler.parent.mkdir()
        compiler.symlink_to(download("typescript5/node_modules/.bin/tsc").resolve())
        monkeypatch.setenv("PATH", os.pathsep.join([str(compiler.parent), os.environ["PATH"]]))
        user, library = "packages/web/a.ts", "node_modules/pad/**"
        write(root, {"packages/web/tsconfig.json": "{}", user: 'import { pad } from "pad";\npad("a", 1);\n'})
        node_workspace(root, "npm")
        bump = edit("packages/web/package.json", "1.0.0", "2.0.0")
        old, new = "width?: number", "pad(text: string): string"
    agent.settings["permissions"] = {"deny": [f"read({library})"] if is_denied else []}
    agent.answers = [ONCE]
    model.script(bump, say("Upgraded."), say("It breaks a call."), say("A parameter is gone."), say("Yes."))
    session = (await agent.run("Upgrade")).session

    await agent.run(f"Why does {user}:{2 if language == 'node' else 3} fail?", session=session)

    told = model.requests[3].tail
    assert (old in told, new in told) == (False, not is_denied)


@pytest.mark.parametrize("is_denied", [False, True])
async def test_a_definition_lies_in_the_drafts_library(agent, root, model, is_denied):
    uv_project(root)
    agent.settings["permissions"] = {"deny": ["read(.venv/**/netlib/**)"] if is_denied else []}
    agent.answers = [ONCE]
    model.script(
        MEND, BUMP, use_tool("definition", path="src/app/__init__.py", line=3, symbol="get"), say("Seen.")
    )

    await agent.run("Upgrade")

    assert ("def get(url: str) ->" in agent.results[-1]) is not is_denied
    assert "proxies" not in agent.results[-1]


async def test_tests_that_lack_the_drafts_dependencies_do_not_go_back_to_the_model(agent, root, model):
    uv_project(root)
    agent.settings["tests"] = {"command": "python -c 'import app'"}
    agent.answers = [DENY]
    model.script(
        edit("pyproject.toml", '"netlib==1.0"', '"netlib==1.0", "slugs"'),
        edit("src/app/__init__.py", "import netlib", "import netlib\nimport slugs", done="Added."),
    )

    await agent.run("Add slugs")

    tests = agent.entries(Tested)[-1].run
    assert (tests.status, len(model.requests)) == ("failed", 2)
    assert "dependencies are not installed" in tests.headline


async def test_a_bump_in_a_uv_workspace_reaches_the_members_that_use_it(agent, root, model):
    build = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
    for name, needs in (("core", "netlib==1.0"), ("web", "core")):
        project = f'[project]\nname = "{name}"\nversion = "1"\ndependencies = ["{needs}"]\n'
        write(root, {f"{name}/pyproject.toml": project + build, f"{name}/src/{name}/__init__.py": ""})
    workspace = '[tool.uv]\nworkspace.members = ["core", "web"]\nsources.core.workspace = true\n'
    write(root, {"pyproject.toml": workspace, "web/src/web/a.py": 'import netlib\n\nnetlib.get("a", None)\n'})
    as_the_user(root, "uv", "sync", "--all-packages")
    as_the_user(root, "uv", "pip", "install", "--python", ".venv", "slugs")
    agent.answers = [ONCE]
    model.script(edit("core/pyproject.toml", "==1.0", "==2.0"), say("Upgraded."), say("It breaks web."))

    result = await agent.run("Upgrade netlib")

    assert agent.questions[0].detail.startswith("uv sync --inexact --all-packages\n")
    assert [found.path for found in result.report.new_errors] == ["web/src/web/a.py"]


def node_workspace(root, manager):
    own = "workspace:*" if manager == "pnpm" else "*"
    web = {"name": "web", "dependencies": {"pad": "1.0.0", "lib": own}}
    files = {
        "package.json": json.dumps({"private": True, "workspaces": ["packages/*"]}),
        "packages/web/package.json": json.dumps(web),
        "packages/lib/package.json": json.dumps({"name": "lib", "version": "1.0.0"}),
        "packages/lib/index.js": "exports.word = 'saved';\n",
    }
    write(root, files | ({"pnpm-workspace.yaml": "packages: [packages/*]\n"} if manager == "pnpm" else {}))
    as_the_user(root, manager, "install")


@pytest.mark.parametrize(
    ("manager", "use", "command"),
    [
        ("npm", "copy", None),
        ("pnpm", "overlay", None),
        ("npm", "overlay", "npm install pad@2.0.0 -w web"),
        ("npm", "unsandboxed", "npm install pad@2.0.0 -w web"),
        ("pnpm", "copy", "cd packages/web && pnpm add pad@2.0.0"),
    ],
)
async def test_a_node_workspace_gets_its_own_modules(agent, root, model, manager, use, command, users_files):
    node_workspace(root, manager)
    before = users_files()
    sandboxed(agent, use)
    agent.answers += [ONCE]  # inline code is never covered by a rule
    model.script(
        shell(command, network=True) if command else edit("packages/web/package.json", "1.0.0", "2.0.0"),
        edit("packages/lib/index.js", "saved", "drafted"),
        shell("""cd packages/web && node -p 'require("pad").pad() + require("lib").word'"""),
        say("Upgraded."),
    )

    result = await agent.run("Upgrade pad")

    lock = "pnpm-lock.yaml" if manager == "pnpm" else "package-lock.json"
    assert "2.0.0drafted" in agent.results[-1]
    assert (installs(agent), lock in drafted(result)) == (["done"], True)
    assert "install-" not in result.diff  # npm names a lock file after its folder
    assert sum("node -p" not in question.detail for question in agent.questions) == 1
    assert users_files() == before


@pytest.mark.parametrize(
    ("checker", "use"), [("mypy", "copy"), ("pyright", "overlay"), ("tsc", "overlay"), ("tsc", "copy")]
)
async def test_the_projects_own_checker_judges_by_the_new_version(
    agent, root, model, monkeypatch, checker, use
):
    programs = download("python-checkers/bin" if checker == "mypy" else "typescript7/node_modules/.bin")
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], str(programs.resolve())]))
    if checker == "tsc":
        write(
            root,
            {
                "packages/web/tsconfig.json": "{}",
                "packages/web/a.ts": 'import { pad } from "pad";\npad("a", 1);\n',
            },
        )
        node_workspace(root, "pnpm")
        steps = edit("packages/web/package.json", "1.0.0", "2.0.0"), edit("packages/web/a.ts", ", 1", "")
    else:
        uv_project(
            root, "[tool.mypy]\n" if checker == "mypy" else '[tool.pyright]\nvenvPath = "."\nvenv = ".venv"\n'
        )
        steps = BUMP, MEND
    agent.settings["sandbox"] = {"use": use, "readable": [str(TOOLS.resolve())]}
    agent.answers = [ONCE]
    model.script(*steps, say("Upgraded."))

    result = await agent.run("Upgrade")

    assert [checked.report.verdict for checked in agent.entries(Checked)][:2] == ["failing", "verified"]
    assert checker in " ".join(result.report.checkers)


async def test_a_refusal_holds_for_the_same_manifests_until_a_rule_allows_them(agent, root, model, index):
    uv_project(root)
    agent.answers, asked_of_the_index = [DENY], len(index.paths)
    model.script(BUMP, MEND, say("Upgraded."), say("Still."), say("Now."))
    session = (await agent.run("Upgrade netlib")).session
    assert ["The user declined" in request.tail for request in model.requests] == [False, True, False]
    await agent.restart()
    result = await agent.run("Go on", session=session)
    assert (result.verdict, "1.0 is installed" in result.report.reason) == ("unchecked", True)
    assert (len(agent.questions), installs(agent), len(index.paths)) == (1, ["refused"], asked_of_the_index)

    agent.settings["permissions"] = {"allow": ["network(uv sync *)"]}
    result = await agent.run("Go on", session=session)

    assert (len(agent.questions), installs(agent), result.verdict) == (1, ["refused", "done"], "verified")


async def test_a_lock_file_leaves_the_draft_with_the_change_that_brought_it(agent, root, model):
    uv_project(root)
    agent.answers = [ONCE]
    model.script(BUMP, edit("pyproject.toml", "==2.0", "==1.0"), say("It would break the app."))

    result = await agent.run("Upgrade netlib")

    assert (drafted(result), len(agent.questions)) == ([], 1)
    assert "uv.lock leaves the draft" in model.requests[2].tail


async def test_the_model_hears_what_its_own_install_lacks(agent, root, model):
    uv_project(root)
    sandboxed(agent, "overlay")
    agent.settings["permissions"]["allow"].append("shell(uv add *)")
    model.script(shell("uv add --offline slugs"), shell("uv pip install slugs", network=True), say("No."))

    await agent.run("Add slugs")

    assert "set network to download" in agent.results[0]
    assert "only what the manifests name" in agent.results[1]


async def test_a_resumed_session_finds_its_environment_until_it_is_pruned(agent, root, model):
    uv_project(root)
    agent.answers = [ONCE]
    own_bump = edit("pyproject.toml", 'version = "1"', 'version = "2"')
    model.script(BUMP, MEND, say("Upgraded."), own_bump, shell("ls .venv/lib/*/site-packages"), say("Seen."))
    session = (await agent.run("Upgrade netlib")).session
    await agent.restart()

    result = await agent.run("Look", session=session)

    assert ("netlib-2.0" in agent.results[-1], installs(agent)) == (True, ["done"])
    agent.answers = [NOT_NOW]
    await agent.accept(result)
    notice = await agent.until(lambda event: isinstance(event, Notice))
    assert notice.message == "To update your own environment, run: uv sync"
    await asyncio.to_thread(prune, root, 1)
    assert [*Home.locate().cache.glob("environments/*/install-*")]
    await asyncio.to_thread(prune, root, 0)
    assert not [*Home.locate().cache.glob("environments/*/*")]


async def test_the_model_hears_of_a_failed_install_before_its_turn_ends(agent, root, model):
    uv_project(root)
    agent.answers = [ONCE]
    model.script(edit("pyproject.toml", "==1.0", "==9.9", done="Upgraded."), say("There is no such version."))

    result = await agent.run("Upgrade netlib")

    assert (installs(agent), result.summary) == (["failed"], "There is no such version.")
    assert "could not be installed: `uv sync` failed" in model.requests[1].tail
    assert "no version of netlib==9.9" in " ".join(model.requests[1].tail.split())
    assert not [*Home.locate().cache.glob("environments/*/install-*")]


async def test_an_install_gets_no_other_key_and_keeps_to_the_tasks_paths(agent, root, model, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "dummy-other-token")
    script = 'test -z "$GITHUB_TOKEN$OPENAI_API_KEY$ANTHROPIC_API_KEY"'
    write(root, {"package.json": json.dumps({"dependencies": {}, "scripts": {"postinstall": script}})})
    write(root, {".npmrc": "; ${OPENAI_API_KEY}\n"})
    as_the_user(root, "npm", "install", "--ignore-scripts")
    agent.answers = [ONCE]
    model.script(edit("package.json", "{}", '{"trim": "1"}', done="Added."))

    result = await agent.run("Add trim", path_scope=PathScope(editable=("/package.json",)))

    assert (installs(agent), drafted(result)) == (["done"], ["package.json"])
    assert "package-lock.json is now out of date" in agent.entries(Drafted)[0].summary
