"""The languages that have a grammar. Each comes from a wheel, and is loaded on first use."""

import importlib
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

import tree_sitter


@dataclass(frozen=True)
class Language:
    name: str  # as LSP names it
    extensions: tuple[str, ...]
    module: str
    entry_point: str = "language"
    queries: tuple[str, ...] = ()  # the query files, where they are not just the one of its name


_TYPESCRIPT = ("ecmascript", "typescript")
_JAVASCRIPT = ("ecmascript", "javascript")
_CPP = ("cpp", "c")

LANGUAGES = (
    Language("python", (".py", ".pyi"), "tree_sitter_python"),
    Language(
        "typescript", (".ts", ".mts", ".cts"), "tree_sitter_typescript", "language_typescript", _TYPESCRIPT
    ),
    Language("typescriptreact", (".tsx",), "tree_sitter_typescript", "language_tsx", _TYPESCRIPT),
    Language("javascript", (".js", ".mjs", ".cjs", ".jsx"), "tree_sitter_javascript", queries=_JAVASCRIPT),
    Language("go", (".go",), "tree_sitter_go"),
    Language("rust", (".rs",), "tree_sitter_rust"),
    Language("java", (".java",), "tree_sitter_java"),
    Language("c", (".c",), "tree_sitter_c"),
    Language("cpp", (".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"), "tree_sitter_cpp", queries=_CPP),
    Language("csharp", (".cs",), "tree_sitter_c_sharp"),
    Language("ruby", (".rb",), "tree_sitter_ruby"),
    Language("php", (".php",), "tree_sitter_php", "language_php"),
    Language("lua", (".lua",), "tree_sitter_lua"),
    Language("shellscript", (".sh", ".bash"), "tree_sitter_bash"),
)
_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.extensions}


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(PurePosixPath(path).suffix)


@cache
def grammar(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(getattr(importlib.import_module(language.module), language.entry_point)())
