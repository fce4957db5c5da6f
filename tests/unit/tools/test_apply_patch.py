import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from lsp_agent.core.errors import ToolError
from lsp_agent.tools.apply_patch import read_patch
from lsp_agent.tools.patches.placing import apply_hunks
from lsp_agent.workspace.review import file_reviews
from tests.support.environment import program

UNIFIED = "--- a/a.py\n+++ b/a.py\n"
ENVELOPE = "*** Begin Patch\n*** Update File: a.py\n"


def patched(text, patch):
    (file,) = read_patch(patch)
    return apply_hunks(file.path, text, hunks=file.hunks)


def git(folder, *arguments):
    command = [program("git"), "-c", "core.autocrlf=false", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout.decode()


@pytest.mark.parametrize("start", [UNIFIED, ENVELOPE])
@pytest.mark.parametrize(
    ("text", "hunks", "expected"),
    [
        ("a\nb\nc\n", "@@ -7,9 +7,1 @@\n a\n-b\n+B\n c\n", "a\nB\nc\n"),
        ("a\nb\nc\n", "@@ ... @@\n-b\n+B", "a\nB\nc\n"),
        ("a\nb\nc\n", " a\n-b\n+B\n", "a\nB\nc\n"),
        ("a\n\nb\n", "@@\na\n\n-b\n+B\n\n```\n", "a\n\nB\n"),
        ("a\nb\n", "@@\n-b\n+B\n*** End Patch\n", "a\nB\n"),
        ("a\nb\n", "@@\n-b\n+B\n@@\n-a\n+A\n", "A\nB\n"),
        ("a\n", "@@\n-a\n+b\n@@\n-b\n+c\n", "c\n"),
        ("ab\nb\n", "@@\n-b\n+B\n", "ab\nB\n"),
        ("a\r\nb", "@@\n a\n-b\n+B\n+C\n", "a\r\nB\r\nC"),
        ("a\nb\n", "@@\r\n a\r\n-b\r\n+B\r\n", "a\nB\n"),
        ("f {\n\ta  \n}\n", "@@\n f {\n     a\n+    b\n }\n", "f {\n\ta  \n\tb\n}\n"),
        ("a\nb\n", "@@\n 1|a\n-2|b\n+B\n", "a\nB\n"),
        ("a\nb\n", "@@ -1,0 +2 @@\n+new\n", "a\nnew\nb\n"),
        ("", "@@\n+a\n", "a\n"),
        ("a\n-- old\n", "@@\n a\n--- old\n+++ new\n", "a\n++ new\n"),
        ("a\nb", "@@\n-b\n\\ No newline at end of file\n+b\n", "a\nb\n"),
    ],
)
def test_hunks_as_models_write_them_apply(start, text, hunks, expected):
    assert patched(text, start + hunks) == expected


TWINS = """\
class A:
    def run(self):
        return 1

    def run_all(
        self,
    ):
        return 1

class B:
    def run(self):
        return 1

def last():
    pass
"""
CHANGE = "-        return 1\n+        return 2\n"


@pytest.mark.parametrize(
    ("patch", "lines"),
    [
        (UNIFIED + "@@ -8 +8 @@\n" + CHANGE, [8]),
        (UNIFIED + "@@ -13 +13 @@\n" + CHANGE, [12]),
        (UNIFIED + "@@ -40 +40 @@ class B:\n" + CHANGE, [12]),
        (UNIFIED + "@@ -1 +1,5 @@\n+#\n+#\n+#\n+#\n class A:\n@@ -12 +16 @@\n" + CHANGE, [16]),
        (ENVELOPE + "@@ class B:\n" + CHANGE, [12]),
        (ENVELOPE + "@@ def run_all\n" + CHANGE, [8]),
        (ENVELOPE + "@@ class A:\n@@     def run\n" + CHANGE, [3]),
        (ENVELOPE + "@@ def run_all(\n" + CHANGE + "@@\n" + CHANGE, [8, 12]),
    ],
)
def test_numbers_headers_and_order_choose_between_twins(patch, lines):
    result = patched(TWINS, patch).splitlines()
    assert [number for number, line in enumerate(result, 1) if line == "        return 2"] == lines


@pytest.mark.parametrize(
    ("patch", "error_type"),
    [
        (ENVELOPE + "@@\n" + CHANGE, "ambiguous_match"),
        (ENVELOPE + "@@ class A:\n" + CHANGE, "ambiguous_match"),
        (ENVELOPE + "@@ def run(self):\n" + CHANGE, "ambiguous_match"),
        (UNIFIED + "@@ -10 +10 @@\n" + CHANGE, "ambiguous_match"),
        (UNIFIED + "@@ -90 +90 @@\n" + CHANGE, "ambiguous_match"),
        (ENVELOPE + "@@ def last():\n" + CHANGE, "no_match"),
        (ENVELOPE + "@@ class A:\n-    pass\n+    return\n", "no_match"),
        (ENVELOPE + "@@\n    pass\n+    return\n", "no_match"),  # unmarked context would shift the new line
        (ENVELOPE + "@@\n+import os\n", "invalid_patch"),
        pytest.param(ENVELOPE + "@@\n+x\n def last():\n" * 501, "invalid_patch", id="countless hunks"),
        (UNIFIED + "@@ -90,0 +91 @@\n+import os\n", "invalid_patch"),
        (ENVELOPE + "@@\n def last():\n-    pass\n+    # ... existing code ...\n", "placeholder"),
        (ENVELOPE + "@@\n-15|    pass\n+15|    # ... existing code ...\n", "placeholder"),
    ],
)
def test_a_hunk_with_no_one_place_is_refused(patch, error_type):
    with pytest.raises(ToolError) as caught:
        patched(TWINS, patch)
    assert caught.value.error_type == error_type


@pytest.mark.parametrize("start", [UNIFIED + "@@ -40 +40 @@", ENVELOPE + "@@"])
def test_a_header_may_name_the_definition_before_the_hunk_as_gits_does(start):
    text = "def f():\n    pass\n\n@old\ndef g():\n    pass\n"
    assert patched(text, f"{start} def f():\n-@old\n+@new\n") == text.replace("old", "new")


def test_an_exact_copy_elsewhere_does_not_beat_a_slip_at_the_stated_line():
    with pytest.raises(ToolError, match="2 times, at lines 1, 3"):
        patched("  a\nb\n    a\n", UNIFIED + "@@ -1 +1 @@\n-    a\n+    c\n")


def test_the_end_of_the_file_and_a_line_above_can_place_a_hunk():
    assert patched("a\nb\na\n", ENVELOPE + "@@\n-a\n+z\n*** End of File\n") == "a\nb\nz\n"
    assert patched("a\n", ENVELOPE + "@@\n+z\n*** End of File\n") == "a\nz\n"
    assert patched("a\n[b]\nc\na\n", ENVELOPE + "@@ [b]\n-a\n+z\n") == "a\n[b]\nc\nz\n"


@pytest.mark.parametrize(
    "patch",
    [
        "Please change x to y.",
        "@@\n-a\n+b\n",
        UNIFIED,
        ENVELOPE + "*** End Patch",
        "*** Add File: a.py\n+a\nb\n",
        "*** Add File:\n+a\n",
        "*** Delete File: a.py\n+a\n",
        "*** Delete File: a.py\n*** End Patch\n+a\n",
        "--- a.py.orig\n+++ a.py\n@@\n-a\n+b\n",
        "diff --git a/a.png b/a.png\nBinary files a/a.png and b/a.png differ\n",
        "diff --git a/a.sh b/a.sh\nold mode 100644\nnew mode 100755\n",
        "diff --git a/a b/a\nnew file mode 120000\n--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+target\n",
    ],
)
async def test_a_patch_that_cannot_be_read_is_refused(project, patch):
    assert (await project.refused("apply_patch", patch=patch)).error_type == "invalid_patch"


async def test_plain_diffs_of_several_files_apply_whole_or_not_at_all(project):
    project.write({"a.py": "a\n", "b.py": "b\n"})
    patch = "```diff\n--- a.py\t2020-01-01\n+++ a.py\t2020-01-02\n@@\n-a\n+A\n"
    patch += "--- b.py\n+++ b.py\n@@\n-{}\n+B\n```"
    refusal = await project.refused("apply_patch", patch=patch.format("other"))
    assert (refusal.file, project.drafted) == ("b.py", {})
    outcome = await project.call("apply_patch", patch=patch.format("b"), done="Raised both.")
    assert (project.drafted, outcome.done) == ({"a.py": "A\n", "b.py": "B\n"}, "Raised both.")


async def test_line_numbers_count_in_the_text_that_the_model_saw(project):
    project.write({"a.py": "x\ny\nx\n"})
    await project.call("read", path="a.py")
    project.buffers["a.py"] = "typed\ntyped\nx\ny\nx\n"
    await project.call("apply_patch", patch=UNIFIED + "@@ -3 +3 @@\n-x\n+z\n")
    assert project.drafted == {"a.py": "typed\ntyped\nx\ny\nz\n"}


async def test_an_empty_patch_with_done_finishes(project):
    outcome = await project.call("apply_patch", patch="*** Begin Patch\n*** End Patch", done="Over.")
    assert (outcome.changes, outcome.done) == ((), "Over.")


async def test_gits_own_diff_of_a_whole_tree_applies(project, tmp_path):
    long = "".join(f"line {number}\n" for number in range(20))
    before = {"é b.py": "a\n", "gone.py": "g\n", "moved.py": "m\n", "both.py": long, "bom.py": "\ufeffa\r\n"}
    after = {
        "é b.py": "b",
        "to a/new.py": "m\n",
        "to.py": long + "z\n",
        "bom.py": "\ufeffb\r\n",
        "empty.py": "",
    }
    repository = type(project)(tmp_path / "repository")
    repository.write(before)
    git(repository.root, "init")
    git(repository.root, "add", ".")
    tree = git(repository.root, "write-tree").strip()
    git(repository.root, "rm", "-rf", ".")
    repository.write(after)
    git(repository.root, "add", ".")
    project.write(before)

    await project.call("apply_patch", patch=git(repository.root, "diff", "--cached", "-M", tree))

    assert project.drafted == dict.fromkeys(before) | after | {"bom.py": "b\r\n"}
    renames = {
        file.moved_from: file.path for file in file_reviews(project.context.snapshot) if file.moved_from
    }
    assert renames == {"moved.py": "to a/new.py", "both.py": "to.py"}


LINES = st.lists(st.sampled_from(["a", "b", "", "  a", "a ", "def f():", "-- a", "++ b", "@@", "1|a", "```"]))


@settings(max_examples=100)
@given(
    LINES, LINES, st.sampled_from(["\n", "\r\n"]), st.booleans(), st.booleans(), st.sampled_from([0, 1, 3])
)
def test_any_diff_from_git_gives_the_text_it_was_made_from(old, new, ending, old_ends, new_ends, context):
    before = f"top{ending}" + ending.join(old) + ending * old_ends
    after = f"top{ending}" + ending.join(new) + ending * new_ends
    assume(before != after)
    with TemporaryDirectory() as folder:
        Path(folder, "old").write_bytes(before.encode())
        Path(folder, "new").write_bytes(after.encode())
        diff = git(folder, "diff", "--no-index", f"-U{context}", "old", "new")
    assert patched(before, diff.replace("a/old", "a/new")) == after


FRAGMENTS = [
    *(
        UNIFIED,
        ENVELOPE,
        "*** Add File: ",
        "*** Delete File: ",
        "*** Move to: ",
        "*** End of File",
        "*** End Patch",
    ),
    *("diff --git ", "--- ", "+++ ", "/dev/null", "rename from ", "rename to ", '"\\777\\', '"'),
    *(
        "@@",
        "@@ -1,0 +1 @@",
        "@@ -0 +0 @@",
        "\\ No newline",
        "\n",
        "\n",
        "\r",
        "+",
        "-",
        " ",
        "a",
        "+a\n",
        "-a\n",
    ),
]


@given(st.sampled_from(["", UNIFIED, ENVELOPE]), st.lists(st.sampled_from(FRAGMENTS)), st.text("a \r\n"))
def test_any_text_is_applied_as_a_patch_or_refused(start, fragments, text):
    try:
        for file in read_patch(start + "".join(fragments)):
            assert isinstance(apply_hunks(file.path, text, hunks=file.hunks), str)
    except ToolError as refusal:
        assert refusal.error_type in ("invalid_patch", "no_match", "ambiguous_match")
