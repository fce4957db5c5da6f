"""Finding definitions and their users by name."""

import re
from collections.abc import Iterator
from itertools import islice

from rapidfuzz import fuzz, process

from lsp_agent.symbols.corpus import Corpus
from lsp_agent.symbols.outline import references
from lsp_agent.symbols.paths import is_secondary, module_parts
from lsp_agent.symbols.results import Symbol, symbol
from lsp_agent.symbols.tags import VALUE_KINDS
from lsp_agent.symbols.words import words_of
from lsp_agent.workspace.snapshot import Snapshot

_SEPARATOR = re.compile(r"::|->|[.#:\\]")
_LEAST_SIMILARITY = 75
_MAX_FILES_CHECKED = 200


def find(corpus: Corpus, wanted: str, exact: bool, limit: int) -> list[Symbol]:
    *owners, name = _SEPARATOR.split(wanted.strip().removesuffix("()"))
    owners = [owner for owner in owners if owner]
    paths = sorted(corpus.having("names", owners[-1])) if owners and not name else []
    names = [name] if exact else _names_like(_names_in(corpus, paths) if paths else corpus.names, name)
    found = (match for name in names for match in _named(corpus, name, owners, exact))
    return list(islice(found, limit))


def users_of(corpus: Corpus, snapshot: Snapshot, wanted: str, limit: int) -> list[str]:
    """The index knows which files have the word. Their syntax tells uses from prose and local variables."""
    name = _SEPARATOR.split(wanted)[-1]
    words = words_of(name)
    mentioning = corpus.occurrences(words[-1]) if words else corpus.records
    likely = {*corpus.having("uses", name), *corpus.having("imports", name)}
    candidates = sorted(
        {*mentioning, *likely}, key=lambda path: (is_secondary(path), path not in likely, path)
    )
    spelled = ((path, text) for path in candidates if name in (text := snapshot.text(path)))
    checked = islice(spelled, max(limit, _MAX_FILES_CHECKED))
    users = (path for path, text in checked if any(use.name == name for use in references(path, text)))
    return list(islice(users, limit))


def _precedence(path: str) -> tuple[bool, str]:
    return is_secondary(path), path


def _names_in(corpus: Corpus, paths: list[str]) -> list[str]:
    return [name for path in paths for name in corpus.records[path].names.splitlines()]


def _names_like(names: list[str], wanted: str) -> Iterator[str]:
    """The same name, then those that start with it, those that hold it, and those that look like it."""
    folded = wanted.lower()
    holding = {name for name in names if folded in name.lower()}
    yield from sorted(holding, key=lambda n: (n != wanted, not n.lower().startswith(folded), len(n), n))
    similar = process.extract(
        wanted, names, scorer=fuzz.ratio, processor=str.lower, score_cutoff=_LEAST_SIMILARITY, limit=None
    )
    yield from (name for _, name in sorted({(-score, n) for n, score, _ in similar if n not in holding}))


def _named(corpus: Corpus, name: str, owners: list[str], exact: bool) -> Iterator[Symbol]:
    """With the project's own code before its tests. An owner is a class, or a part of the module's path."""
    fold = str if exact else str.lower
    for path in sorted(corpus.having("names", name), key=_precedence):
        record = corpus.records[path]
        if owners and fold(owners[-1]) not in fold(f"{path} {record.names} {record.uses} {record.words}"):
            continue  # saves unpacking the entries
        entries = zip(record.names.splitlines(), record.entries(), strict=True)
        found = [symbol(path, name, entry) for other, entry in entries if other == name]
        for match in sorted(found, key=lambda match: match.kind in VALUE_KINDS or match.kind == "impl"):
            qualifiers = match.qualified_name.removesuffix(name).split(".")[:-1]
            remaining = map(fold, [*module_parts(path), *qualifiers])
            if all(fold(owner) in remaining for owner in owners):
                yield match
