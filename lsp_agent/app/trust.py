"""Asks for, grants and revokes trust in a project whose own files would run programs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lsp_agent.app.linked_rules import through_links
from lsp_agent.checkers.programs import UNSANDBOXED, ProjectPrograms
from lsp_agent.config import grants, loader, trust
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.config.trust import PROGRAMS
from lsp_agent.core.messages import Json
from lsp_agent.core.questions import Question
from lsp_agent.extensions import MEMBER_LINE, in_member, project_wants
from lsp_agent.project.root import find_root
from lsp_agent.sandbox import Sandbox
from lsp_agent.system.files import is_link
from lsp_agent.workspace.checkout import unlisted
from lsp_agent.workspace.tree import Tree, TreeTooLargeError

TRUST = "Trust"


def load_settings(
    home: Home, tree: Tree, editor: Mapping[str, Any], flags: Mapping[str, Any], members: Sequence[Path] = ()
) -> loader.Loaded:
    """Reads the settings, and leaves out what the user has not trusted. This blocks."""
    root = tree.root

    def find_programs(settings: Settings, record: trust.Record | None) -> loader.Programs:
        extensions = project_wants(root)
        has_changed = record is not None and not set(extensions) <= set(record.programs)
        records = [record] if record and not has_changed else []
        named = {line for each in records for line in each.programs}
        for folder in _trusted_members(home, root):
            # Settings that it was trusted with are gone, or it would be a project of its own.
            if (own := trust.read(home, folder)) and not own.settings:
                records.append(own)
                named.update(in_member(root, folder, own.programs))
        extensions += (line for member in members for line in in_member(root, member, project_wants(member)))

        try:
            checkers = ProjectPrograms(tree, settings)
        except TreeTooLargeError:  # a task will say so, and the commands that need no files still work
            return loader.Programs(extensions, allows_checkers=False, has_changed=has_changed)
        allowed = checkers.allowed_by(records)
        return loader.Programs(
            wanted=[*checkers.lines, *extensions],
            allowed=[*allowed, *(line for line in extensions if line in named)],
            allows_checkers=allowed == checkers.lines,
            has_changed=has_changed,
        )

    loaded = loader.load(home, root, editor, flags, find_programs, members)
    rules = through_links(loaded.settings.permissions, root, partial(_links, tree))
    return replace(loaded, settings=loaded.settings.model_copy(update={"permissions": rules}))


def _links(tree: Tree) -> Iterator[str]:
    """Ignored ones too, such as a linked .venv."""
    with suppress(TreeTooLargeError):
        yield from (path for path in unlisted(tree.root, tree.recent()) if is_link(tree.root / path))


async def without_needless_trust(loaded: loader.Loaded, sandbox: Sandbox) -> loader.Loaded:
    """There is nothing to ask or warn about where the sandbox already lets all of it run."""
    programs = loaded.untrusted.get(PROGRAMS, [])
    is_all = len(loaded.untrusted) == 1 and programs and all(it.endswith(UNSANDBOXED) for it in programs)
    if is_all and await sandbox.is_confined():
        return replace(loaded, untrusted={}, trusted=bool(loaded.programs))
    return loaded


def grant(home: Home, root: Path, wanted: Json) -> None:
    """Stores the user's trust. What they allowed from other members' folders is kept."""
    earlier = trust.read(home, root)
    programs = wanted.get(PROGRAMS, [])
    members = {found[0] for found in map(MEMBER_LINE.match, programs) if found}
    found = (MEMBER_LINE.match(line) for line in (earlier.programs if earlier else ()))
    kept = [each.string for each in found if each and each[0] not in members]
    trust.grant(home, root, (wanted | {PROGRAMS: [*programs, *kept]}) if kept else wanted)


def revoke(home: Home, tree: Tree) -> None:
    """Forgets trust and remembered approvals, also those that are stored under a member's folder."""
    root = tree.root
    approved = grants.folders_with_grants(home, (root / path for path in tree.scan().folders))
    members = [folder for folder in approved if find_root(folder) == root]
    for folder in (root, *members, *_trusted_members(home, root)):
        trust.revoke(home, folder)
        grants.forget(home, folder)


def _trusted_members(home: Home, root: Path) -> list[Path]:
    return [folder for folder in trust.folders_below(home, root) if find_root(folder) == root]


def trust_question(root: Path, wanted: Mapping[str, Any]) -> Question:
    text = (
        f"Do you trust {root.name}? What follows comes from its own files, and can run code with your "
        "rights. You are asked again if the list changes."
    )
    return Question("trust", text, (TRUST, "Not now"), "\n".join(described(wanted)))


def described(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from described(inner, f"{key}.{name}" if key else name)
    elif key == PROGRAMS and isinstance(value, list):
        for program in value:
            line = program.removesuffix(UNSANDBOXED)  # which is what any trust allows
            yield f"runs {line if line.isprintable() else json.dumps(line)}"
    else:
        yield f"{key if key.isprintable() else json.dumps(key)} = {json.dumps(value)}"
