"""Which project a file of the editor belongs to. These calls read the disk."""

from pathlib import Path

from lsp_agent.lsp.documents import Documents
from lsp_agent.project.root import find_root, is_home_or_above, marked_root, package_folder
from lsp_agent.workspace.git_layout import git_top, nested_repository


def root_of(file: Path, documents: Documents) -> Path:
    return find_root(start_of(file, documents))


def start_of(file: Path, documents: Documents) -> Path:
    """The folder that work on a file or folder starts from, like a terminal's current one."""
    own = file if file.is_dir() else file.parent
    opened = documents.folder_holding(file)
    if opened is None or is_home_or_above(opened):
        return package_folder(own)
    is_in_a_clone = nested_repository(opened, own) or (git_top(own) and not git_top(opened))
    if (documents.folders_are_hints or is_in_a_clone) and marked_root(own):
        return package_folder(own)
    return opened


def is_project(start: Path, documents: Documents) -> bool:
    """Whether a starting folder is worth indexing, and not just where some file happens to lie."""
    opened = documents.folder_holding(start)
    if opened and not is_home_or_above(opened):
        return True
    return documents.folders_are_hints and marked_root(start) is not None
