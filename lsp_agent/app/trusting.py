"""What a project's own files would run, and the user's leave for it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lsp_agent.checkers import UNSANDBOXED, project_programs
from lsp_agent.config import loading
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.core.wishes import Question
from lsp_agent.extensions import project_wants
from lsp_agent.sandbox import Sandbox
from lsp_agent.workspace.tree import Tree

TRUST = "Trust"


def load_settings(
    home: Home, tree: Tree, editor: Mapping[str, Any], flags: Mapping[str, Any]
) -> loading.Loaded:
    def programs(settings: Settings) -> list[str]:
        return [*project_programs(tree, settings), *project_wants(tree.root)]

    return loading.load(home, tree.root, editor, flags, programs)


async def without_needless_trust(loaded: loading.Loaded, sandbox: Sandbox) -> loading.Loaded:
    """There is nothing to ask or warn about where the sandbox already lets all of it run."""
    programs = loaded.needs_trust.get(loading.PROGRAMS, [])
    is_all = len(loaded.needs_trust) == 1 and programs and all(it.endswith(UNSANDBOXED) for it in programs)
    if is_all and not loaded.trusted and await sandbox.is_confined():
        return replace(loaded, needs_trust={})
    return loaded


def trust_question(root: Path, wanted: Mapping[str, Any]) -> Question:
    text = f"Trust {root.name}? Its files ask for what follows. If that changes, you are asked again."
    return Question("trust", text, (TRUST, "Not now"), "\n".join(described(wanted)))


def described(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from described(inner, f"{key}.{name}" if key else name)
    elif key == loading.PROGRAMS and isinstance(value, list):
        yield from (f"runs {program if program.isprintable() else json.dumps(program)}" for program in value)
    else:
        yield f"{key if key.isprintable() else json.dumps(key)} = {json.dumps(value)}"
