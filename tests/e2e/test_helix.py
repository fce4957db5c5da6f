import json
import re
import subprocess
import time

import pytest

from tests.support.cli import COMMAND
from tests.support.environment import REPOSITORY, program
from tests.support.files import BROKEN, CART, MENDED, write
from tests.support.scenario import mend_cart
from tests.support.scenes import on_the_real_tree

pytestmark = pytest.mark.slow


def documented_settings():
    """Those of the manual, with our own command in them and no other server."""
    settings = re.search(
        r"## Helix.*?```toml\n(.*?)```", (REPOSITORY / "docs/editors.md").read_text(), re.DOTALL
    )[1]
    settings = settings.replace('command = "lsp-agent"', f"command = {json.dumps(COMMAND[0])}")
    return settings.replace('["serve"]', json.dumps([*COMMAND[1:], "serve"])).replace('"ty", "ruff", ', "")


class Screen:
    def __init__(self, socket):
        self._command = [program("tmux"), "-S", socket, "-f", "/dev/null"]

    def tmux(self, *words):
        return subprocess.run([*self._command, *words], capture_output=True, text=True, check=True).stdout

    def shows(self, text, seconds):
        deadline = time.monotonic() + seconds
        while text not in self.tmux("capture-pane", "-p"):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)  # a terminal can only be polled
        return True

    def expect(self, text):
        assert self.shows(text, 60), self.tmux("capture-pane", "-p")

    def pick(self, title):
        """The menu is opened again for as long as the server is starting."""
        for _ in range(20):
            self.tmux("send-keys", "Space", "a")
            if self.shows(title, 5):
                break
            self.tmux("send-keys", "Escape")
        lines = self.tmux("capture-pane", "-p").splitlines()
        rows = [line for line in lines if re.search("with agent|the agent's edit to|: touch made", line)]
        place = next(index for index, row in enumerate(rows) if title in row)
        self.tmux("send-keys", *["Down"] * place, "Enter")


def test_helix_approves_fixes_shows_the_diff_and_accepts(shop, model, scrubbed_environment, tmp_path_factory):
    write(scrubbed_environment, {".config/helix/languages.toml": documented_settings()})
    write(shop, {"pyproject.toml": ""})
    model.script(on_the_real_tree("touch made"), mend_cart())
    screen = Screen(tmp_path_factory.mktemp("tmux") / "socket")
    screen.tmux("new-session", "-d", "-x", "160", "-y", "40", "-c", shop, program("hx"), "shop/cart.py:12:17")
    try:
        screen.expect("item_count")
        screen.pick("Fix with agent: Return type")
        screen.expect("lsp-agent needs you")
        screen.pick("Show the agent's question")
        screen.expect("| touch made")
        screen.tmux("send-keys", ":buffer-close", "Enter")
        screen.expect("def total")
        screen.pick("Allow once")
        screen.expect("lsp-agent: verified.")
        assert (shop / "made").exists()
        screen.pick("Show the diff")
        screen.expect(f"+        {MENDED}")
        assert (shop / "shop/cart.py").read_text() == CART

        screen.tmux("send-keys", ":buffer-close", "Enter")
        screen.expect("def total")
        screen.pick("Accept the")
        screen.expect("cart.py [+]")
        screen.tmux("send-keys", ":write", "Enter")
        screen.expect("written")
    finally:
        screen.tmux("kill-server")

    assert (shop / "shop/cart.py").read_text() == CART.replace(BROKEN, MENDED)
