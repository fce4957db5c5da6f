"""Which module a name comes from, by a file's imports, where no server can be asked. This reads the disk."""

import re
from collections.abc import Iterator

from lsp_agent.context.declarations import Modules
from lsp_agent.project import Workspace
from lsp_agent.project.libraries import folder_of_library, path_of
from lsp_agent.symbols.outline import imports

_GO_IMPORT = re.compile(r'(?:(?!import\b)\b(\w+)[ \t]+)?"([^"/]+\.[^"]+)"')
_GO_VERSION = re.compile(r"[/.]v\d+$")
_RUST_USE = re.compile(r"\buse\s+(?:::)?(\w+)([^;]*);")


def modules_with(modules: Modules, path: str, name: str) -> Iterator[str]:
    """For a name that a file imports, or uses as a member of one that it imports."""
    text, workspace = modules.snapshot.text(path), modules.private.workspace
    names = {name, *re.findall(rf"([\w$]+)(?:\.|::){re.escape(name)}\b", text)}
    if path.endswith(".go"):
        lines = text.split("\n")
        statements = "\n".join(lines[number] for each in imports(path, text) for number in each.lines)
        for alias, package in _GO_IMPORT.findall(statements):
            if (alias or re.split(r"[/-]", _GO_VERSION.sub("", package))[-1]) in names:
                yield from _go_package(workspace, package)
    elif path.endswith(".rs"):
        used = [crate for crate, rest in _RUST_USE.findall(text) if names & {*re.findall(r"\w+", rest)}]
        for crate in dict.fromkeys([*used, *sorted(n for n in names if n.islower() and f"{n}::" in text)]):
            folder = folder_of_library(workspace, crate) or folder_of_library(
                workspace, crate.replace("_", "-")
            )
            if folder and (folder / "src/lib.rs").is_file():
                yield path_of(folder / "src/lib.rs", workspace.root)
    else:
        yield from modules.imported_by(path, names)


def _go_package(workspace: Workspace, package: str) -> Iterator[str]:
    """One file stands for the package. Its module is the longest start of its path that go.mod requires."""
    parts = package.split("/")
    for end in range(len(parts), 1, -1):
        if folder := folder_of_library(workspace, "/".join(parts[:end])):
            files = sorted(folder.joinpath(*parts[end:]).glob("*.go"))
            yield from [path_of(f, workspace.root) for f in files if not f.name.endswith("_test.go")][:1]
            return
