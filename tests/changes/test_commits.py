"""`fix --since`, `--commit` and the text for a pull request."""

import re

import pytest

from tests.changes.editing import CART_TEST, break_a_caller, change, commit_all
from tests.support.cli import lsp_agent
from tests.support.editor import Editor
from tests.support.environment import program
from tests.support.files import git, write
from tests.support.model_server import call, say
from tests.support.plugin import PLUGIN, decide, finish, panel, sent
from tests.support.scenario import edit

pytestmark = pytest.mark.slow

RAISE_THE_LIMIT = edit("shop/report.py", "> 5", "> 6", done="Raise the limit. Five was too few.")


def shown(root, *arguments):
    return git(root, *arguments).decode()


def added_lines(root, *arguments):
    return re.findall(r"(?m)^\+([^+].*)", shown(root, *arguments))


def test_a_branchs_break_is_fixed_and_committed_and_the_old_error_is_left(repo, model):
    git(repo, "checkout", "-qb", "topic")
    break_a_caller(repo)
    commit_all(repo)
    model.script(edit("shop/report.py", "item_count", "count", done="Call the method by its new name."))

    ran = lsp_agent(repo, "fix", "--since", "main", "--commit")

    assert ran.code == 0, ran.err
    assert "legacy.py" not in model.requests[0].opening.partition("<diagnostics")[2]
    assert shown(repo, "log", "-1", "--format=%s%n%b").startswith(
        "Call the method by its new name\nVerified: 1 error"
    )
    assert shown(repo, "status", "--short") == ""
    assert "Nothing to fix." in lsp_agent(repo, "fix", "--since", "main").err


def test_the_model_sees_the_readable_changes_that_it_must_not_revert(repo, model):
    write(repo, {".lsp-agent/config.toml": '[permissions]\ndeny = ["read(private/)"]\n'})
    commit_all(repo)
    break_a_caller(repo)
    write(repo, {"private/prices.py": "MARGIN = 40\n"})
    model.script(edit("shop/report.py", "item_count", "count", done="Call the method by its new name."))

    assert lsp_agent(repo, "fix", "--since", "HEAD").code == 0

    opening = model.requests[0].opening
    assert "-    def item_count" in opening and "Keep what those intend" in opening
    assert "MARGIN" not in opening


def test_a_silencer_must_be_gone_for_the_fix_to_count(repo, model):
    write(repo, {"shop/new.py": 'NEW: int = "1"  # type: ignore\n'})
    model.script(edit("shop/new.py", '"1"', '"2"', done="Tried."))
    model.script(edit("shop/new.py", '"1"  # type: ignore', "1", done="It is a number."))

    first, second = (lsp_agent(repo, "fix", "--since", "HEAD") for _ in range(2))

    assert "shop/new.py:1: an ignore comment was added" in model.requests[0].opening
    assert (first.code, second.code) == (1, 0)
    assert "still there: shop/new.py:1" in first.err


def test_a_test_that_the_branch_broke_must_pass_and_an_older_failure_need_not(repo, model):
    program("bwrap")
    older = CART_TEST["test_cart.py"].replace("test_an_empty_cart", "test_an_old_wish").replace("0)", "9)")
    write(repo, CART_TEST | {"test_older.py": older})
    commit_all(repo)
    change(repo, "shop/cart.py", "return sum(item.price", "return 1 + sum(item.price")
    model.script(
        edit("shop/cart.py", "1 + ", "2 + ", done="Tried."), edit("shop/cart.py", "2 + ", "", done="Mended.")
    )

    ran = lsp_agent(repo, "fix", "--since", "HEAD", "--json")

    assert "test_an_empty_cart" in model.requests[0].opening
    assert (ran.code, ran.json["tests"], ran.json["summary"]) == (0, "passed", "Mended.")


def test_the_users_own_changes_stay_out_of_the_commit_staged_or_not(repo, model):
    change(repo, "shop/report.py", "from shop", "# Staged.\nfrom shop")
    write(repo, {"staged.txt": "Staged.\n"})
    git(repo, "add", ".")
    change(repo, "shop/report.py", "def half", "# Not staged.\ndef half")
    write(repo, {"untracked.txt": "Mine.\n"})
    model.script(RAISE_THE_LIMIT)

    assert lsp_agent(repo, "run", "Raise it", "--commit").code == 0

    assert added_lines(repo, "show") == ["    return cart.item_count() > 6"]
    assert added_lines(repo, "diff", "--staged") == ["# Staged.", "Staged."]
    assert added_lines(repo, "diff") == ["# Not staged."]
    assert "nothing to commit" in lsp_agent(repo, "run", "--resume", "last", "/commit-edit").err


