"""Checkers from the settings."""

import pytest
from pydantic import ValidationError

from lsp_agent.config.settings import CheckerSettings
from tests.checkers.projects import CPP, OLDER_SERVER, PYTHON, outcome
from tests.support.environment import program

pytestmark = pytest.mark.slow


def only(bench, project, **checker):
    bench.lay_out(project)
    bench.start(checkers={project.checker: {"enabled": False}, "mine": checker})


async def walk(bench, project):
    drafts = (project.text(*project.retyped), project.text((project.right, "3")))
    return [outcome(await bench.judge({project.cart: text})) for text in drafts]


async def test_a_server_that_only_pushes_gives_a_verdict_only_with_a_probe(bench):
    clangd = {
        "command": ["clangd", "--use-dirty-headers", "--background-index=0"],
        "extensions": [".h", ".cpp"],
    }

    only(bench, CPP, **clangd)
    reason = "mine only pushes diagnostics: set checkers.mine.probe to tell when it is done"
    assert await walk(bench, CPP) == [("unchecked", reason)] * 2

    bench.start(checkers={"clangd": {"enabled": False}, "mine": clangd | {"probe": 'int probe = "";'}})
    assert await walk(bench, CPP) == [("failing", [CPP.user]), ("verified", "")]


async def test_a_server_that_pushes_syntax_errors_first_is_waited_for(bench):
    bench.lay_out(OLDER_SERVER)
    mine = {
        "command": ["typescript-language-server", "--stdio"],
        "extensions": [".ts"],
        "probe": "probe_undefined;",
        "options": {"disableAutomaticTypingAcquisition": True},
    }
    bench.start(
        checkers={name: {"enabled": False} for name in (OLDER_SERVER.checker, "tsc")} | {"mine": mine}
    )

    assert await walk(bench, OLDER_SERVER) == [("failing", [OLDER_SERVER.user]), ("verified", "")]


async def test_a_command_that_prints_as_compilers_do_needs_no_pattern(bench):
    gcc = ["g++", "-fsyntax-only", "-Iinclude", "{files}"]
    only(bench, CPP, kind="command", command=gcc, extensions=[".h", ".cpp"])

    assert await walk(bench, CPP) == [("failing", [CPP.user]), ("verified", "")]


async def test_a_commands_output_is_read_by_its_pattern(bench):
    pattern = r"^ +(?P<path>.+):(?P<line>\d+):(?P<column>\d+) - (?P<severity>\w+): (?P<message>.+)"
    command = [program("basedpyright"), "--level", "error"]
    only(bench, PYTHON, kind="command", command=command, extensions=[".py"], pattern=pattern)

    assert outcome(await bench.judge({PYTHON.cart: PYTHON.text(*PYTHON.retyped)})) == (
        "failing",
        [PYTHON.user],
    )


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo out of memory >&2; exit 3", "mine failed: out of memory"),
        ("exit 0", "src/shop/cart.py: mine is configured to skip this file"),
        ("exec sleep 60", "mine did not answer within 0.5 s (check_timeout)"),
    ],
    ids=["fails", "checks nothing", "hangs"],
)
async def test_a_commands_silence_is_not_clean(bench, script, reason):
    bench.lay_out(PYTHON)
    mine = {"kind": "command", "command": ["sh", "-c", script], "extensions": [".py"]}
    off = {"enabled": False}
    bench.start(
        checkers={"ty": off, "ruff": off, "mine": mine}, check_timeout=0.5 if "sleep" in script else 60
    )

    assert outcome(await bench.judge({PYTHON.cart: PYTHON.text((PYTHON.right, "3"))})) == (
        "unchecked",
        reason,
    )


@pytest.mark.parametrize("pattern", ["(", r"(?P<path>.+)"])
def test_a_pattern_that_cannot_work_is_refused_with_the_settings(pattern):
    with pytest.raises(ValidationError):
        CheckerSettings(pattern=pattern)
