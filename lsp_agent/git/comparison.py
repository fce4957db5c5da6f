"""Turns the difference between two git trees into a draft, so that it is judged as any draft is.

These calls block.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.core.commands import Changes
from lsp_agent.core.draft import Draft, FileChange
from lsp_agent.core.errors import UserError
from lsp_agent.core.text import FileText
from lsp_agent.git.trees import LINK, NO_FILE, SUBMODULE, Difference, Trees
from lsp_agent.workspace.disk import MAX_FILE_BYTES, decode
from lsp_agent.workspace.traversal import IGNORE_FILES

MAX_CHANGED_FILES = 5000
_NOT_FILES = {LINK: "a symlink", SUBMODULE: "a submodule"}


@dataclass(frozen=True)
class Comparison:
    base: Mapping[str, FileText | None]  # the files that the base has otherwise than the disk
    draft: Draft  # from the base to the version that is judged
    left_out: Mapping[str, str]  # the changes that a draft cannot hold, each with the reason
    diff: str
    tracked: Sequence[str] = ()  # the base's files. Listed only where the change could hide some.
    is_sparse: bool = False  # some tracked files are not on disk


def compare(root: Path, trees: Trees, changes: Changes) -> Comparison:
    if changes.patch is None and not trees.is_in_a_repository:
        raise UserError(f"{root} is not in a git repository, so there is no base to compare with.")
    trees.require_no_conflicts()
    working = trees.working()
    if changes.patch is not None:
        return compare_trees(root, trees, working, trees.patched(working, changes.patch), working)
    base = trees.merge_base(changes.since) if changes.since is not None else trees.head()
    if changes.staged:
        return compare_trees(root, trees, base, trees.staged(), working)
    return compare_trees(root, trees, base, working, working, trees.dirty_submodules())


def compare_trees(
    root: Path,
    trees: Trees,
    base: str,
    judged: str,
    working: str,
    dirty_submodules: Sequence[str] = (),
    is_a_change: Callable[[Difference], bool] = lambda _: True,
) -> Comparison:
    """`working` is the tree of the files on disk."""
    prefix = "" if root == trees.git.top else f"{root.relative_to(trees.git.top).as_posix()}/"

    def since_the_base(tree: str) -> list[Difference]:
        found = (each for each in trees.between(base, tree) if each.path.startswith(prefix))
        return [each for each in found if each.old.blob != each.new.blob and is_a_change(each)]

    changed = since_the_base(judged)
    on_disk = changed if judged == working else since_the_base(working)
    if max(len(changed), len(on_disk)) > MAX_CHANGED_FILES:
        raise UserError(
            f"Over {MAX_CHANGED_FILES:,} files differ from the base. Compare with a later commit."
        )
    left_out = {path: "a submodule" for path in dirty_submodules if path.startswith(prefix)}
    for each in changed:
        if kind := _NOT_FILES.get(each.old.mode) or _NOT_FILES.get(each.new.mode):
            left_out[each.path] = kind
    before = _texts(trees, base, {each.path: each.old.mode for each in _files([*changed, *on_disk])})
    after = _texts(trees, judged, {each.path: each.new.mode for each in _files(changed)})

    drafted = []
    for each in _files(changed):
        if each.path in before and each.path in after:
            old, new, path = before[each.path], after[each.path], each.path.removeprefix(prefix)
            drafted.append(FileChange(None if old is None else path, old, None if new is None else path, new))
        else:
            left_out[each.path] = f"a file of over {MAX_FILE_BYTES // 2**20} MB"
    return Comparison(
        base={path.removeprefix(prefix): text for path, text in before.items()},
        draft=Draft().after(drafted),
        left_out={
            path.removeprefix(prefix): f"{kind} has changed, and its two versions were not compared"
            for path, kind in left_out.items()
        },
        diff=trees.diff(base, judged, prefix),
        tracked=trees.paths(base, prefix)
        if any(each.path.endswith(IGNORE_FILES) for each in changed)
        else (),
        is_sparse=trees.is_sparse(),
    )


def _files(differences: Sequence[Difference]) -> list[Difference]:
    return [each for each in differences if _NOT_FILES.keys().isdisjoint((each.old.mode, each.new.mode))]


def _texts(trees: Trees, tree: str, modes: Mapping[str, str]) -> dict[str, FileText | None]:
    """Leaves out a file that is too large. A binary one is kept, as the tests must see both its versions."""
    texts: dict[str, FileText | None] = {path: None for path, mode in modes.items() if mode == NO_FILE}
    if present := [path for path in modes if path not in texts]:
        with trees.checked_out(tree, present) as folder:
            for path in present:
                if (folder / path).stat().st_size <= MAX_FILE_BYTES:
                    texts[path] = decode((folder / path).read_bytes())
    return texts
