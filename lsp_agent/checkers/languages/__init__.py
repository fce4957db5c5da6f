"""One module for each language: its checkers and formatters, their quirks, its blind spots and silencers."""

from collections.abc import Mapping

from lsp_agent.checkers.languages.c_family import CFamily
from lsp_agent.checkers.languages.go import Go
from lsp_agent.checkers.languages.language import Language
from lsp_agent.checkers.languages.python import Python
from lsp_agent.checkers.languages.rust import Rust
from lsp_agent.checkers.languages.syntax import interpreter_of
from lsp_agent.checkers.languages.typescript import TypeScript
from lsp_agent.project import model
from lsp_agent.workspace.snapshot import Snapshot

LANGUAGES: Mapping[model.Language, Language] = {
    "python": Python(),
    "typescript": TypeScript(),
    "go": Go(),
    "rust": Rust(),
    "c": CFamily(),
}


def language_name(snapshot: Snapshot, path: str) -> model.Language | None:
    """By a file's name or, for a script with no extension, by its first line."""
    if interpreter_of(snapshot, path).startswith("python"):
        return "python"
    return model.language_of_name(path)


def language_for(path: str) -> Language:
    """By a file's name. One of another language gets the defaults."""
    name = model.language_of_name(path)
    return LANGUAGES[name] if name else Language()
