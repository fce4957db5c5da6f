"""Makes a rule that names a link hold for the place that the link leads to.

Every path is resolved before a rule is applied to it, so the link's own name is never seen.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from lsp_agent.config.settings import PermissionSettings
from lsp_agent.permissions.paths import forbids, literal_pattern
from lsp_agent.permissions.rules import patterns
from lsp_agent.system import host

_KINDS = ("read", "edit")
_WILDCARD = re.compile(r"[*?\[\\]")
_ANY_FILE = "\0/\0"  # only a pattern for all that a folder holds matches this in it


def through_links(
    rules: PermissionSettings, root: Path, find_links: Callable[[], Iterable[str]]
) -> PermissionSettings:
    """This reads the disk. Rules that allow are not widened."""
    if not any(patterns((*rules.deny, *rules.ask), kind) for kind in _KINDS):
        return rules
    links = [*find_links()]

    def widened(listed: Sequence[str]) -> tuple[str, ...]:
        added = (
            f"{kind}({target})"
            for kind in _KINDS
            for pattern in patterns(listed, kind)
            for target in _targets(pattern, root, links)
        )
        return tuple(dict.fromkeys((*listed, *added)))

    return rules.model_copy(update={"deny": widened(rules.deny), "ask": widened(rules.ask)})


def _targets(pattern: str, root: Path, links: Sequence[str]) -> Iterator[str]:
    # A pattern may spell out its way through a link that no listing has, as in node_modules/NAME/*.js.
    steps = pattern.strip("/").split("/")
    spelled = [*takewhile(lambda step: not _WILDCARD.search(step), steps)]
    named = _absolute(spelled) if pattern.startswith("//") else root.joinpath(*spelled)
    if target := _leads_to(named, root):
        yield "/".join([_pattern_for(target, root), *steps[len(spelled) :]])

    def covers(path: str) -> bool:
        return any(forbids((pattern,), each) for each in (path, f"{path}/{_ANY_FILE}"))

    for link in filter(covers, links):
        # A folder of links to the project's other files hides none of them.
        is_named_itself = not ("/" in link and covers(link.rpartition("/")[0]))
        if (target := _leads_to(root / link, root)) and (is_named_itself or not target.is_relative_to(root)):
            yield _pattern_for(target, root)


def _leads_to(named: Path, root: Path) -> Path | None:
    """None where no link is on the way, or where one leads back to a folder above itself."""
    target = Path(os.path.realpath(named))
    return None if named.is_relative_to(target) or root.is_relative_to(target) else target


def _absolute(steps: Sequence[str]) -> Path:
    """A rule writes C: as /c."""
    return Path(f"{steps[0]}:/", *steps[1:]) if host.IS_WINDOWS and steps else Path("/", *steps)


def _pattern_for(target: Path, root: Path) -> str:
    if target.is_relative_to(root):
        return literal_pattern(target.relative_to(root).as_posix())
    return "/" + literal_pattern(target.as_posix().replace(":/", "/").removeprefix("/"))
