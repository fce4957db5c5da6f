"""A repository with several packages, and the interpreter that is selected in Neovim."""

import pytest

from tests.neovim.driver import Neovim
from tests.support.cli import lsp_agent
from tests.support.environment import download, program
from tests.support.files import git, write
from tests.support.full_stack import BACKEND, FILES, FRONTEND, lay_out, make_environment

pytestmark = pytest.mark.slow


@pytest.fixture
def python(tmp_path):
    return make_environment(tmp_path / "environment")


def fix_and_accept(nvim, root, fault):
    nvim.api.funcs.search(rf"\V{fault.wrong}")
    nvim.type("gra")
    nvim.pick("Fix with agent")
    nvim.sees(fault.right, "✓ verified")
    nvim.run("LspAgent accept all")
    nvim.until(lambda: fault.is_mended(root))


def test_from_the_backends_folder_both_packages_are_fixed_in_one_project(root, model, python):
    lay_out(root)
    model.script(BACKEND.fix(), FRONTEND.fix())

    with Neovim(program("nvim"), root / "backend", settings={"python": str(python)}) as nvim:
        for fault in (BACKEND, FRONTEND):
            nvim.open(str(root / fault.path))
            fix_and_accept(nvim, root, fault)

    assert len(lsp_agent(root, "sessions", "--json").json) == 2


def activate(nvim, python):
    nvim.lua("vim.env.VIRTUAL_ENV = ...", str(python.parents[1]))


def start_pyright(nvim, python):
    command = [program("node"), str(download("typescript7/node_modules/.bin/pyright-langserver")), "--stdio"]
    config = {"name": "pyright", "cmd": command, "settings": {"python": {"pythonPath": str(python)}}}
    nvim.lua("vim.lsp.start(...)", config)
    nvim.until(lambda: nvim.lua("return #vim.lsp.get_clients({ name = 'pyright' }) > 0"))


@pytest.mark.parametrize("select", [activate, start_pyright])
def test_an_interpreter_that_is_selected_while_the_server_runs_is_used(root, model, python, select):
    write(root, FILES)
    git(root, "init")
    model.script(BACKEND.fix())

    with Neovim(program("nvim"), root) as nvim:
        nvim.open(BACKEND.path)
        select(nvim, python)
        fix_and_accept(nvim, root, BACKEND)
