"""What the benchmarks of ranking and of the first request take for the right answer."""

from benchmarks import bm25
from benchmarks.localisation import read_commits
from benchmarks.real_errors import history
from benchmarks.real_errors.needed import needed_for
from benchmarks.real_errors.oracle import oracle_for
from benchmarks.real_errors.subjects import Subject
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.text import Position, Range
from tests.support.environment import download, program
from tests.support.files import git, write


def commit(root, message, files):
    write(root, files)
    for command in (["init"], ["add", "."], ["commit", "-m", message]):
        git(root, *command)


def test_a_commit_is_answered_by_the_sources_that_it_modified(tmp_path):
    commit(tmp_path, "Start the whole shop", {"cart.go": "1", "cart_test.go": "1", "README.md": "1"})
    files = {"cart.go": "2", "cart_test.go": "2", "README.md": "2", "new.go": "2"}
    commit(tmp_path, "Round the total\n\nSigned-off-by: Cart <c@example.com>", files)
    commit(tmp_path, "Test the total again", {"cart_test.go": "3"})
    commit(tmp_path, "Tidy", {"cart.go": "4"})

    (found,) = read_commits(tmp_path)

    assert (found.text, found.changed_paths) == ("Round the total", {"cart.go"})


def test_bm25_splits_names_and_prefers_rare_words():
    texts = {"a.ts": "item item item", "b.ts": "itemDiscount", "c.ts": "item"}

    assert bm25.rank(texts, "item discount") == ["b.ts", "a.ts", "c.ts"]


def test_an_undone_commit_needs_the_changed_definition_or_the_one_that_its_fix_used(tmp_path):
    assert program("node") and download("typescript5")
    shop = (
        "export function keep() {{}}\nexport function pay({}) {{}}\nexport class Cart {{\n  {}() {{}}\n}}\n"
    )
    user = 'import {{ Cart, keep, pay }} from "./shop";\npay({});\nnew Cart().{}();\nkeep();\n'
    clone = tmp_path / "clone"
    for parameter, argument, method in (("", "", "count"), ("cents: number", "1", "size")):
        files = {"src/shop.ts": shop.format(parameter, method), "src/user.ts": user.format(argument, method)}
        commit(clone, "Change", files)
    subject = Subject("history", "shop", typescript=5)

    def error(line, column, name):
        span = Range(Position(line, column), Position(line, column + len(name)))
        return Diagnostic("src/user.ts", span, "error", "tsc", "1", f"About '{name}'.")

    with oracle_for(subject) as oracle:
        (case,) = history.undone_commits(subject, clone, tmp_path.resolve(), oracle)
        errors = error(1, 0, "pay"), error(2, 11, "count"), error(3, 0, "keep")
        found = [needed_for(each, case, oracle) for each in errors]

    assert [each and each.title for each in found] == ["src/shop.ts:pay", "src/shop.ts:Cart.size", None]
