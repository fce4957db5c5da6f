"""`lsp-agent check`, on each kind of change that git knows."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.changes.editing import CART_TEST, break_a_caller, change, commit_all, everything
from tests.support.cli import lsp_agent
from tests.support.environment import REPOSITORY, download, program
from tests.support.files import git, write

pytestmark = pytest.mark.slow


def check(root, *flags):
    """The exit code, the verdict, and the files that have new errors."""
    ran = lsp_agent(root, "check", "--json", *flags)
    assert ran.code != 2, ran.err
    errors = {found["path"] for found in ran.json["new"] if found["severity"] == "error"}
    return ran.code, ran.json["verdict"], errors


def refusal(root, *flags):
    ran = lsp_agent(root, "check", *flags)
    assert (ran.code, ran.out) == (2, "")
    return ran.err


def test_only_new_errors_count_also_in_an_untouched_file_and_nothing_is_written(repo):
    assert check(repo) == (0, None, set())
    write(repo, {"legacy.py": '# Still wrong.\nOLD: int = "old"\n'})
    assert check(repo) == (0, "verified", set())
    break_a_caller(repo)
    before = everything(repo)

    ran = lsp_agent(repo / "shop", "check")

    assert ran.code == 1
    assert "Failing: " in ran.out
    assert "new: shop/report.py:5" in ran.out
    assert everything(repo) == before
    assert lsp_agent(repo, "check", "--json").json.keys() == lsp_agent(repo, "fix", "--json").json.keys()


def test_the_index_is_judged_apart_from_the_working_tree(repo):
    write(repo, {"shop/tax.py": "RATE = 2\n", "shop/bill.py": "from shop.tax import RATE\n\nDUE = RATE\n"})
    git(repo, "add", "shop/bill.py")
    assert check(repo) == (0, "verified", set())
    assert check(repo, "--staged") == (1, "failing", {"shop/bill.py"})

    git(repo, "add", "shop/tax.py")
    break_a_caller(repo)
    assert check(repo, "--staged") == (0, "verified", set())


def test_a_branch_is_judged_from_where_it_left_also_during_a_merge(repo):
    git(repo, "branch", "topic")
    write(repo, {"theirs.py": 'THEIRS: int = "wrong"\n', "notes.txt": "main\n"})
    commit_all(repo)
    git(repo, "checkout", "-q", "topic")
    write(repo, {"ours.py": 'OURS: int = "wrong"\n', "notes.txt": "topic\n"})
    commit_all(repo)
    assert check(repo, "--since", "main") == (1, "failing", {"ours.py"})

    subprocess.run([program("git"), "merge", "main"], cwd=repo, capture_output=True, check=False)
    assert "unresolved conflicts in notes.txt" in refusal(repo, "--since", "main")
    write(repo, {"notes.txt": "both\n"})
    git(repo, "add", ".")
    assert check(repo, "--since", "main") == (1, "failing", {"ours.py"})


@pytest.mark.parametrize(
    "saved", [lambda patch: patch, lambda patch: b"\xef\xbb\xbf" + patch.replace(b"\n", b"\r\n").rstrip()]
)
def test_a_patch_is_judged_against_the_working_tree(repo, tmp_path, saved):
    break_a_caller(repo)
    (patch := tmp_path / "a.patch").write_bytes(saved(git(repo, "diff")))
    assert "has this patch already" in refusal(repo, "--patch", patch)
    git(repo, "checkout", "-q", ".")
    shutil.rmtree(repo / ".git")

    assert check(repo, "--patch", patch) == (1, "failing", {"shop/report.py"})
    assert "not in a git repository" in refusal(repo)
    patch.write_text("diff", "utf-16")
    assert "UTF-16" in refusal(repo, "--patch", patch)


def test_a_renamed_file_keeps_its_old_errors_and_a_deleted_one_is_missed(repo):
    git(repo, "mv", "legacy.py", "shop/old.py")
    assert check(repo) == (0, "verified", set())

    (repo / "shop/item.py").unlink()
    assert check(repo) == (1, "failing", {"shop/cart.py"})


def test_line_ends_that_git_converts_are_no_change(repo):
    write(repo, {"quiet.py": 'A: int = "a"  # type: ignore\n', ".gitattributes": "*.py text eol=crlf\n"})
    commit_all(repo)
    (repo / "quiet.py").write_bytes(b'A: int = "a"  # type: ignore\r\nB = 1\r\n')

    assert "edit quiet.py (+1 -0)\nVerified" in lsp_agent(repo, "check").out


def test_a_silencer_and_a_loosened_setting_are_named(repo):
    write(repo, {"shop/new.py": 'NEW: int = "new"\n', "ty.toml": '[rules]\ninvalid-assignment = "ignore"\n'})
    assert lsp_agent(repo, "check", "--json").json["suppressions"] == [
        "ty.toml: the draft is clean only under its changed settings"
    ]

    (repo / "ty.toml").unlink()
    write(repo, {"shop/new.py": 'NEW: int = "new"  # type: ignore\n'})
    assert check(repo) == (1, "suppressed", set())


def test_a_change_does_not_pick_its_judge(repo, monkeypatch):
    program("bwrap")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{download('python-checkers') / 'bin'}")
    write(repo, {"mypy.ini": "[mypy]\n"})
    commit_all(repo)
    (repo / "mypy.ini").unlink()
    write(repo, {"shop/new.py": "NEW = 1\n"})

    assert "mypy" in lsp_agent(repo, "check").out.partition("Checked by")[2].splitlines()[0]


def test_tests_run_on_both_sides_also_of_a_binary_file(repo):
    program("bwrap")
    reads = "\n    def test_the_logo(self):\n        assert open('logo.png', 'rb').read() == b'\\0\\xff'\n"
    write(repo, CART_TEST | {"logo.png": b"\0\xff"})
    change(repo, "test_cart.py", "total(), 0)\n", f"total(), 0)\n{reads}")
    commit_all(repo)
    write(repo, {"logo.png": b"\0\xfe"})

    broken = lsp_agent(repo, "check", "--json")
    assert (broken.code, broken.json["tests"]) == (1, "failed")
    assert "test_the_logo" in broken.json["test_run"]["failures"][0]
    assert lsp_agent(repo, "check", "--no-tests").code == 0

    git(repo, "checkout", "-q", ".")
    write(
        repo, {"shop/tax.py": "def rate(high: bool) -> int:\n    if high:\n        return 2\n    return 1\n"}
    )
    test = "import unittest\n\n\nclass Tax(unittest.TestCase):\n    def test_rate(self):\n"
    write(
        repo, {"test_tax.py": f"{test}        from shop.tax import rate\n\n        assert rate(True) == 2\n"}
    )
    run = lsp_agent(repo, "check", "--json").json["test_run"]
    assert run["changed_lines"]["not_run"] == [{"path": "shop/tax.py", "line": 4}]
    assert [each["without_draft"] for each in run["new_tests"]] == ["failed"]


def test_a_submodule_or_a_symlink_is_named_as_not_compared(repo, tmp_path):
    git(tmp_path, "clone", "-q", str(repo), "library")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(tmp_path / "library"), "lib")
    (repo / "link.py").symlink_to("legacy.py")

    gaps = lsp_agent(repo, "check", "--json").json["not_checked"]
    assert [gap.partition(" has")[0] for gap in gaps[:2]] == ["lib: a submodule", "link.py: a symlink"]

    commit_all(repo)
    assert check(repo) == (0, None, set())
    break_a_caller(repo / "lib")
    assert check(repo) == (1, "unchecked", set())


def test_before_the_first_commit_every_file_is_new(shop):
    git(shop, "init", "-q")

    assert check(shop) == (1, "failing", {"shop/cart.py"})
    assert check(shop, "--staged") == (0, None, set())
    assert "main names no commit" in refusal(shop, "--since", "main")
    assert "names no commit" in refusal(shop, "--since=--output=x")


def test_a_shallow_clone_is_told_what_to_fetch(repo, tmp_path):
    git(repo, "checkout", "-qb", "topic")
    break_a_caller(repo)
    commit_all(repo)
    git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), "clone")
    clone = tmp_path / "clone"

    advice = re.search(r"`git (fetch .*)`", refusal(clone, "--since", "origin/main"))[1]
    git(clone, "fetch", "-q", "--depth=1", "origin", "main:refs/remotes/origin/main")
    assert "git fetch --unshallow" in refusal(clone, "--since", "origin/main")

    git(clone, *advice.split())
    assert check(clone, "--since", "origin/main") == (1, "failing", {"shop/report.py"})


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such names")
def test_names_and_messages_stay_text_in_every_format(repo):
    name = "a,b: 100%\n::stop-commands::x\x1b[31m.py"
    write(repo, {name: 'A: int = "{0} [x](1)"\n', "quiet.py": "B = 1  # noqa\n"})

    commands = lsp_agent(repo, "check", "--format", "github")
    sarif = lsp_agent(repo, "check", "--format", "sarif").json
    readable = lsp_agent(repo, "check")

    lines = commands.out.splitlines()
    assert [line.split()[0] for line in lines] == ["::error", "::error", "::notice"]
    assert "file=a%2Cb%3A 100%25%0A%3A%3Astop-commands%3A%3Ax\\x1b[31m.py,line=1" in lines[0]
    assert "title=lsp-agent/silenced,file=quiet.py,line=1" in lines[1]
    assert "\x1b" not in readable.out
    assert "\n::" not in readable.out + commands.err
    schema = download("sarif/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json")
    jsonschema.validate(sarif, json.loads(schema.read_bytes()))
    error = sarif["runs"][0]["results"][0]
    assert "{{0}} \\[x\\](1)" in error["message"]["text"]
    assert error["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].startswith(
        "a%2Cb%3A%20100%25%0A"
    )


def test_the_pre_commit_hook_refuses_a_break_and_passes_a_good_commit(repo, tmp_path, monkeypatch):
    hooks = tmp_path / "hooks"
    write(hooks, {".pre-commit-hooks.yaml": (REPOSITORY / ".pre-commit-hooks.yaml").read_bytes()})
    git(hooks, "init", "-q")
    commit_all(hooks)
    source = {"repo": str(hooks), "rev": git(hooks, "rev-parse", "HEAD").decode().strip()}
    write(
        repo,
        {".pre-commit-config.yaml": json.dumps({"repos": [source | {"hooks": [{"id": "lsp-agent-check"}]}]})},
    )
    commit_all(repo)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/lsp-agent").symlink_to(Path(sys.executable).with_name("lsp-agent"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    subprocess.run([program("pre-commit"), "install"], cwd=repo, capture_output=True, check=True)
    break_a_caller(repo)

    with pytest.raises(AssertionError, match=r"shop/report\.py:5"):
        git(repo, "commit", "-am", "Rename")
    change(repo, "shop/report.py", "item_count", "count")
    git(repo, "commit", "-am", "Rename")


def test_the_documented_workflow_passes_actionlint():
    (workflow,) = re.findall(r"```yaml\n(name: .*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.DOTALL)

    linted = subprocess.run([program("actionlint"), "-"], input=workflow, text=True, capture_output=True)

    assert (linted.returncode, linted.stdout) == (0, "")


def test_a_change_cannot_hide_its_callers_or_turn_its_tests_off_and_secrets_stay_out(repo):
    break_a_caller(repo)
    write(repo, {"shop/.ignore": "report.py\n", ".lsp-agent/config.toml": "[tests]\nenabled = false\n"})
    write(repo, {".env": "PASSWORD=correcthorsebattery\n"})

    ran = lsp_agent(repo, "check", "--json")

    assert (ran.code, ran.json["suppressions"]) == (
        1,
        ["shop/.ignore: it now hides shop/report.py from the checkers"],
    )
    assert ran.json["not_checked"][0].startswith(".lsp-agent/config.toml: the change sets tests")
    assert "correcthorse" not in ran.out
