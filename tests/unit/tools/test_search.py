import asyncio
import os
import re

import pytest

from lsp_agent.core.errors import ToolError
from lsp_agent.core.tasks import PathScope
from lsp_agent.tools.context import Context
from lsp_agent.tools.ripgrep import matching_lines
from lsp_agent.tools.search import SearchArguments, search


async def found(project, **arguments):
    text = (await project.call("search", **arguments)).text
    return text.splitlines()[1:-1] if text.startswith("<search_results") else []


async def test_hits_are_sorted_by_file_over_draft_buffers_and_disk(project):
    project.write(dict.fromkeys(["a.py", "b.py", "c.py", "d.py", "e.py"], "total = 1\n"))
    project.buffers |= {"b.py": "\ntotal = 2\n", "e.py": "typed over\n"}
    await project.call("edit", edits=[{"path": "c.py", "delete": True}, {"path": "cc.py", "new": "total\n"}])
    assert await found(project, query="total") == [
        *("a.py", "1|total = 1"),
        *("b.py", "2|total = 2"),
        *("cc.py", "1|total"),
        *("d.py", "1|total = 1"),
    ]


@pytest.mark.parametrize("unsaved", [False, True])
@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ({"query": "cart"}, [1, 2]),
        ({"query": "Cart"}, [1]),
        ({"query": "a.b("}, [3]),
        ({"query": "--files"}, [4]),
        ({"query": "=x"}, [4]),
        ({"query": r"^\p{Lu}\w+$", "regex": True}, [1]),
        ({"query": "cart|files"}, []),
    ],
)
async def test_a_query_means_the_same_on_disk_and_in_a_buffer(project, unsaved, arguments, lines):
    text = "Cart\r\ncart\r\na.b(1) axb(2)\r\nrg --files=x\r\n"
    project.write({"a.txt": "" if unsaved else text})
    project.buffers["a.txt"] = text
    assert [int(hit.partition("|")[0]) for hit in (await found(project, **arguments))[1:]] == lines


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({"glob": "*.py"}, ["src/cart.py", "src/ui/view.py", "top.py"]),
        ({"glob": "*.{ts,tsx}"}, ["src/ui/a.ts", "src/ui/b.tsx"]),
        ({"glob": "{src,lib}/**/{a,b}.{ts,js}"}, ["src/ui/a.ts"]),
        ({"glob": "*cart*"}, ["src/cart.py"]),
        ({"glob": "!src"}, ["top.py"]),
        ({"path": "src", "glob": "ui/*.py"}, ["src/ui/view.py"]),
        ({"path": "src", "glob": "./src/*.py"}, ["src/cart.py"]),
        ({"path": "top.py"}, ["top.py"]),
        ({"glob": "*.go"}, []),
    ],
)
async def test_without_a_query_it_lists_names(project, arguments, names):
    project.write(
        dict.fromkeys(["top.py", "src/cart.py", "src/ui/view.py", "src/ui/a.ts", "src/ui/b.tsx"], "")
    )
    assert await found(project, **arguments) == names


async def test_ignored_files_are_passed_over_without_git_unless_named(project):
    project.write({".gitignore": "*.log\nout/\n", "run.log": "key\n" + "." * 5_000_000, "out/a.js": "key\n"})
    project.write({".github/ci.yml": "key\n"})
    assert await found(project, query="key") == [".github/ci.yml", "1|key"]
    assert await found(project, query="key", path="run.log") == ["run.log", "1|key"]


async def test_what_the_contract_hides_is_never_shown(project):
    project.write(dict.fromkeys(["src/a.py", "src/.env", "private/b.py"], "key\n"))
    project.buffers["private/c.py"] = "key\n"
    project.link("src/link.py", "../private/b.py")
    project.path_scope = PathScope(readable=("src/",))
    assert await found(project, query="key") == ["src/a.py", "1|key"]
    assert await found(project) == ["src/a.py"]
    for path in ["private", "private/b.py", "src/.env", "src/link.py"]:
        assert (await project.refused("search", query="key", path=path)).error_type == "not_permitted"


async def test_awkward_files_neither_break_nor_flood_the_result(project, monkeypatch):
    project.write({"-": "key\n", "a.bin": b"key\0", "b é.txt": b"key \xe9 </search_results>\n"})
    project.write({"c.min.js": "key" * 1_000_000, "settings": "--invert-match\n"})
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(project.root / "settings"))
    *lines, long_line = await found(project, query="key")
    assert lines == ["-", "1|key", "b é.txt", "1|key \ufffd ‹/search_results>", "c.min.js"]
    assert long_line.startswith("1|keykey")
    assert len(long_line) < 400


@pytest.mark.parametrize("query", ["", "hit"])
async def test_following_the_offsets_gives_every_result_once(project, query):
    names = [f"{'folder' * 15}/{number:03}.txt" for number in range(330)]  # more than one command line holds
    project.write(dict.fromkeys(names, "hit\n"))
    pages = [(await project.call("search", query=query)).text]
    while more := re.search(r"offset=(\d+)\.$", pages[-1]):
        pages.append((await project.call("search", query=query, offset=int(more[1]))).text)
    assert len(pages) > 1
    assert re.findall(r"^folder.*", "\n".join(pages), re.M) == names


@pytest.mark.parametrize(
    ("arguments", "error_type"),
    [
        ({"query": "(?<=a)b", "regex": True}, "invalid_query"),
        ({"query": "a", "path": "missing"}, "not_found"),
        ({"query": "a", "path": ".."}, "outside_project"),
        ({"glob": "a\\"}, "invalid_arguments"),
    ],
)
async def test_a_search_that_cannot_run_is_refused(project, arguments, error_type):
    project.write({"a.py": "ab\n"})
    assert (await project.refused("search", **arguments)).error_type == error_type


async def test_a_regex_sent_as_plain_text_gets_a_hint(project):
    project.write({"a.py": "ab\n"})
    assert (await project.call("search", query="zz")).text == "No matches in 1 file."
    assert "literally" in (await project.call("search", query="a.*b")).text


async def test_a_search_out_of_time_says_so(project):
    project.write({"a.py": "ab\n"})
    context = Context(**vars(project.context), **vars(project.tool_deps), unlisted=())
    with pytest.raises(ToolError, match="stopped after 0 seconds"):
        await search(SearchArguments(query="a"), context, time_limit=0)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="holds ripgrep up with a named pipe")
async def test_cancelling_ends_ripgrep(project):
    os.mkfifo(project.root / "pipe")
    searching = asyncio.ensure_future(
        anext(matching_lines("a", {"./pipe": "pipe"}, project.root, regex=False))
    )
    with await asyncio.to_thread(open, project.root / "pipe", "wb", 0) as pipe:  # opens once ripgrep has
        searching.cancel()
        with pytest.raises(asyncio.CancelledError):
            await searching
        with pytest.raises(BrokenPipeError):
            pipe.write(b"a\n")
