"""A whole fix, with the real checkers, on files as people save them."""

import shutil
import stat
import sys

import pytest

from tests.support.cli import lsp_agent
from tests.support.editor import Editor, span
from tests.support.files import contents, git, write
from tests.support.model_server import call

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and file modes")

HEAD, BODY = b"from base import Number\n\n\n", b"def count() -> Number:\n    return str(1)\n"
CLEAN = HEAD + BODY
SAVED = {
    "clean.py": CLEAN,
    "crlf.py": CLEAN.replace(b"\n", b"\r\n"),
    "cr.py": CLEAN.replace(b"\n", b"\r"),
    "mixed.py": b"from base import Number\r\n\n\rdef count() -> Number:\n    return str(1)\r\n",
    "mark.py": b"\xef\xbb\xbfCOUNT: int = str(1)\n",
    "tabs.py": CLEAN.replace(b"    ", b"\t"),
    "open_end.py": CLEAN.rstrip(),
    "form_feed.py": b"# a\fb\n\f\n" + BODY.replace(b"Number", b"int"),
    "latin.py": b"# coding: latin-1\n" + HEAD + BODY.replace(b":\n", b":  # caf\xe9\n"),
    "emoji.py": 'WORDS = "é😀\u2028"\nCOUNT: int = len("😀") and str(1)\n'.encode(),
    "a b/é😀 #1 %20 [id].py": CLEAN,
    "run.py": b"#!/usr/bin/env python\n" + CLEAN,
    "real/target.py": CLEAN,
}


def mended(files):
    return {path: content.replace(b"str(1)", b"1 + 1") for path, content in files.items()}


def lay_out(root, files):
    write(root, {"base.py": "Number = int\n", **files})
    return contents(root)


@pytest.fixture
def saved(root, model):
    lay_out(root, SAVED)
    (root / "run.py").chmod(0o755)
    (root / "link.py").symlink_to("real/target.py")
    model.answer_all(lambda request: mend(path for path in SAVED if f'path="{path}"' in request.opening))
    return contents(root)


def mend(paths):
    return call("edit", edits=[{"path": path, "old": "str(1)", "new": "1 + 1"} for path in paths], done="Ok.")


def assert_mended(root, saved):
    assert contents(root) == mended(saved)
    assert (root / "link.py").is_symlink()
    assert stat.S_IMODE((root / "run.py").stat().st_mode) == 0o755


def test_each_file_is_fixed_like_a_clean_one_by_apply_and_by_the_diff(root, saved):
    copy = shutil.copytree(root, root.with_name("copy"), symlinks=True)

    ran = lsp_agent(root, "fix", "--apply")

    assert ran.code == 0, ran.err
    git(copy, "apply", stdin=ran.raw)
    assert_mended(root, saved)
    assert_mended(copy, saved)


def test_each_file_is_fixed_like_a_clean_one_in_an_editor(root, saved):
    names = {path: path for path in SAVED if path != "latin.py"} | {"real/target.py": "link.py"}
    with Editor(root) as editor:
        for name in names.values():
            editor.open(name)
        editor.execute("lspAgent.fix", {"uri": root.as_uri()})
        question = editor.expect("window/showMessageRequest")
        editor.answer(question, "Accept")
        editor.expect("workspace/applyEdit")

        assert question["params"]["message"].startswith("lsp-agent: verified")
        assert {path: editor.text(name).encode() for path, name in names.items()} == mended(
            {path: SAVED[path] for path in names}
        )
    assert contents(root) == saved | mended({"latin.py": SAVED["latin.py"]})


def committed(root):
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")


def test_a_worktree_and_its_submodule_are_fixed_and_the_main_checkout_is_not(root, model):
    main, library = root.with_name("main #1 é"), root.with_name("library")
    write(library, {"inner.py": "COUNT: int = str(1)\n"})
    lay_out(main, {"outer.py": CLEAN})
    committed(library)
    committed(main)
    git(main, "worktree", "add", "-q", "--detach", str(tree := root / "work %20 tree"))
    git(tree, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "vendor")
    before = contents(tree)
    model.answer_all(lambda r: mend(p for p in ("outer.py", "vendor/inner.py") if f'path="{p}"' in r.opening))

    ran = lsp_agent(tree, "fix")

    assert ran.code == 0, ran.err
    git(tree, "apply", stdin=ran.raw)
    assert (contents(tree), (main / "outer.py").read_bytes()) == (mended(before), CLEAN)


