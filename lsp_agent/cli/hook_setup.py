"""`hook --install`: adds our hook to the user's settings of Claude Code or Codex."""

import argparse
import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from lsp_agent.cli.terminal import Terminal
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Json
from lsp_agent.extensions.hooks import is_our_hook

# For each agent: the variable that moves its folder, the folder's usual name, and the file in it.
_PLACES = {
    "claude": ("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
    "codex": ("CODEX_HOME", ".codex", "hooks.json"),
}
_SECONDS = {"UserPromptSubmit": 30, "Stop": 600}


async def install(arguments: argparse.Namespace, root: Path, terminal: Terminal) -> int:
    variable, usual, name = _PLACES[arguments.install]
    file = (Path(os.environ.get(variable) or Path.home() / usual) / name).resolve()
    # By its full path, since the agent may be started where ours is not on PATH.
    words = [Path(sys.executable).as_posix(), "-P", "-m", "lsp_agent", "hook"]
    command = shlex.join([*words, "--no-tests"] if arguments.no_tests else words)
    try:
        text = file.read_text("utf-8-sig") if file.exists() else ""
        settings = json.loads(text) if text.strip() else {}
        for event, seconds in _SECONDS.items():
            _put(settings.setdefault("hooks", {}).setdefault(event, []), command, seconds)
        _replace(file, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
    except (OSError, ValueError) as error:
        raise UserError(f"{file} is left as it was: {error}") from error
    except (AttributeError, TypeError) as error:
        raise UserError(f"{file} is left as it was: its hooks do not have the documented form.") from error
    terminal.say(f"The hook is in {file}.")
    if arguments.install == "codex":
        terminal.say("Codex runs a new hook only once you have trusted it. Open /hooks there.")
    return 0


def _put(groups: list[Json], command: str, seconds: int) -> None:
    for hook in (hook for group in groups for hook in group.get("hooks", ())):
        if is_our_hook(hook.get("command", "")):
            hook["command"] = command
            return
    groups.append({"hooks": [{"type": "command", "command": command, "timeout": seconds}]})


def _replace(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    staged = file.with_name(f"{file.name}.lsp-agent")
    staged.touch(mode=0o600)
    staged.write_text(text, "utf-8")
    if file.exists():
        shutil.copymode(file, staged)
    staged.replace(file)
