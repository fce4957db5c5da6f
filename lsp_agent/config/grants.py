"""The commands that the user has allowed for good, in one project. These calls block."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lsp_agent.config.home import Home, project_key
from lsp_agent.core.errors import UserError
from lsp_agent.core.json_names import as_json
from lsp_agent.core.questions import PermissionRequest

FORMAT = 1
# What these do is written in a file of the folder that they run in.
_TASK_RUNNERS = {"make", "just", "task", "npm", "pnpm", "yarn", "bun", "tox", "nox", "poe", "pdm", "hatch"}


def remembered(home: Home, root: Path, members: Sequence[Path] = ()) -> list[PermissionRequest]:
    """The root's approvals, and those that are stored under the members' folders that the user works from."""
    grants = _read(_file(home, root))
    for member in members:
        for permission in _read(_file(home, member)):
            grants += _from_the_root(permission, root, member)
    return grants


def folders_with_grants(home: Home, folders: Iterable[Path]) -> list[Path]:
    files = set((home.data / "grants").glob("*.jsonl"))
    return [folder for folder in folders if _file(home, folder) in files]


def _from_the_root(permission: PermissionRequest, root: Path, member: Path) -> Iterator[PermissionRequest]:
    """The grants that mean, from the root, the same as one that was allowed in a member's folder."""
    if permission.kind != "shell":
        yield permission
        return
    folder = member.relative_to(root).as_posix()
    exposed = (
        p if p.startswith("~") or Path(p).is_absolute() else f"{folder}/{p}" for p in permission.exposed
    )
    permission = replace(permission, exposed=tuple(exposed))
    yield replace(permission, command=f"cd {shlex.quote(folder)} && {permission.command}")
    words = re.findall(r"""[^\s'"=;&|<>()]+""", permission.command)
    names_a_file = any(not Path(word).is_absolute() and os.path.lexists(root / word) for word in words)
    if not names_a_file and _TASK_RUNNERS.isdisjoint(words):
        yield permission


def _read(file: Path) -> list[PermissionRequest]:
    try:
        lines = [json.loads(line) for line in file.read_text("utf-8-sig").splitlines() if line.strip()]
        return [
            PermissionRequest(
                line["command"],
                line["network"],
                tuple(line["exposed"]),
                False,
                line["confined"],
                line.get("kind", "shell"),
            )
            for line in lines
        ]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{file} is damaged. Repair it, or run `lsp-agent trust --revoke`.") from error


def remember(home: Home, root: Path, permission: PermissionRequest) -> None:
    file = _file(home, root)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as stream:
        stream.write(json.dumps({"format": FORMAT, **as_json(permission)}) + "\n")


def forget(home: Home, root: Path) -> None:
    _file(home, root).unlink(missing_ok=True)


def _file(home: Home, root: Path) -> Path:
    return home.data / "grants" / f"{project_key(root)}.jsonl"
