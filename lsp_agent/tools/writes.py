"""What a program wrote in the sandbox, as changes to the draft. This reads the disk.

A move is found as git finds it, by similarity. A file that the program removed, and whose text arrives
nowhere in the draft, stays: it may have gone out of the project, into an ignored file or into an archive.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product

from rapidfuzz.distance import Postfix

from lsp_agent import permissions
from lsp_agent.core.draft import FileChange
from lsp_agent.core.errors import ToolError
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.text import FileText, well_formed
from lsp_agent.permissions.masks import adds_a_mask
from lsp_agent.sandbox import Ran
from lsp_agent.tools.editing.encodings import refuse_mixed_encodings
from lsp_agent.workspace.diff import is_rewritten, similarity
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.snapshot import Snapshot

MAX_WRITTEN = 500
_SAME_FILE = 0.5  # the least similarity of a move, as in git
_SHORT_CHARACTERS = 1_000
_STAYS = "its text is nowhere in the draft, so it stays. If you mean to delete it, use edit"


@dataclass(frozen=True)
class Writes:
    changes: tuple[FileChange, ...]
    taken: Mapping[str, FileText | None]  # the paths that joined the draft, each with its text
    left_out: Mapping[str, str]  # the other paths, each with the reason


def take_writes(ran: Ran, start: Snapshot, now: Snapshot, path_scope: PathScope) -> Writes:
    """The program ran on the draft as it was at `start`."""
    if ran.exit_code is None or len(ran.written) > MAX_WRITTEN:
        why = "it did not finish" if ran.exit_code is None else f"it wrote over {MAX_WRITTEN} files"
        return Writes((), {}, dict.fromkeys(ran.written, why))
    left_out = dict(ran.left_out)
    texts: dict[str, FileText | None] = {}
    for path, text in ran.written.items():
        try:
            if path not in left_out:
                permissions.require_editable(path_scope, path)
                texts[path] = _merged_text(path, text, start, now)
        except ToolError as refusal:
            left_out[path] = refusal.message

    if left_out:
        for source in _moved_in_vain(ran, start, left_out):
            if source in texts:
                left_out[source] = _STAYS
                del texts[source]

    # A file that the user has typed in meanwhile was merged where it stands, and does not move.
    unchanged = [path for path in texts if now.read(path) == start.read(path)]
    moves = _moves({path: start.read(path) for path in unchanged}, texts)
    for path in [path for path, text in texts.items() if text is None and path not in moves]:
        if now.pending.origin(path) is not None:
            left_out[path] = _STAYS
            del texts[path]
    return Writes(now.changes_for(texts, moves), texts, left_out)


def _moved_in_vain(ran: Ran, start: Snapshot, left_out: Collection[str]) -> list[str]:
    """The files whose text went to a path that is left out. What took their place would be the end of it."""
    old: dict[str, str | None] = {path: start.text(path) or None for path in ran.written}
    sources = {target: source for source, target in _moves(old, ran.written).items()}
    staying = [*left_out]
    for path in staying:  # a file that stays cannot take the text that was moved over it
        if path in sources and sources[path] not in staying:
            staying.append(sources[path])
    return staying[len(left_out) :]


def _merged_text(path: str, text: FileText | None, start: Snapshot, now: Snapshot) -> FileText | None:
    before = start.read(path)
    merged = merge(before, text, now.read(path))
    if merged.conflicts:
        raise ToolError("stale", "it was edited while the command ran")
    if adds_a_mask(before, text):
        raise ToolError("masked", "it would write a secret's mask")
    if text and well_formed(text) != text:  # otherwise the whole file may have been converted
        refuse_mixed_encodings(path, before or "", text)
    now.require_changeable(path, merged.text)
    now.require_conflicts_redone(path, merged.text)
    return merged.text


def _moves(old: Mapping[str, str | None], new: Mapping[str, str | None]) -> dict[str, str]:
    """Pairs the texts that left a path with those that arrived at another, the most alike first."""
    earlier_texts = set(filter(None, old.values()))
    replaced = [
        path
        for path, text in old.items()
        if text is None or new[path] is None or new[path] in earlier_texts or is_rewritten(text, new[path])
    ]
    sources = {path: text for path in replaced if (text := old[path]) is not None}
    targets = {path: text for path in replaced if (text := new[path]) is not None}
    candidates = []
    for source, target in product(sources, targets):
        left, arrived = sources[source], targets[target]
        score = similarity(left, arrived)
        # A short file may have no line left as it was. Taken for a new file, it would lose its mode.
        is_short = max(len(left), len(arrived)) <= _SHORT_CHARACTERS
        if is_short and new[source] is None and old.get(target) is None and not is_rewritten(left, arrived):
            score = max(score, _SAME_FILE)
        if source != target and score >= _SAME_FILE:
            # The ends of the paths tell the twins of a moved folder apart.
            candidates.append((-score, -Postfix.similarity(source, target), source, target))
    moves: dict[str, str] = {}
    taken = set()
    for *_, source, target in sorted(candidates):
        if source not in moves and target not in taken:
            moves[source] = target
            taken.add(target)
    return moves
