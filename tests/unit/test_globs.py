import pytest

from lsp_agent.cli.globs import path_scope_of, unmatched
from lsp_agent.core.errors import UserError
from lsp_agent.permissions import may_edit
from tests.support.files import write

FILES = ("app/[id]/page.ts", "app/i/page.ts", "app/é #1%.ts")


@pytest.mark.parametrize(
    ("folder", "glob", "editable"),
    [
        (".", "app/[id]/page.ts", FILES[:1]),
        (".", "app/[id]/*.ts", FILES[:1]),
        ("app/[id]", "*.ts", FILES[:1]),
        (".", "app/[a-z]/page.ts", FILES[1:2]),
        ("app", "é #1%.ts", FILES[2:]),
        (".", ".", FILES),
        (".", "*.py", ()),
        ("app", "page.ts", ()),
    ],
)
def test_a_name_that_exists_means_itself_and_a_glob_with_no_match_is_found(
    root, monkeypatch, folder, glob, editable
):
    write(root, dict.fromkeys(FILES, ""))
    monkeypatch.chdir(root / folder)

    path_scope = path_scope_of([], [glob], root)

    assert tuple(path for path in FILES if may_edit(path_scope, path)) == editable
    assert unmatched([glob], root) == ([] if editable else [glob])


def test_a_glob_that_cannot_be_read_is_named(root, monkeypatch):
    monkeypatch.chdir(root)

    with pytest.raises(UserError, match="is not a glob"):
        path_scope_of(["[z-a].py"], [], root)
