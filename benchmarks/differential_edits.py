"""Seeded edits to real code. Each kind says what is meant; the checker's own command says what is so."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from random import Random

from lsp_agent.symbols.outline import Definition, definitions


@dataclass(frozen=True)
class Edit:
    texts: Mapping[str, str | None]  # None deletes
    renamed: Mapping[str, str] = field(default_factory=dict)  # words that may differ in an old error


@dataclass(frozen=True)
class Language:
    extension: str
    comment: str
    right: str  # a definition that is added
    wrong: str
    importing: str  # of `seeded` from a file beside this one
    first_parameter: str
    module_path: str  # the start of a line or string that names a module


PYTHON = Language(
    ".py",
    "# A remark.",
    "\n\ndef seeded(n: int) -> int:\n    return n + 1\n",
    "\n\ndef seeded(n: int) -> str:\n    return n + 1\n",
    "\nfrom .seeded_file import seeded\n\nseeded({argument})\n",
    "seeded: complex, ",
    r"^\s*(?:from|import) [\w.]*",
)
TYPESCRIPT = Language(
    ".ts",
    "// A remark.",
    "\nexport function seeded(n: number): number {\n  return n + 1;\n}\n",
    "\nexport function seeded(n: number): string {\n  return n + 1;\n}\n",
    '\nimport { seeded } from "./seeded_file";\n\nseeded({argument});\n',
    "seeded: symbol, ",
    r"""(?:from|import) ["'][\w./]*""",
)


class Editor:
    def __init__(self, texts: Mapping[str, str], language: Language, random: Random) -> None:
        self.texts = {path: text for path, text in texts.items() if path.endswith(language.extension)}
        self.language = language
        self.random = random
        self.paths = sorted(p for p, text in self.texts.items() if text.strip() and ".d." not in p)
        self.modules = [path for path in self.paths if PurePosixPath(path).stem not in ("__init__", "index")]
        words = {path: set(re.findall(r"\w+", text)) for path, text in self.texts.items()}
        self.shared = [
            (path, found)
            for path in self.paths
            for found in definitions(path, self.texts[path])
            if len(found.name) > 3
            and not found.name.startswith("__")
            and any(found.name in theirs for other, theirs in words.items() if other != path)
        ]

    def remark(self) -> Edit:
        """Every line of the file moves, and its old errors with them."""
        path = self.random.choice(self.paths)
        return Edit({path: f"{self.language.comment}\n" * self.random.randint(1, 5) + self.texts[path]})

    def new_function(self) -> Edit:
        path = self.random.choice(self.paths)
        return Edit({path: self.texts[path] + self.language.right})

    def renamed_everywhere(self) -> Edit:
        name = self.random.choice(self.shared)[1].name
        texts = {path: _renamed(text, name) for path, text in self.texts.items()}
        return Edit(
            {path: text for path, text in texts.items() if text != self.texts[path]}, {f"{name}_2": name}
        )

    def wrong_function(self) -> Edit:
        path = self.random.choice(self.paths)
        return Edit({path: self.texts[path] + self.language.wrong})

    def wrong_result(self) -> Edit:
        return self._on_a_line(r"(?m)^\s+return ([\w.]+);?$", '"seeded"')

    def wrong_argument(self) -> Edit:
        return self._on_a_line(r"(?m)^\s+(?:return |\w+ = |const \w+ = )[\w.]+\((\w+)[,)]", "[[1.5]]")

    def renamed_in_its_file(self) -> Edit:
        path, found = self.random.choice(self.shared)
        return Edit({path: _renamed(self.texts[path], found.name)}, {f"{found.name}_2": found.name})

    def new_parameter(self) -> Edit:
        path, found = self.random.choice([pair for pair in self.shared if pair[1].kind == "function"])
        return self._in_header(path, found, r"\(", f"({self.language.first_parameter}")

    def new_result_type(self) -> Edit:
        """With the body's own errors, which the new type may or may not cause."""
        callables = [pair for pair in self.shared if pair[1].kind in ("function", "method")]
        path, found = self.random.choice(callables)
        if self.language is PYTHON:
            return self._in_header(path, found, r"-> (.+):$", r'-> "\1 | None":')
        return self._in_header(path, found, r"\): ([^{;]+) \{$", r"): (\1) | undefined {")

    def added_file(self) -> Edit:
        path = self.random.choice(self.modules)
        body, argument = self.random.choice([("right", "1"), ("right", "1"), ("right", "[]"), ("wrong", "1")])
        new = posixpath.join(posixpath.dirname(path), f"seeded_file{self.language.extension}")
        using = self.language.importing.replace("{argument}", argument)
        return Edit({new: getattr(self.language, body), path: self.texts[path] + using})

    def removed_file(self) -> Edit:
        return Edit({self.random.choice(self.modules): None})

    def renamed_file(self) -> Edit:
        """Half of the time its importers follow."""
        file = PurePosixPath(self.random.choice(self.modules))
        texts = dict[str, str | None](self.texts)
        if self.random.random() < 0.5:
            importing = re.compile(rf"(?m)({self.language.module_path}\b{re.escape(file.stem)})\b")
            texts = {path: importing.sub(r"\1_2", text) for path, text in self.texts.items()}
        texts |= {str(file.with_stem(f"{file.stem}_2")): texts[str(file)], str(file): None}
        changed = {path: text for path, text in texts.items() if text != self.texts.get(path)}
        return Edit(changed, {f"{file.stem}_2": file.stem})

    def _on_a_line(self, pattern: str, new: str) -> Edit:
        places = [(p, found.span(1)) for p in self.paths for found in re.finditer(pattern, self.texts[p])]
        path, (start, end) = self.random.choice(places)
        return Edit({path: self.texts[path][:start] + new + self.texts[path][end:]})

    def _in_header(self, path: str, found: Definition, pattern: str, new: str) -> Edit:
        lines = self.texts[path].split("\n")
        header = slice(found.name_line, found.header.stop)
        lines[header] = [re.sub(f"(?m){pattern}", new, "\n".join(lines[header]), count=1)]
        return Edit({path: "\n".join(lines)})


def _renamed(text: str, name: str) -> str:
    return re.sub(rf"\b{re.escape(name)}\b", f"{name}_2", text)


KINDS: dict[str, tuple[Callable[[Editor], Edit], ...]] = {
    "right": (Editor.remark, Editor.new_function, Editor.renamed_everywhere),
    "wrong here": (Editor.wrong_function, Editor.wrong_result, Editor.wrong_argument),
    "wrong in a dependent": (Editor.renamed_in_its_file, Editor.new_parameter, Editor.new_result_type),
    "file added": (Editor.added_file,),
    "file removed": (Editor.removed_file,),
    "file renamed": (Editor.renamed_file,),
}


def seeded_edits(editor: Editor, count: int) -> list[tuple[str, Edit]]:
    """The ways take turns. No edit is empty, and none comes twice."""
    ways = [(kind, way) for kind, its_ways in KINDS.items() for way in its_ways]
    edits: list[tuple[str, Edit]] = []
    for turn in range(count * 20):
        kind, way = ways[turn % len(ways)]
        tries = (way(editor) for _ in range(20))
        fresh = (
            e
            for e in tries
            if (kind, e) not in edits and any(editor.texts.get(p) != t for p, t in e.texts.items())
        )
        if len(edits) < count and (edit := next(fresh, None)):
            edits.append((kind, edit))
    return edits
