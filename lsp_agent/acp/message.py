"""Reads a prompt's content blocks, and the places that `/fix` names. These calls read the disk."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit
from urllib.request import url2pathname

from acp import schema

from lsp_agent.core.commands import Scope
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.images import attached_image
from lsp_agent.core.tasks import Attachment
from lsp_agent.project.root import package_folder
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

Block: TypeAlias = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)

_FRAGMENT = re.compile(r"L(\d{1,9})(?:[:-]L?(\d{1,9}))?")
_WORD = re.compile(r'(@?)(?:"([^"]+)"|(\S+))')
_PLACE = re.compile(r"(.+?):(\d{1,9})(?:-(\d{1,9})|:\d+)?:?")


@dataclass(frozen=True)
class Message:
    text: str
    attachments: tuple[Attachment, ...]
    left_out: tuple[str, ...]  # what the model cannot be sent


def read_message(blocks: Sequence[Block], root: Path) -> Message:
    """A link to one of the project's files becomes a mention, so that the user's rules apply to it."""
    snapshot = Snapshot(Tree(root))
    text = ""
    attachments, left_out = [], []
    for block in blocks:
        words = ""
        match block:
            case schema.TextContentBlock():
                words = block.text
            case schema.ResourceContentBlock(uri=uri):
                path, lines = _place_of(uri, snapshot)
                words = f'@"{path}{lines}"' if path else uri
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
                path, lines = _place_of(resource.uri, snapshot)
                words = f'@"{path}{lines}"' if path else resource.uri
                if not path:
                    attachments.append(Attachment(resource.uri, resource.text))
                elif _unix(resource.text) not in _unix(snapshot.text(path)):
                    attachments.append(Attachment(f"{path}{lines}, as the editor has it", resource.text))
            case schema.ImageContentBlock():
                attachments.append(attached_image("the image", block.data))
            case schema.EmbeddedResourceContentBlock():
                left_out.append(block.resource.uri)
            case _:
                left_out.append(f"the {block.type}")
        is_adjacent = text[-1:].strip() and words[:1].strip()
        text += f" {words}" if is_adjacent else words
    return Message(text.strip(), tuple(attachments), tuple(left_out))


def scopes_of(words: str, root: Path, cwd: Path) -> tuple[Scope, ...]:
    """Each `PATH[:LINE]` starts from the working folder, and each mention from the root."""
    snapshot = Snapshot(Tree(root))
    found = _WORD.findall(words)
    if not found:
        folder = package_folder(cwd)
        return (Scope(folder.relative_to(root).as_posix() if folder.is_relative_to(root) else "."),)
    return tuple(_scope(quoted or bare, root if at else cwd, snapshot) for at, quoted, bare in found)


def _scope(place: str, folder: Path, snapshot: Snapshot) -> Scope:
    numbered = None if os.path.lexists(folder / place) else _PLACE.fullmatch(place)
    name = numbered[1] if numbered else place
    if not os.path.exists(folder / name):  # noqa: PTH110 (unlike Path.exists, it never raises)
        raise UserError(f"There is no file or folder {name}. Use it so: /fix [PATH[:LINE]]")
    lines = range(int(numbered[2]) - 1, int(numbered[3] or numbered[2])) if numbered else None
    if lines is not None and (not lines or lines.start < 0):
        raise UserError(f"{place}: lines are counted from 1.")
    try:
        path = snapshot.resolve(str(folder / name))
    except ToolError as refusal:
        raise UserError(refusal.message) from refusal
    if other := snapshot.other_project(path):
        raise UserError(f"{name} is in another project, {other}. Fix one project at a time.")
    return Scope(path, lines)


def _place_of(uri: str, snapshot: Snapshot) -> tuple[str | None, str]:
    """The path in the project that a URI names, if it does, and its lines as a mention has them."""
    try:
        url = urlsplit(uri)
        if url.scheme != "file":
            return None, ""
        host = "" if url.netloc in ("", "localhost") else f"//{url.netloc}"
        path = snapshot.resolve(url2pathname(host + url.path))
    except (ToolError, ValueError, OSError):
        return None, ""
    span = _FRAGMENT.fullmatch(url.fragment)
    return path, f":{span[1]}-{span[2] or span[1]}" if span else ""


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")
