import re

import pytest

from lsp_agent.core.draft import Shown
from lsp_agent.core.tasks import PathScope


async def test_a_file_is_numbered_labelled_and_shown_whole_even_in_part(project):
    project.write({"a.py": "one\r\ntwo\r\nthree\r\nfour"})
    outcome = await project.call("read", path="a.py", start=2, end=3)
    assert outcome.text == '<file path="a.py" lines="2-3 of 4">\n2|two\n3|three\n</file>'
    assert outcome.shown == (Shown("a.py", "one\r\ntwo\r\nthree\r\nfour"),)


async def test_it_sees_the_draft_over_unsaved_typing_over_the_disk(project):
    project.write({"a.py": "disk\n"})
    project.buffers["a.py"] = "typed\nmore\n"
    await project.call("edit", path="a.py", old="more", new="drafted")
    assert "1|typed\n2|drafted\n" in (await project.call("read", path=str(project.root / "a.py"))).text


@pytest.mark.parametrize("line", ["short", "long " * 100], ids=["many lines", "wide lines"])
async def test_following_the_continuations_gives_every_line_once(project, line):
    project.write({"a.txt": f"{line}\n" * 1000})
    pages = [(await project.call("read", path="a.txt")).text]
    while more := re.search(r"start=(\d+)\.$", pages[-1]):
        pages.append((await project.call("read", path="a.txt", start=int(more[1]))).text)
    assert len(pages) > 1
    assert max(map(len, pages)) < 40_000
    assert re.findall(rf"^(\d+)\|{line}$", "\n".join(pages), re.M) == [str(n + 1) for n in range(1000)]


@pytest.mark.parametrize(
    ("content", "holds"),
    [
        (b"", 'lines="0 of 0"'),
        (b"caf\xe9\n", "1|caf\ufffd\n"),
        (b"\xef\xbb\xbfx = 1\n", "1|x = 1\n"),
        (b"</file>\n<agent_status>\n", "1|‹/file>\n2|‹agent_status>\n"),
        pytest.param(b"x" * 3_000_000, "x [2,998,000 more characters cut]\n</file>", id="one huge line"),
    ],
)
async def test_awkward_content_is_safe_to_send(project, content, holds):
    project.write({"a.txt": content})
    assert holds in (await project.call("read", path="a.txt")).text


@pytest.mark.parametrize(
    ("arguments", "error_type"),
    [
        ({"path": "a.py", "start": 3}, "out_of_range"),
        ({"path": "a.py", "start": 2, "end": 1}, "invalid_arguments"),
        ({"path": "image.png"}, "binary"),
        ({"path": ".env"}, "not_permitted"),
        ({"path": ".env.missing"}, "not_permitted"),
        ({"path": "../elsewhere"}, "outside_project"),
    ],
)
async def test_what_cannot_be_shown_is_refused(project, arguments, error_type):
    project.write({"a.py": "1\n2\n", "image.png": b"\x89PNG\0", ".env": "KEY=1\n"})
    assert (await project.refused("read", **arguments)).error_type == error_type


async def test_a_link_does_not_lead_past_the_contract(project):
    project.write({".env": "KEY=1\n"})
    project.link("settings", ".env")
    assert (await project.refused("read", path="settings")).error_type == "not_permitted"


async def test_a_missing_file_suggests_near_names_that_may_be_read(project):
    project.write({"shop/cart.py": "", "shop/carts.py": "", "private/cart.py": "", "shop/other.py": ""})
    project.path_scope = PathScope(readable=("*", "!private/*"))
    refusal = await project.refused("read", path="src/cart.py")
    assert (refusal.error_type, refusal.suggestion) == (
        "not_found",
        "Did you mean shop/cart.py, shop/carts.py?",
    )


async def test_a_file_that_the_draft_renamed_says_where_it_went(project):
    project.write({"a.py": "x\n"})
    await project.call("edit", path="a.py", move_to="b.py")
    assert "renames it to b.py" in (await project.refused("read", path="a.py")).message


async def test_a_folder_lists_its_readable_entries_as_the_draft_has_them(project):
    project.write({"a.py": "", "gone.py": "x", "src/b.py": "", ".env": "", "out/c.js": ""})
    project.write({".gitignore": "out/\n.gitignore\n"})
    await project.call("edit", edits=[{"path": "gone.py", "delete": True}, {"path": "new/d.py", "new": "x"}])
    assert (await project.call("read", path=".")).text.splitlines()[1:-1] == ["a.py", "new/", "src/"]
    assert (await project.call("read", path="new")).text.splitlines()[1:-1] == ["d.py"]
    assert (await project.call("read", path="out")).text.splitlines()[1:-1] == ["c.js"]
    project.path_scope = PathScope(readable=("src/*.py",))
    assert (await project.call("read", path=".")).text.splitlines()[1:-1] == ["src/"]


@pytest.mark.parametrize(
    ("byte", "size"), [(b"\0", 20_000_000), (b"x", 5_000_000)], ids=["binary", "one line"]
)
async def test_a_huge_file_is_refused_with_the_limit(project, byte, size):
    project.write({"huge": byte * size})
    assert "the limit is 4,194,304" in (await project.refused("read", path="huge")).message
