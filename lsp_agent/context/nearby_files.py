"""Finds definitions by reading the files around one, in its library or in the project. This reads the disk.

No server can say what became of a name that is gone, and none searches the libraries by name.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path, PurePosixPath

from rapidfuzz import fuzz

from lsp_agent.context.declarations import Modules
from lsp_agent.core.text import Location, Position, Range
from lsp_agent.project.libraries import is_in_a_library, library_of, path_of
from lsp_agent.symbols.outline import Definition, definitions
from lsp_agent.symbols.paths import is_test, module_name
from lsp_agent.symbols.words import IDENTIFIER, words_of
from lsp_agent.workspace.snapshot import Snapshot

_MAX_SEARCHED = 1000
_MAX_PARSED = 80
_MAX_NAMESAKES = 3
_MAX_SIMILAR = 8
_LEAST_LIKENESS = 45
SCRIPTS = (".ts", ".tsx", ".mts", ".cts")


def namesakes(
    snapshot: Snapshot, near: str, names: Collection[str], *, members: bool = False
) -> dict[str, list[Location]]:
    """For each name, its definitions in the nearest file that has any."""
    found: dict[str, list[Location]] = {}
    for path in _mentioning(snapshot, _around(snapshot, near), names):
        defined = [d for d in definitions(path, snapshot.text(path)) if members or _is_importable(d)]
        for name in sorted({d.name for d in defined if d.name in names} - found.keys()):
            found[name] = [place_of(path, name, d.name_position) for d in defined if d.name == name][
                :_MAX_NAMESAKES
            ]
        if len(found) == len(names):
            break
    return found


def members_named(modules: Modules, user: str, names: Collection[str]) -> list[Location]:
    """What a script may mean by these, whose types are not known: first in what it imports, then near it."""
    found: dict[str, list[Location]] = {name: [] for name in names}
    snapshot = modules.snapshot
    imported = modules.reached_from([user, *modules.imported_by(user)])
    for path in _mentioning(snapshot, chain(imported, _around(snapshot, user)), names):
        for each in definitions(path, snapshot.text(path)):
            if each.name in found and not _is_importable(each):
                found[each.name].append(place_of(path, each.name, each.name_position))
    return [place for places in found.values() for place in places[: 2 * _MAX_NAMESAKES]]


def successors(modules: Modules, module: str, name: str) -> list[Location]:
    """What a module's lost name may have become: its namesake elsewhere, and the most similar names."""
    snapshot = modules.snapshot
    offered: dict[str, Location] = {}
    for path in islice(_parts_of(modules, module), _MAX_PARSED):
        for each in filter(_is_importable, definitions(path, snapshot.text(path))):
            if name.startswith("_") or _is_public(path, each.name):
                offered.setdefault(each.name, place_of(path, each.name, each.name_position))
    similar = sorted(offered, key=lambda other: -_likeness(name, other))[:_MAX_SIMILAR]
    alike = [offered[other] for other in similar if _likeness(name, other) >= _LEAST_LIKENESS]
    moved = namesakes(snapshot, module, [name]).get(name, [])
    return [*moved, *alike[: 1 if moved else None]]


def offered_by(modules: Modules, module: str, name: str, user: str) -> list[Location]:
    """A module's own definitions of a name, or else its members, of the types that `user` names if any."""
    snapshot = modules.snapshot
    members: dict[Location, str] = {}
    mentioning = (path for path in _parts_of(modules, module) if name in snapshot.text(path))
    for path in islice(mentioning, _MAX_PARSED):
        named = [d for d in definitions(path, snapshot.text(path)) if d.name == name]
        if own := [place_of(path, name, d.name_position) for d in named if _is_importable(d)]:
            return own[:_MAX_NAMESAKES]
        members |= {
            place_of(path, name, d.name_position): d.qualified_name for d in named if d.kind != "impl"
        }
    words = {*IDENTIFIER.findall(snapshot.text(user))} if members else set()
    meant = [place for place, qualified in members.items() if qualified.partition(".")[0] in words]
    return (meant or [*members])[:_MAX_NAMESAKES]


def place_of(path: str, name: str, start: Position) -> Location:
    return Location(path, Range(start, Position(start.line, start.column + len(name))))


def _mentioning(snapshot: Snapshot, paths: Iterable[str], names: Collection[str]) -> Iterator[str]:
    """The first few, each once. Reading is much cheaper than parsing."""
    mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b")
    files = dict.fromkeys(islice(paths, _MAX_SEARCHED if names else 0))
    return islice((path for path in files if mention.search(snapshot.text(path))), _MAX_PARSED)


def _likeness(name: str, other: str) -> float:
    """100 and more for the same name. A renaming often keeps a word, and moves it."""
    words, others = set(words_of(name)), set(words_of(other))
    return fuzz.ratio(name.lower(), other.lower()) + 50 * len(words & others) / max(1, len(words | others))


def _is_public(path: str, name: str) -> bool:
    return name[:1].isupper() if path.endswith(".go") else not name.startswith(("_", "#"))


def _is_importable(definition: Definition) -> bool:
    """One in a namespace is, and one in an enum is not."""
    is_a_variant = definition.kind == "constant" and definition.depth > 0
    return definition.kind not in ("field", "method", "impl") and not is_a_variant


def _parts_of(modules: Modules, module: str) -> Iterable[str]:
    """The files whose names a module may offer."""
    if module.endswith(SCRIPTS):
        return modules.reached_from([module])
    snapshot, file = modules.snapshot, PurePosixPath(module)
    if file.suffix == ".go":
        return (path for path in _around(snapshot, module) if PurePosixPath(path).parent == file.parent)
    if module_name(module) != file.stem or file.name == "lib.rs":
        return (path for path in _around(snapshot, module) if PurePosixPath(path).is_relative_to(file.parent))
    return [module]


def _around(snapshot: Snapshot, near: str) -> Iterator[str]:
    """That file, and then the others in its language but for tests, the nearest first."""
    suffix = PurePosixPath(near).suffix
    endings = SCRIPTS if suffix in SCRIPTS else (".py", ".pyi") if suffix.startswith(".py") else (suffix,)
    if not is_in_a_library(near):
        folders = [f"{folder}/" for folder in PurePosixPath(near).parents]
        paths = (path for path in snapshot.paths() if path.endswith(endings) and not is_test(path))
        others = iter(sorted(paths, key=lambda path: -sum(map(path.startswith, folders))))
    elif library := library_of(snapshot.root / near):
        files = _outwards((snapshot.root / near).parent, library.folder)
        own = (f for f in files if f.name.endswith(endings) and not is_test(path_of(f, library.folder)))
        others = (path_of(file, snapshot.root) for file in own)
    else:
        others = iter(())
    return chain([near], (path for path in others if path != near))


def _outwards(start: Path, top: Path) -> Iterator[Path]:
    """The files under a folder, then those under its parent, and so on up to `top`."""
    done = None
    for home in (each for each in (start, *start.parents) if each.is_relative_to(top)):
        for folder, inner, names in os.walk(home):
            inner[:] = sorted(n for n in inner if Path(folder, n) != done and n != "node_modules")
            yield from (Path(folder, name) for name in sorted(names))
        done = home
