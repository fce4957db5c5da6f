import json
import shutil
import sys
import zipfile

import pytest

from lsp_agent import __version__
from tests.support.files import BROKEN
from tests.support.model_server import say
from tests.support.scenario import mend_cart
from tests.vscode.code_server import EXTENSION, SERVER
from tests.vscode.window import expect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]

INSTALL_SECONDS = 600


def test_with_no_model_the_panel_is_a_welcome_and_a_fix_is_retried_with_the_key(window):
    window.run("LSP Agent: Remove API Key")
    window.pick("OPENAI_API_KEY")
    expect(window.panel.get_by_role("note")).to_contain_text("set an API key")
    window.button("Use a VS Code Model").click()
    offered = window.quick_input.locator(".monaco-list-row", has_text="vscode:")
    expect(offered).to_contain_text(["scripted/seeing90,000 tokens", "scripted/blind64,000 tokens"])
    window.press("Escape")
    window.button("Get Started").click()
    expect(window.editor).to_contain_text("Use a model that VS Code already has")
    window.open("shop/cart.py")
    window.model.script(mend_cart())

    window.code_action(BROKEN, "Fix with agent")
    expect(window.panel.locator(".report")).not_to_contain_text("_KEY")
    window.button("Set API Key and Retry").click()
    window.enter_key()

    expect(window.controls).to_contain_text("verified")
    expect(window.status).not_to_contain_text("needs you")
    on_disk = (file.read_bytes() for file in window.server.home.glob("data/**/*") if file.is_file())
    assert not any(window.model.key.encode() in content for content in on_disk)


def test_a_missing_server_leads_to_one_message_that_installs_the_carried_wheel(window):
    window.server.configure({"lspAgent.serverPath": ""})

    expect(window.status).to_contain_text("Set up Agent")
    expect(window.toasts).to_have_count(1)
    expect(window.toasts.get_by_role("button", name="Install Server")).to_be_visible()
    expect(window.button("Install Server")).to_be_visible()
    with zipfile.ZipFile(EXTENSION / "lsp-agent.vsix") as vsix:
        assert f"extension/wheel/lsp_agent-{__version__}-py3-none-any.whl" in vsix.namelist()
        assert json.loads(vsix.read("extension/package.json"))["version"] == __version__

    (window.server.programs / "python3").symlink_to(sys.executable)
    window.server.let_pip_find_packages()

    window.toasts.get_by_role("button", name="Install Server").click()

    expect(window.status).to_have_text("Agent", timeout=INSTALL_SECONDS * 1000)
    (installed,) = window.server.home.glob("data/User/globalStorage/*/servers")
    assert str(installed) in window.server.agent()[1]
    window.model.script(say("Installed."))
    window.send("Hello")
    expect(window.panel.locator(".answer")).to_have_text("Installed.")
    use_the_configured_server(window)
    shutil.rmtree(installed)


@pytest.mark.parametrize("folder", ["bin", ".local/bin"])
def test_the_server_is_found_on_path_and_where_pipx_puts_it(window, folder):
    link = window.server.home / folder / SERVER.name
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(SERVER)

    window.server.configure({"lspAgent.serverPath": ""})

    window.until(lambda: str(link) in window.server.agent()[1])
    expect(window.status).to_have_text("Agent")
    use_the_configured_server(window)
    link.unlink()


def test_a_server_that_is_written_to_before_its_crash_is_noticed_restarts(window):
    """The launcher holds the output open, so that a failed write is always the first sign."""
    launcher = window.server.programs / "launcher"
    launcher.write_text(f'#!/bin/sh\n"{SERVER}" "$@" || exec sleep 30 <&-\n')
    launcher.chmod(0o755)
    use_the_configured_server(window, through=launcher)
    expect(window.status).to_have_text("Agent")
    crashed = window.server.agent()[0]

    def restarts_on_typing():
        window.press("Space")
        return window.server.has_replaced(crashed)

    window.server.crash_agent()
    window.until(restarts_on_typing)

    window.model.script(say("Still here."))
    window.send("Hello")
    expect(window.panel.locator(".answer")).to_have_text("Still here.")
    use_the_configured_server(window)


def use_the_configured_server(window, through=SERVER):
    previous = window.server.agent()[0]
    window.server.configure({"lspAgent.serverPath": str(through)})
    window.until(lambda: window.server.has_replaced(previous) and str(SERVER) in window.server.agent()[1])
    expect(window.status).not_to_contain_text("starting")
