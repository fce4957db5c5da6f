"""Markdown with YAML front matter, as people write it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import yaml

from lsp_agent.core import plain_yaml

MAX_FILE_BYTES = 2**20
LOST_CHARACTERS = "has characters that cannot be read: save it as UTF-8"
_MAX_FRONT_MATTER = 20_000
_DESCRIPTIVE = ("license", "version", "author", "metadata", "compatibility", "tags", "category", "color")
_FENCED = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([A-Za-z_][\w-]*)[ \t]*:(.*(?:\n(?![A-Za-z_][\w-]*[ \t]*:).*)*)", re.MULTILINE)


class Unusable(Exception):
    """The message says why, in words that can follow the file's name."""


@dataclass(frozen=True)
class MarkdownFile:
    fields: dict[str, Any]  # every scalar is a string
    body: str
    warning: str | None = None

    def text(self, name: str) -> str:
        """A field as one line. `[a, b]` is a list to YAML, but was meant as text."""
        value = self.fields.get(name, "")
        parts = value if isinstance(value, list) else [value]
        distinct = dict.fromkeys(part for part in parts if isinstance(part, str))  # aliases can multiply one
        return " ".join(", ".join(distinct).split())

    def others(self, known: str) -> tuple[str, ...]:
        """The fields that are not among these, and that do more than describe the file."""
        return tuple(name for name in self.fields if name not in (*known.split(), *_DESCRIPTIVE))

    def flag(self, name: str, *, default: bool) -> bool:
        return {"true": True, "yes": True, "false": False, "no": False}.get(self.text(name).lower(), default)


def read_markdown(file: Path, *, errors: Literal["replace", "strict"] = "replace") -> str:
    """Prose survives a lost accent. What names a program or a path does not, and is read strictly."""
    try:
        if not file.is_file():
            raise Unusable("is not a file")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise Unusable(f"is over the limit of {MAX_FILE_BYTES:,} bytes")
        text = file.read_text(encoding="utf-8-sig", errors=errors)
    except UnicodeDecodeError as error:
        raise Unusable("is not UTF-8 text: save it as UTF-8") from error
    except OSError as error:
        raise Unusable(f"cannot be read: {error.strerror}") from error
    if "\0" in text:
        raise Unusable("holds NUL bytes: save it as UTF-8")
    return text


@lru_cache(maxsize=1024)  # every turn reads every skill
def parse(text: str) -> MarkdownFile:
    text = re.sub(r"\r\n?", "\n", text)
    found = _FENCED.match(text)
    if not found:
        return MarkdownFile({}, text)
    source = found[1]
    body = text[found.end() :]
    if len(source) > _MAX_FRONT_MATTER:
        raise Unusable(f"has front matter over the limit of {_MAX_FRONT_MATTER:,} characters")
    fields = _yaml(source)
    if isinstance(fields, dict):
        return MarkdownFile(fields, body)
    # Mostly an unquoted colon or bracket in one value. The other fields are still good YAML.
    fields = {match[1]: _lenient(match[0], match[1], match[2]) for match in _FIELD.finditer(source)}
    return MarkdownFile(
        fields, body, "its front matter is not valid YAML, so some values were read as plain text"
    )


def _lenient(source: str, name: str, value: str) -> object:
    alone = _yaml(source)
    return alone[name] if isinstance(alone, dict) and name in alone else value.strip().strip("\"'")


def _yaml(source: str) -> object:
    try:
        return plain_yaml.load(source)
    except yaml.YAMLError:
        return None