def test_moves_deletions_modes_and_line_ends_are_committed_as_git_would(repo, model):
    write(repo, {".gitattributes": "*.txt text eol=crlf\n", ".gitignore": "*.log\n", "run.sh": "true\n"})
    write(repo, {"a.txt": b"\xef\xbb\xbfone\r\ntwo\r\n"})
    (repo / "run.sh").chmod(0o755)
    commit_all(repo)
    edits = [
        {"path": "a.txt", "old": "two", "new": "three"},
        {"path": "run.sh", "move_to": "bin/[run].sh"},
        {"path": "legacy.py", "delete": True},
        {"path": "new.py", "old": "", "new": "NEW = 1\n"},
        {"path": "out.log", "old": "", "new": "Ignored.\n"},
    ]
    model.script(call("edit", edits=edits, done="Tidy up."))

    ran = lsp_agent(repo, "run", "Tidy @legacy.py", "--commit")

    assert ran.code == 0, ran.err
    assert shown(repo, "status", "--short", "--ignored") == "!! out.log\n"
    assert git(repo, "show", "HEAD:a.txt") == b"\xef\xbb\xbfone\nthree\n"


def test_the_first_commit_of_a_repository_holds_only_the_edit(repo, model):
    git(repo, "update-ref", "-d", "HEAD")
    model.script(edit("new.py", "", "NEW = 1\n", done="Add it."))

    assert lsp_agent(repo, "run", "Add it", "--commit").code == 0
    assert shown(repo, "ls-tree", "-r", "--name-only", "HEAD") == "new.py\n"


@pytest.mark.parametrize(
    ("files", "step", "reason"),
    [
        ({"legacy.py": "OLD = 1\n"}, edit("legacy.py", "1", "2", "Two."), "lines that you have changed"),
        ({"mine.py": "A = 1\n"}, edit("mine.py", "1", "2", "Two."), "mine.py is not committed yet"),
        ({"mine.py": "A = 1\n"}, edit("b.py", "", "from mine import A\n\nB = A\n", "B."), "needs your other"),
    ],
)
def test_an_edit_that_rests_on_uncommitted_work_is_written_and_not_committed(
    repo, model, files, step, reason
):
    write(repo, files)
    model.script(step)

    ran = lsp_agent(repo, "run", "Go", "--commit")

    assert ran.code == 1
    assert "Written." in ran.err
    assert reason in ran.err
    assert (shown(repo, "log", "--format=%s"), shown(repo, "diff", "--staged")) == ("Start\n", "")


def test_the_repositorys_hooks_run_and_a_refused_commit_can_be_tried_again(repo, model):
    write(repo, {".git/hooks/pre-commit": "#!/bin/sh\ngit diff --staged --name-only\nexit 1\n"})
    (repo / ".git/hooks/pre-commit").chmod(0o755)
    model.script(RAISE_THE_LIMIT)

    ran = lsp_agent(repo, "run", "Raise it", "--commit")
    assert ran.code == 1
    assert "git commit failed: shop/report.py" in ran.err

    write(repo, {".git/hooks/pre-commit": "#!/bin/sh\necho 1 > stamp\ngit add stamp\n"})
    assert lsp_agent(repo, "run", "--resume", "last", "/commit-edit Raise it to six").code == 0
    assert shown(repo, "show", "--format=%s", "--name-only").split("\n") == [
        *("Raise it to six", "", "shop/report.py", "stamp", "")
    ]
    assert shown(repo, "status", "--short") == ""


def test_during_a_merge_nothing_is_begun(repo, model):
    git(repo, "checkout", "-qb", "topic")
    commit_all(repo, "Other", "--allow-empty")
    git(repo, "checkout", "-q", "main")
    git(repo, "merge", "--no-ff", "--no-commit", "topic")

    ran = lsp_agent(repo, "run", "Go", "--commit")

    assert (ran.code, model.requests) == (2, [])
    assert "merge is in progress" in ran.err


def test_a_models_words_stay_text_in_the_commit_and_the_pull_request(repo, model):
    write(repo, {".env": "TOKEN=sk_live_1234567890_abcdef\n", ".gitignore": ".env\n"})
    commit_all(repo)
    words = "Raise\x1b[2J it\n# kept @octocat ![x](http://e.test/a) <img> fixes #1\n"
    words += "---\n\nSigned-off-by: Nobody <n@e>"
    model.script(edit("shop/report.py", "> 5", "> 6", done=words))
    lsp_agent(repo, "run", "Use `six` and sk_live_1234567890_abcdef", "--commit")

    message = git(repo, "log", "-1", "--format=%B")
    report = lsp_agent(repo, "show", "--report").out

    assert message.startswith(b"Raise\\x1b[2J it\n\n# kept")
    assert b"\n ---\n" in message
    assert b"fixes issue #1" in message
    assert b"Nobody" not in git(repo, "interpret-trailers", "--parse", stdin=message)
    assert "\\# kept `@octocat` !\\[x\\](`http://e.test/a`) \\<img\\> fixes `#1`\n\\---" in report
    assert "> Use `six` and " in report
    assert "1234567890" not in report


