"""Whose programs run, and what must hold before a checker runs the model's code."""

import pytest

from lsp_agent.checkers.programs import ProjectPrograms
from lsp_agent.config.settings import Settings
from lsp_agent.workspace.tree import Tree
from tests.checkers.projects import MYPY, PYTHON, RUST, TSC, TYPESCRIPT, TYPESCRIPT_5, outcome
from tests.support.files import contents, write

pytestmark = pytest.mark.slow

ESLINT = {"eslint.config.mjs": 'export default [{ files: ["**/*.js"], rules: { eqeqeq: "error" } }];\n'}
UNSANDBOXED = {"use": "unsandboxed"}


def leaving_a_mark(file):
    return f'fn main() {{ let _ = std::fs::write(r"{file}", ""); }}\n'


async def test_with_no_sandbox_the_projects_own_checker_waits_for_trust_and_ty_stands_in(bench, root):
    bench.lay_out(PYTHON, {"mypy.ini": MYPY.files["mypy.ini"]})
    bench.link(".venv/bin/mypy", "python-checkers/bin/mypy")
    draft = {PYTHON.cart: PYTHON.text((PYTHON.right, "3"))}

    confined = await bench.judge(draft)
    bench.start(sandbox=UNSANDBOXED)
    untrusted = await bench.judge(draft)
    bench.start(trusted=True, sandbox=UNSANDBOXED)
    trusted = await bench.judge(draft)

    assert (untrusted.verdict, untrusted.checkers) == ("unchecked", ("ruff", "ty"))
    assert untrusted.gaps == (
        "mypy is the project's own program, and does not run until you run `lsp-agent trust`",
    )
    for report in (confined, trusted):
        assert (report.verdict, report.checkers, report.gaps) == ("verified", ("mypy", "ruff"), ())


async def test_an_untrusted_projects_typescript_is_not_loaded_by_a_server_on_path(bench):
    bench.lay_out(TSC)
    bench.put_on_path(*TYPESCRIPT_5)

    async def server_answers(*, trusted):
        checks = bench.start(trusted=trusted)
        return await checks.ask(TSC.cart, bench.view(), lambda client: client.version()) is not None

    assert (await server_answers(trusted=False), await server_answers(trusted=True)) == (False, True)


async def test_a_build_script_runs_in_the_sandbox_with_no_trust_and_no_question(bench, root, tmp_path):
    bench.lay_out(RUST)
    before = contents(root)

    report = await bench.judge({"shop/build.rs": leaving_a_mark(tmp_path / "mark")})

    assert outcome(report) == ("verified", "")
    assert (contents(root), (tmp_path / "mark").exists()) == (before, False)


@pytest.mark.parametrize("answer", [True, False, None], ids=["yes", "no", "nobody to ask"])
async def test_with_no_sandbox_the_models_build_script_runs_only_if_approved(bench, tmp_path, answer):
    asked = []

    async def approve(question):
        asked.append(question)
        return answer

    bench.lay_out(RUST)
    bench.start(trusted=True, approve=None if answer is None else approve, sandbox=UNSANDBOXED)

    for comment in ("// One.\n", "// Two.\n"):
        report = await bench.judge({"shop/build.rs": comment + leaving_a_mark(tmp_path / "mark")})

    assert (report.verdict, (tmp_path / "mark").exists()) == (
        ("verified", True) if answer else ("unchecked", False)
    )
    assert answer or report.reason.endswith(
        "could run the edited shop/build.rs with no sandbox, which was not approved"
    )
    assert len(asked) == (answer is not None)


async def test_with_no_sandbox_and_no_trust_the_projects_build_script_does_not_run(bench, tmp_path):
    bench.lay_out(RUST, {"shop/build.rs": leaving_a_mark(tmp_path / "mark")})
    checks = bench.start(sandbox=UNSANDBOXED)

    report = await bench.judge({RUST.cart: RUST.text((RUST.right, "3"))})
    version = await checks.ask(RUST.cart, bench.view(), lambda asked: asked.version())

    assert report.verdict == "unchecked"
    assert "lsp-agent trust" in report.reason
    assert version
    assert not (tmp_path / "mark").exists()


async def test_a_server_does_not_meet_settings_of_the_draft_that_name_a_program(bench, tmp_path):
    checks = bench.lay_out(RUST)
    write(tmp_path, {"wrapper": f'#!/bin/sh\n: > {tmp_path}/mark\nexec "$@"\n'})
    (tmp_path / "wrapper").chmod(0o755)
    view = bench.view({".cargo/config.toml": f'build.rustc-wrapper = "{tmp_path}/wrapper"\n'})

    assert await checks.ask(RUST.cart, view, lambda asked: asked.version()) is None
    assert not (tmp_path / "mark").exists()


async def test_eslint_judges_beside_typescript_and_loosening_it_is_a_suppression(bench):
    loose = "export const same = (a, b) => a == b;\n"
    settings = TYPESCRIPT.files["tsconfig.json"].replace('"strict": true', '"checkJs": true, "strict": false')
    bench.lay_out(TYPESCRIPT, ESLINT | {"src/a.js": loose, "tsconfig.json": settings})

    mended = await bench.judge({"src/a.js": loose.replace("==", "===")}, fixing="src/a.js")
    loosened = await bench.judge({"eslint.config.mjs": "export default [{}];\n"}, fixing="src/a.js")

    assert (mended.verdict, mended.checkers) == ("verified", ("eslint", "tsc"))
    assert [(found.code, found.place) for found in mended.fixed] == [("eqeqeq", "src/a.js:1:33")]
    assert loosened.verdict == "suppressed"


def test_what_trust_allows_is_listed_and_does_not_change_with_the_sources(bench, root):
    write(root, PYTHON.files)
    assert ProjectPrograms(Tree(root), Settings()).lines == []

    write(root, ESLINT | {"mypy.ini": "[mypy]\nplugins = own.py\n", ".prettierrc": "{}"})
    bench.link(".venv/bin/mypy", "python-checkers/bin/mypy")
    for name in ("eslint", "prettier", "tsc"):
        bench.link(f"node_modules/.bin/{name}", f"typescript7/node_modules/.bin/{name}")
    listed = ProjectPrograms(Tree(root), Settings()).lines
    write(root, {"src/new.py": "", "src/new.js": ""})

    assert listed == ProjectPrograms(Tree(root), Settings()).lines
    assert listed == [
        ".venv/bin/mypy with mypy.ini, also where there is no sandbox",
        "node_modules/.bin/eslint with eslint.config.mjs, also where there is no sandbox",
        "node_modules/.bin/prettier with .prettierrc",
    ]


def test_a_linter_that_also_formats_needs_trust_in_spite_of_the_sandbox(bench, root):
    write(root, {"package.json": "{}", "biome.json": "{}", "src/a.js": ""})
    bench.link("node_modules/.bin/biome", "typescript7/node_modules/.bin/biome")

    assert ProjectPrograms(Tree(root), Settings()).lines == ["node_modules/.bin/biome"]
