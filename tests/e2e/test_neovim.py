import json
import subprocess
from pathlib import Path

import pytest

from lsp_agent.process import bundled_program
from tests.support.cli import COMMAND
from tests.support.environment import program
from tests.support.files import contents
from tests.support.scenario import edit

pytestmark = pytest.mark.slow


def test_neovim_with_no_plugin_fixes_an_unsaved_buffer(shop, model):
    model.script(edit("shop/item.py", '"😀"', "0", done="The size is a number."))
    before = contents(shop)
    config = {"agent": [*COMMAND, "serve"], "checker": [str(bundled_program("ty", "ty")), "server"]}
    script = Path(__file__).with_name("plain_neovim.lua")

    command = [program("nvim"), "--headless", "--clean", "-n", "-l", script, json.dumps(config)]
    ran = subprocess.run(command, cwd=shop, capture_output=True, text=True, timeout=200, check=False)

    assert ran.returncode == 0, ran.stderr
    result = json.loads(ran.stdout)
    assert result["question"].startswith("lsp-agent: verified.")
    assert result["fixed"].endswith("    quantity: int = 1\n    größe: int = 0")
    assert (result["modified"], result["undo_restores"]) == (True, True)
    assert contents(shop) == before