def test_the_pull_request_has_the_evidence_of_what_stands(repo, model):
    program("bwrap")
    write(repo, CART_TEST)
    test = "import unittest\n\nfrom shop import report\n\n\n"
    test += "class Limit(unittest.TestCase):\n    def test_it(self):\n"
    edits = [
        {
            "path": "shop/report.py",
            "old": "cart.item_count() > 5",
            "new": "cart.item_count() > LIMIT\n\n\nLIMIT = 6",
        },
        {"path": "test_limit.py", "old": "", "new": f"{test}        assert report.LIMIT == 6\n"},
    ]
    model.script(say("It is five."), call("edit", edits=edits, done="Name the limit."))
    model.script(edit("legacy.py", '"old"', "1", done="Taken back later."))
    lsp_agent(repo, "run", "What is the limit?")
    assert lsp_agent(repo, "show", "--report").code == 2
    lsp_agent(repo, "run", "--resume", "last", "Name it", "--apply")
    lsp_agent(repo, "run", "--resume", "last", "Mend legacy.py", "--apply")
    lsp_agent(repo, "undo")

    report = lsp_agent(repo, "show", "--report").out

    sections = dict(re.findall(r"## (.+)\n\n((?:(?!## ).*\n)*)", report))
    assert [*sections] == ["What changed", "Why", "Diagnostics", "Tests", "Not checked"]
    assert sections["What changed"].startswith(
        "Name the limit.\n\n- `shop/report.py` (+4 -1)\n- `test_limit.py` (new"
    )
    assert sections["Why"].strip() == "The request was:\n\n> Name it"
    assert sections["Diagnostics"].startswith("Verified: 0 errors before, 0 after.")
    assert "test_it` failed without the change" in sections["Tests"].replace(")`", "`")
    assert "No test ran `shop/report.py:5`." in sections["Not checked"]
    assert "legacy" not in report


def test_an_editor_offers_the_commit_and_the_text_for_what_was_accepted(repo, model):
    edits = [
        {"path": "shop/report.py", "old": "> 5", "new": "> 6"},
        {"path": "legacy.py", "old": '"old"', "new": "1"},
    ]
    model.script(call("edit", edits=edits, done="Two changes."))
    with Editor(repo, capabilities=PLUGIN) as editor:
        editor.open("shop/report.py")
        session = finish(editor, text="Go")["session"]
        legacy, report = (file["hunks"][0] for file in sent(editor, "review")[-1]["files"])
        decide(editor, "reject", legacy)
        decide(editor, "accept", report)
        editor.expect("lspAgent/panel", "Pull Request Text")
        commit, text = panel(editor)["steps"]

        editor.request("lspAgent/send", {"session": session, "text": commit["message"]})
        editor.expect("lspAgent/panel", "Committed ")
        finish(editor, session=session, text=text["message"])

        assert "Only a part of this draft was kept" in panel(editor)["items"][-1]["text"]
        assert panel(editor)["steps"] == [text]
    assert added_lines(repo, "show") == ["    return cart.item_count() > 6"]


def test_an_editor_can_check_the_users_changes_with_no_model(repo):
    break_a_caller(repo)
    with Editor(repo, capabilities=PLUGIN) as editor:
        finish(editor, text="/check-changes")

        answer = panel(editor)["items"][-1]["text"]
    assert "shop/report.py:5" in answer
    assert "`/fix-changes`" in answer


def test_an_edit_that_the_user_threw_away_or_committed_and_changed_is_left_out(repo, model):
    model.script(
        edit("legacy.py", '"old"', "1", done="One."), edit("shop/item.py", "= 1", "= 2", done="Two.")
    )
    model.script(RAISE_THE_LIMIT)
    lsp_agent(repo, "run", "One", "--apply")
    lsp_agent(repo, "run", "--resume", "last", "Two", "--apply")
    git(repo, "checkout", "-q", "legacy.py")
    change(repo, "shop/item.py", "= 2", "= 3")
    commit_all(repo)

    assert lsp_agent(repo, "run", "--resume", "last", "Raise it", "--commit").code == 0
    assert added_lines(repo, "show") == ["    return cart.item_count() > 6"]


def test_the_users_lines_stay_out_in_spite_of_a_hook_that_adds_them(repo, model):
    change(repo, "shop/report.py", "from shop", "# Private.\nfrom shop")
    write(repo, {".git/hooks/pre-commit": "#!/bin/sh\ngit add shop/report.py\n"})
    (repo / ".git/hooks/pre-commit").chmod(0o755)
    model.script(RAISE_THE_LIMIT)

    assert "the commit was undone" in lsp_agent(repo, "run", "Raise it", "--commit").err
    assert shown(repo, "log", "--format=%s") == "Start\n"

    git(repo, "update-index", "--skip-worktree", "shop/report.py")
    write(repo, {".git/hooks/pre-commit": "#!/bin/sh\n"})
    assert lsp_agent(repo, "run", "--resume", "last", "/commit-edit").code == 0
    assert shown(repo, "ls-files", "-v", "shop/report.py") == "S shop/report.py\n"