def test_a_read_only_file_and_one_in_utf_16_are_named_and_left_alone(root, model):
    before = lay_out(root, {"locked.py": CLEAN, "wide.py": "x = 1\n".encode("utf-16")})
    (root / "locked.py").chmod(0o444)
    model.script(mend(["locked.py"]))

    ran = lsp_agent(root, "fix", "--apply")

    assert (ran.code, contents(root)) == (1, before)
    assert "locked.py is read-only" in ran.err
    assert "wide.py holds NUL bytes: it is binary, or saved as UTF-16" in ran.err


@pytest.mark.parametrize("is_open", [True, False])
def test_an_editor_is_sent_no_edit_to_a_read_only_file_until_it_can_be_saved(root, model, is_open):
    before = lay_out(root, {"locked.py": CLEAN})
    (root / "locked.py").chmod(0o444)
    model.script(mend(["locked.py"]))
    with Editor(root) as editor:
        if is_open:
            editor.open("locked.py")
        editor.execute("lspAgent.fix")
        editor.answer(editor.expect("window/showMessageRequest"), "Accept")
        editor.expect("window/showMessage", "locked.py is read-only")
        assert not [message for message in editor.received if message.get("method") == "workspace/applyEdit"]

        (root / "locked.py").chmod(0o644)
        editor.execute("lspAgent.accept")
        editor.expect("workspace/applyEdit")

        assert editor.text("locked.py").encode() == mended(before)["locked.py"]


def test_a_deleted_script_comes_back_to_an_editor_with_its_mode_and_its_mark(root, model):
    before = lay_out(root, {"run.sh": b"\xef\xbb\xbfecho 1\n"})
    (root / "run.sh").chmod(0o700)
    model.script(call("edit", edits=[{"path": "run.sh", "delete": True}], done="Gone."))
    assert lsp_agent(root, "run", "Delete it", "--apply").code == 0 and "run.sh" not in contents(root)

    with Editor(root) as editor:
        editor.execute("lspAgent.undo")
        editor.expect("window/showMessage", "run.sh")

    assert (contents(root), stat.S_IMODE((root / "run.sh").stat().st_mode)) == (before, 0o700)


def test_links_to_code_outside_the_project_are_named_and_left_alone(root, model):
    outside = root.with_name("outside")
    before = lay_out(outside, {"far.py": CLEAN, "notes.txt": "Hello\n"})
    lay_out(root, {"near.py": CLEAN})
    for link, target in {"far.py": "far.py", "vendor": ".", "notes.txt": "notes.txt"}.items():
        (root / link).symlink_to(outside / target)
    model.script(mend(["near.py"]))

    ran = lsp_agent(root, "fix", "--apply")

    assert (ran.code, contents(outside)) == (0, before)
    assert "symlinks that lead outside the project: far.py, vendor." in ran.err


def test_a_buffer_with_undecodable_bytes_is_still_what_the_agent_sees(root, model):
    lay_out(root, {"latin.py": "COUNT = 1\n"})
    model.script(mend(["latin.py"]))
    with Editor(root, encoding="utf-8") as editor:
        editor.open("latin.py", "# caf\udce9 one\nCOUNT: int = str(1)\n")
        editor.change("latin.py", (span(0, 7, end=10), "two"))
        editor.execute("lspAgent.fix")
        editor.answer(editor.expect("window/showMessageRequest"), "Accept")
        editor.expect("workspace/applyEdit")

    assert "# caf\ufffd two" in model.requests[0].opening
    assert editor.text("latin.py") == "# caf\udce9 two\nCOUNT: int = 1 + 1\n"
