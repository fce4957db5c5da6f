"""Reads a prompt's content blocks, and the places that `/fix` names. These calls read the disk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit
from urllib.request import url2pathname

from acp import schema

from lsp_agent.app.places import named_place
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
    file, lines = named_place(place, folder)
    try:
        path = snapshot.resolve(str(file))
    except ToolError as refusal:
        raise UserError(refusal.message) from refusal
    if other := snapshot.other_project(path):
        raise UserError(f"{path} is in another project, {other}. Fix one project at a time.")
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
