"""A repository with several packages, and the interpreter that is selected in VS Code."""

import pytest

from tests.support.files import write
from tests.support.full_stack import BACKEND, FILES, FRONTEND, lay_out, make_environment
from tests.vscode.window import expect, open_window

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]

# Each comes with an effort of its own, which the panel shows once the server has the new settings.
SELECTIONS = {
    "low": lambda python: {"python.defaultInterpreterPath": python},
    "medium": lambda python: {"lspAgent.python": python},
    "high": lambda python: {"lspAgent.packages": {"backend": {"environment": python}}},
}


@pytest.fixture(scope="module")
def window(tmp_path_factory, driver, vsix):
    root = tmp_path_factory.mktemp("repository").resolve()
    lay_out(root)
    with open_window(driver, tmp_path_factory.mktemp("vscode"), root, vsix) as window:
        window.button("Set API Key").click()
        window.enter_key()
        yield window


def fix_and_accept(window, fault):
    window.model.script(fault.fix())
    window.code_action(fault.wrong, "Fix with agent")
    expect(window.controls).to_contain_text("verified")
    window.button("Accept All").click()
    window.until(lambda: fault.is_mended(window.root))
    expect(window.controls).to_have_count(0)


def test_the_frontend_is_fixed_from_the_editors_own_diagnostic(window):
    window.open(FRONTEND.path)
    expect(window.editor.locator(".squiggly-error")).to_be_visible()

    fix_and_accept(window, FRONTEND)


@pytest.mark.parametrize("effort", SELECTIONS)
def test_the_backend_is_checked_in_the_selected_environment(window, tmp_path, effort):
    python = make_environment(tmp_path / "environment")
    window.server.configure(SELECTIONS[effort](str(python)) | {"lspAgent.effort": effort})
    expect(window.button(f"Effort: {effort}")).to_be_visible()
    write(window.root, {BACKEND.path: FILES[BACKEND.path]})
    window.open(BACKEND.path)

    fix_and_accept(window, BACKEND)
