"""Seeds one break into a commit. It may turn out to be harmless: the oracle decides that."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from benchmarks.replay.break_sites import KINDS, Site, sites
from benchmarks.replay.clone import Clone, Commit
from benchmarks.replay.repositories import Repository


@dataclass(frozen=True)
class Break:
    kind: str
    path: str
    text: str  # the whole file
    description: str


def seeded_break(repository: Repository, clone: Clone, commit: Commit, seed: int) -> Break | None:
    """A random kind, in a changed file: one that is type-checked, and on a changed line, if there is one."""
    random = Random(f"{seed} {commit.id}")
    texts = {path: text for path, text in commit.after.items() if text and repository.is_source(path)}
    covered = {path: text for path, text in texts.items() if repository.is_covered(path)}
    for files in (covered, texts):
        for kind in random.sample(KINDS, len(KINDS)):
            places = [(path, site) for path, text in files.items() for site in sites(path, text, kind)]
            places.sort(key=lambda place: (place[0], place[1].start))
            random.shuffle(places)
            changed = {path: _changed_lines(commit.before[path] or "", text) for path, text in files.items()}
            places.sort(key=lambda place: place[1].line not in changed[place[0]])
            for path, site in places:
                if not site.export or clone.files_with_word(commit.id, site.export) - commit.after.keys():
                    return _apply(kind, path, files[path], site)
    return _appended(covered or texts)


def _appended(files: Mapping[str, str]) -> Break | None:
    """The last resort, for files with no site, such as one that holds only a version number."""
    for path, text in files.items():
        if not path.endswith((".vue", ".svelte")):
            line = "var _ = undefinedName" if path.endswith(".go") else "undefinedName()"
            return Break("undefined name", path, f"{text}\n{line}\n", f"undefined name at the end of {path}")
    return None


def _changed_lines(before: str, after: str) -> set[int]:
    old = set(before.split("\n"))
    return {number for number, line in enumerate(after.split("\n"), 1) if line not in old}


def _apply(kind: str, path: str, text: str, site: Site) -> Break:
    if kind == "renamed export":  # throughout its own file, so that only other files break
        broken = re.sub(rf"(?<![\w/-]){re.escape(site.export)}\b", site.replacement, text)
    else:
        source = text.encode("utf-8", "surrogateescape")
        head, tail = (
            part.decode("utf-8", "surrogateescape") for part in (source[: site.start], source[site.end :])
        )
        broken = head + site.replacement + tail
    what = site.export or site.replacement[-60:]
    return Break(kind, path, broken, f"{kind} at {path}:{site.line}: {what!r}")
