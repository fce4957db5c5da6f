from lsp_agent.config.home import Home
from tests.support.files import contents, write
from tests.support.model_server import call, calls, say


def remember(**arguments):
    return call("use_tool", name="remember", arguments=arguments)


NOTE = remember(name="cents", summary="Prices: whole cents", detail="Floats drifted.", files=["shop/item.py"])


async def test_a_note_is_reviewed_indexed_and_marked_stale_when_its_files_change(agent, root, model):
    before = contents(root)
    model.script(NOTE, say("Noted."), *[say("Hello.")] * 3)
    result = await agent.run("Learn")
    assert contents(root) == before
    await agent.accept(result)
    await agent.run("Next")
    assert ".lsp-agent/memory/cents.md: Prices: whole cents\n" in model.requests[2].opening
    assert "Floats drifted" not in model.requests[2].text

    write(root, {"shop/item.py": agent.text("shop/item.py").replace("\n", "\r\n").encode()})
    await agent.run("On Windows")
    assert "stale" not in model.requests[3].opening
    agent.type("shop/item.py", "class Item: ...\n")
    await agent.run("Later")
    assert "(stale: shop/item.py changed)" in model.requests[4].opening


async def test_a_note_is_replaced_only_once_it_has_been_read(agent, root, model):
    write(root, {(path := ".lsp-agent/memory/cents.md"): "My own long notes.\n"})
    model.script(NOTE, call("read", path=path), NOTE, say("Noted."))
    await agent.run("Learn")
    assert ("text that you have not seen" in agent.results[0], agent.results[2]) == (True, f"Drafted {path}.")


async def test_a_note_that_was_read_only_in_part_is_not_replaced(agent, root, model):
    write(root, {(path := ".lsp-agent/memory/cents.md"): "".join(f"Line {n}\n" for n in range(63))})
    model.script(call("read", path=path, start=1, end=3), NOTE, say("I must read on."))
    assert (await agent.run("Learn")).diff == ""
    assert "text that you have not seen" in agent.results[1]


async def test_a_preference_goes_to_the_users_own_folder_once_approved(agent, root, model):
    before, preference = (
        contents(root),
        remember(name="brief", kind="preference", summary="Likes short answers"),
    )
    agent.answers = ["No", "Remember"]
    model.script(
        preference,
        lambda _: preference if not (Home.locate().settings / "memory").exists() else say("Early."),
    )
    model.script(say("Noted."), say("Hi."))
    await agent.run("Learn")
    await agent.run("Next")
    assert "The user's own: Likes short answers" in model.requests[-1].opening
    assert ([question.detail for question in agent.questions], contents(root)) == (
        ["Likes short answers"] * 2,
        before,
    )


async def test_memory_can_be_turned_off(agent, root, model):
    write(root, {".lsp-agent/memory/old.md": "An old note."})
    model.script(say("Hello."), calls(call("tool_search", query="remember"), NOTE), say("No."))
    await agent.run("With")
    agent.settings["memory"] = False
    assert not (await agent.run("Without")).diff
    assert ["An old note." in request.opening for request in model.requests[:2]] == [True, False]
    assert "Nothing matches" in agent.results[0]
