import pytest

from lsp_agent.checkers.grouping import related_groups
from lsp_agent.context.excerpts import Excerpts
from lsp_agent.context.nearby_files import place_of
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.text import Position
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree
from tests.support.files import write

GO = "type Box struct{ x int }\n\nfunc (b *Box) EqualTo() {}\n\nfunc (o Other) Unrelated() {}\n"
RUST = "enum Box { X }\n\nimpl Box {\n    fn EqualTo(&self) {}\n}\n\nfn Unrelated() {}\n"


@pytest.mark.parametrize(("path", "text"), [("box.go", GO), ("box.rs", RUST)])
def test_a_type_that_lacks_a_member_brings_the_methods_that_stand_apart_from_it(tmp_path, path, text):
    write(tmp_path, {path: text})
    excerpts = Excerpts(Snapshot(Tree(tmp_path.resolve())), PathScope(), 1000)

    excerpts.add_definition(place_of(path, "Box", Position(0, 5)), (), in_question=True)

    ((piece, _),) = excerpts.render()
    assert "EqualTo" in piece.text and "Unrelated" not in piece.text


def test_errors_about_one_unquoted_name_share_a_group():
    def undefined(path, owner, name):
        message = f"{owner}.{name} undefined (type *Box has no field or method {name})"
        where = place_of(path, name, Position(0, len(owner) + 1)).range
        return Diagnostic(path, where, "error", "gopls", "Missing", message, f"{owner}.{name}()")

    found = [
        undefined("a.go", "v", "Equal"),
        undefined("b.go", "box", "Equal"),
        undefined("c.go", "v", "Less"),
    ]

    assert related_groups(found) == [found[:2], found[2:]]


def test_calls_that_lack_one_argument_of_one_function_share_a_group():
    def lacking(path, call):
        message = 'Argument missing for parameter "hasher"'
        where = place_of(path, call, Position(0, 4)).range
        return Diagnostic(path, where, "error", "pyright", "reportCallIssue", message, f"x = {call}")

    found = [lacking("a.py", "digest(1)"), lacking("b.py", "util.digest({"), lacking("c.py", "other(1)")]

    assert related_groups(found) == [found[:2], found[2:]]
