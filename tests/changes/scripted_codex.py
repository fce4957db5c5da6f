"""Runs Codex on a scripted model, and prints its requests. Both must be in one network namespace."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.speed.agents import AGENTS
from benchmarks.speed.instant_model import InstantModel


def patch(path, old, new):
    text = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
    return "exec", f"await tools.apply_patch({json.dumps(text)});"


with InstantModel() as model:
    for name, text in AGENTS["Codex"].home_files.items():
        (Path.home() / name).write_text(text.replace("{url}", model.url))
    model.script += [
        patch("shop/cart.py", "    def item_count(self) -> int:", "    def count(self) -> int:"),
        "Renamed.",
        patch("shop/report.py", "    return cart.item_count() > 5", "    return cart.count() > 5"),
        "Mended the caller.",
    ]
    # A user trusts the hook in Codex's own interface. This flag is its documented way for automation.
    command = [sys.argv[1], "exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust", "Rename it"]
    variables = os.environ | {"OPENAI_API_KEY": "dummy"}
    subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)
    print(json.dumps([request.raw.decode() for request in model.requests]))
