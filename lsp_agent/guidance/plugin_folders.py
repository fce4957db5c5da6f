"""Where an installed plugin keeps its skills, commands and agents. This reads the disk."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from lsp_agent.config.home import PLUGINS
from lsp_agent.core import plain_json

MANIFEST = ".claude-plugin/plugin.json"


def plugin_places(plugin: Path, kind: Literal["skills", "commands", "agents"]) -> list[Path]:
    """The usual folder, and the files and folders inside the plugin that its manifest names."""
    named = []
    with suppress(OSError, ValueError, RecursionError, AttributeError):  # its extensions say what is wrong
        value = plain_json.loads((plugin / MANIFEST).read_text("utf-8-sig")).get(kind)
        names = (name for name in (value if isinstance(value, list) else [value]) if isinstance(name, str))
        named = [Path(os.path.normpath(plugin / name)) for name in names]
    inside = (place for place in named if Path(os.path.realpath(place)).is_relative_to(plugin.resolve()))
    return [*dict.fromkeys((plugin / kind, *inside))]


def with_folders(text: str, file: Path) -> str:
    """Fills in the variables by which a skill, a command or an agent names the files beside it."""
    above = [*file.parents]
    plugin = next(
        (folder for folder in above[:-1] if folder.parent.name == PLUGINS and _is_a_plugin(folder)), None
    )
    folders = {"CLAUDE_SKILL_DIR": file.parent, "CLAUDE_PLUGIN_ROOT": plugin}
    for name, folder in folders.items():
        if folder:
            text = text.replace(f"${{{name}}}", folder.as_posix())
    return text


def _is_a_plugin(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() or any(
        (folder / kind).is_dir() for kind in ("skills", "commands", "agents")
    )
