"""Each built-in checker, for real. A test goes through many drafts: a warm checker is the hard case."""

import re
import shutil

import pytest

from lsp_agent.core.text import Position, PositionMapper
from tests.checkers.projects import (
    ALL,
    BASEDPYRIGHT,
    CPP,
    GO,
    MYPY,
    OLDER_SERVER,
    RUST,
    TYPESCRIPT,
    each,
    outcome,
)
from tests.support.environment import download
from tests.support.files import contents, git, write
from tests.support.scenario import edit

pytestmark = pytest.mark.slow


@each(BASEDPYRIGHT, MYPY, TYPESCRIPT, GO, RUST, CPP)
async def test_a_fix_that_breaks_a_caller_is_fed_back_and_mended(project, bench, agent, model, root):
    for file in (root / "shop").iterdir():
        file.unlink()
    broken = project.text((project.right, project.wrong))
    bench.lay_out(project, {project.cart: broken})
    agent.settings |= bench.settings
    before, retyped = contents(root), project.text(*project.retyped)
    model.script(
        edit(project.cart, broken, retyped, done="Retyped."),
        edit(project.cart, retyped, project.text(), done="Mended."),
    )

    result = await agent.fix(project.cart)

    assert project.checker in model.requests[0].text
    assert project.user in model.requests[1].tail
    assert (result.verdict, result.report.errors_after) == ("verified", 0)
    assert project.checker in result.report.checkers
    assert contents(root) == before
    await agent.accept(result)
    assert agent.text(project.cart) == project.text()


@each(*ALL)
async def test_a_warm_checker_follows_drafts_that_add_move_and_delete_files(project, bench, root):
    bench.lay_out(project)
    before, new_file = contents(root), next(iter(project.added))
    wrong_addition = project.added[new_file].replace(project.right, project.wrong)
    moved = {project.cart: None, re.sub(r"cart\.", "basket.", project.cart): project.text()}

    retyped = await bench.judge({project.cart: project.text(*project.retyped)})
    assert outcome(retyped) == ("failing", [project.user])
    assert {found.source for found in retyped.new_errors} == {project.checker}
    assert outcome(await bench.judge({project.cart: project.text((project.right, "3"))})) == ("verified", "")
    assert outcome(await bench.judge(project.added)) == ("verified", "")
    assert new_file in outcome(await bench.judge(project.added | {new_file: wrong_addition}))[1]
    assert outcome(await bench.judge(moved | project.moved)) == ("verified", "")
    assert (await bench.judge({project.cart: None})).verdict == "failing"
    assert contents(root) == before


@each(*ALL)
async def test_a_checkout_under_a_warm_checker_is_seen(project, bench, root):
    """On the other branch the function has another type, and a file is there that the first one lacks."""
    bench.lay_out(project)
    git(root, "init", "--quiet", "--initial-branch", "first")
    git(root, "add", ".")
    git(root, "commit", "--quiet", "--message", "First")
    git(root, "checkout", "--quiet", "-b", "second")
    write(root, project.added | {project.cart: project.text(*project.retyped)})
    git(root, "add", ".")
    git(root, "commit", "--quiet", "--message", "Second")

    for branch, expected in (("second", [project.user]), ("first", []), ("second", [project.user])):
        git(root, "checkout", "--quiet", branch)
        survey = await bench.checks.survey(bench.view(), [project.user], whole=True)
        assert not survey.failures
        assert [found.path for found in survey.diagnostics if found.severity == "error"] == expected


@each(MYPY, TYPESCRIPT, GO, RUST, CPP)
async def test_silencing_the_checker_is_no_fix(project, bench):
    bench.lay_out(project, {project.cart: project.text((project.right, project.wrong))})

    report = await bench.judge({project.cart: project.text((project.right, project.silenced))}, project.cart)

    assert report.verdict == "suppressed"


@each(MYPY, TYPESCRIPT, OLDER_SERVER, GO, RUST, CPP)
async def test_definition_hover_references_and_rename_work_on_the_draft(project, bench):
    checks = bench.lay_out(project)
    view = bench.view({project.cart: "\n\n" + project.text()})

    def place(path):
        return PositionMapper(view.read(path)).position(view.read(path).lower().index("count("))

    async def questions(asked):
        return (
            *await asked.locate("definition", project.user, [place(project.user)]),
            *await asked.describe(project.user, [place(project.user)]),
            *await asked.locate("references", project.cart, [place(project.cart)]),
            await asked.rename(project.cart, place(project.cart), "Tally"),
        )

    definitions, hover, users, edits = await checks.ask(project.cart, view, questions)

    assert [(found.path, found.range.start) for found in definitions] == [(project.cart, place(project.cart))]
    assert "count" in hover.lower()
    assert project.user in {found.path for found in users}
    renamed = {path: PositionMapper(view.read(path)).apply(its) for path, its in edits.items()}
    assert "Tally(" in renamed[project.cart]
    assert (await bench.judge(renamed)).verdict == "verified"


async def test_the_first_request_leaves_out_typescripts_own_library(bench, agent, model, root):
    source = 'export function count(): number {\n  const word = "two".toUpperCase();\n  return word;\n}\n'
    bench.lay_out(OLDER_SERVER, {OLDER_SERVER.cart: source})
    shutil.copytree(download("typescript5/node_modules/typescript"), root / "node_modules/typescript")
    agent.settings |= bench.settings
    agent.answers = ["Trust"]
    model.script(edit(OLDER_SERVER.cart, "return word", "return word.length", done="Mended."))

    assert (await agent.fix(OLDER_SERVER.cart)).verdict == "verified"
    assert "lib.es5.d.ts" not in model.requests[0].text


async def test_the_users_of_a_macro_on_a_headers_first_line_are_found(bench):
    files = {"include/most.h": "#define N 3\n", "till.cpp": "#include <most.h>\nint total = N;\n"}
    checks = bench.lay_out(CPP, files)

    async def users(asked):
        return await asked.locate("references", "include/most.h", [Position(0, 8)])

    [found] = await checks.ask("include/most.h", bench.view(), users)

    assert [(place.path, place.range.start) for place in found] == [("till.cpp", Position(1, 12))]
