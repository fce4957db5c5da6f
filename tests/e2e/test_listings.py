from tests.support.cli import lsp_agent
from tests.support.editor import CAPABILITIES, Editor
from tests.support.files import skill_file, write
from tests.support.model_server import call, say, with_usage


def test_map_ranks_for_a_query_and_gives_the_same_bytes_again(shop):
    ran = lsp_agent(shop, "map", "--query", "half_full is wrong", "--json")

    assert ran.json["files"][0] == {"path": "shop/report.py", "symbols": ["half_full"]}
    assert lsp_agent(shop, "map", "--query", "half_full is wrong", "--json").raw == ran.raw
    assert "4|class Cart" in lsp_agent(shop, "map").out


def test_skills_lists_those_that_load_and_names_those_that_do_not(shop):
    write(shop, {".claude/skills/a/SKILL.md": skill_file("a"), ".claude/skills/b/SKILL.md": "Nothing"})

    ran = lsp_agent(shop, "skills", "--json")

    assert ran.json[0] == {
        "name": "a",
        "description": "Use it now.",
        "path": str(shop / ".claude/skills/a/SKILL.md"),
        "origin": "project",
    }
    assert (ran.code, len(ran.json)) == (0, 6)
    assert "b/SKILL.md is skipped: it has no front matter" in ran.err


def test_init_prints_a_draft_and_writes_it_only_when_told(shop):
    assert "+++ b/AGENTS.md" in lsp_agent(shop, "init").out
    assert not (shop / "AGENTS.md").exists()

    assert lsp_agent(shop, "init", "--apply").code == 0
    assert lsp_agent(shop, "init").code == 2
    assert "AGENTS.md    AGENTS.md" in lsp_agent(shop, "doctor").out


def test_sessions_and_show_account_for_every_request(shop, model):
    assert lsp_agent(shop, "show").code == 2
    model.script(
        with_usage(call("read", path="shop/item.py"), cache_write=2000, output=20),
        with_usage(say("A price."), input=100, cache_read=2000, output=5),
    )
    result = lsp_agent(shop, "run", "What has an Item?", "--json", "--model", model.model("openai")).json

    (listed,) = lsp_agent(shop, "sessions", "--json").json
    assert (listed["session"], listed["cost"], listed["requests"]) == (result["session"], result["cost"], 2)
    assert "What has an Item?" in lsp_agent(shop, "sessions").out
    assert lsp_agent(shop, "show", result["session"], "--json").json["requests"] == result["requests"]
    table = [line.split() for line in lsp_agent(shop, "show").out.splitlines()]
    assert ["cache", "read", "0", "2,000"] in table

    held = lsp_agent(shop, "show", "--request", "2").out
    assert all(part.text in held for part in model.requests[1].parts[1:])
    assert model.requests[1].system in held
    assert "A price." not in held
    assert lsp_agent(shop, "show", "--request", "3").code == 2


def test_an_editor_sees_indexing_progress_and_is_asked_for_file_events(shop):
    write(shop, {f"many/m{n}.py": f"def f{n}(): ...\n" for n in range(400)})
    workspace = CAPABILITIES["workspace"] | {"didChangeWatchedFiles": {"dynamicRegistration": True}}

    with Editor(shop, capabilities=CAPABILITIES | {"workspace": workspace}) as editor:
        editor.expect("client/registerCapability", "didChangeWatchedFiles")
        token = editor.expect("$/progress", "Indexing")["params"]["token"]
        assert editor.expect("$/progress", '"end"')["params"]["token"] == token

        write(shop, {f"more/m{n}.py": f"def g{n}(): ...\n" for n in range(400)})
        editor.notify(
            "workspace/didChangeWatchedFiles", {"changes": [{"uri": editor.uri("more"), "type": 1}]}
        )
        editor.expect("$/progress", "Indexing")
