import json
import subprocess
import threading

import pytest

from tests.support.cli import COMMAND
from tests.support.files import BROKEN, write
from tests.support.model_server import call, calls, held, say, with_usage
from tests.support.scenario import edit
from tests.vscode.window import expect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]

MARKUP = (
    '<img src="x" onerror="alert(1)"> [run](command:workbench.action.quit) ![pixel](http://127.0.0.1:9/p.png)'
)


def test_the_figures_are_the_ledgers(window):
    write(window.root, {"AGENTS.md": "Be brief."})
    steps = calls(call("skill", name="ci-debug"), call("todo", items=[{"text": "Look", "status": "done"}]))
    window.model.script(
        with_usage(steps, input=3000, output=10),
        with_usage(say("**Seen.**"), input=1000, cache_read=3000, output=5),
    )

    window.send("Why?")

    expect(window.panel.locator(".answer strong")).to_have_text("Seen.")
    expect(window.panel.locator(".totals")).to_be_visible()
    expect(window.panel.locator(".todo")).to_contain_text("1 of 1 done")
    ledger = json.loads(
        subprocess.check_output([*COMMAND, "show", "--json"], cwd=window.root, env=window.server.environment)
    )
    expect(window.status).to_have_text(f"Agent · 2% context · 43% cached · ${ledger['cost']:.4f}")

    window.panel.get_by_role("tab", name="Chat").press("ArrowRight")
    expect(window.panel.locator(".totals")).to_contain_text(f"${ledger['cost']:.4f}")
    expect(window.panel.locator(".loaded li")).to_have_text(["AGENTS.md", "ci-debug"])
    for drawn, charged in zip(window.panel.locator(".request").all(), ledger["requests"], strict=True):
        expect(drawn.locator("summary")).to_contain_text(f"${charged['cost']:.4f}")
        segments = drawn.locator(".segments td").all_text_contents()
        assert sorted(segments) == sorted(f"{tokens:,}" for tokens in charged["segments"].values())

    window.panel.locator(".request summary").first.click()
    window.button("Open What Was Sent").click()
    expect(window.tab).to_contain_text("Request 1")
    expect(window.editor.locator(".view-lines")).to_contain_text("system")


def test_markup_from_the_model_and_in_file_names_stays_text(window):
    name = "shop/$(bug)<img src=x>[a](command:b).py"
    write(window.root, {name: "LIMIT = 1\n"})
    change = edit(name, "LIMIT = 1", f"LIMIT = 2  # </pre> {MARKUP}", done=f"Done: {MARKUP}")
    window.model.script(call("read", path=name), change)

    window.send(f"$(bug) {MARKUP}")

    expect(window.line("LIMIT = 2")).to_be_visible()
    expect(window.panel.locator(".report")).to_contain_text(
        '<img src="x" onerror="alert(1)"> run [image: pixel]'
    )
    expect(window.tree).to_contain_text(name)
    expect(window.panel.locator("img, a")).to_have_count(0)
    expect(window.page.locator(".codicon-bug")).to_have_count(0)

    window.run("LSP Agent: Past Sessions")
    expect(window.quick_input).to_contain_text("(bug) <img")
    expect(window.quick_input.locator(".codicon-bug")).to_have_count(0)


def test_the_input_completes_skills_and_files(window):
    for typed, offered in (("/ci", "/ci-debug"), ("in @repo", "@shop/report.py")):
        window.input.press_sequentially(typed)
        expect(window.panel.get_by_role("option", selected=True)).to_contain_text(offered)
        window.input.press("Tab")

    expect(window.input).to_have_value("/ci-debug in @shop/report.py ")


def test_an_answer_streams_until_stop_and_continue_carries_on(window):
    window.model.script(held(say("Streaming an answer that is never finished, at all."), threading.Event()))
    window.send("Go")
    expect(window.panel.locator(".reasoning")).to_be_visible()
    expect(window.status).to_contain_text("thinking")

    window.button("Stop").click()
    window.model.script(say("Finished."))
    window.button("Continue").click()

    expect(window.panel.locator(".answer").last).to_have_text("Finished.")


def test_other_servers_diagnostics_and_terminal_output_reach_the_model(window):
    write(window.root, {"prices.json": '{"tea": }'})
    window.open("prices.json")
    expect(window.editor.locator(".squiggly-error")).to_be_visible()
    window.run("Terminal: Create New Terminal")
    terminal = window.page.locator(".terminal-wrapper.active")
    expect(terminal.locator(".terminal-command-decoration")).to_be_visible()
    copy = window.page.get_by_role("dialog").get_by_role("button", name="Copy and Attach")
    chips = window.button("Remove terminal")
    # VS Code streams a program's output, but a built-in ends too soon for that.
    for count, command in enumerate(("echo BOOM$((6 * 7))", "node -p '`BANG` + 6 * 7'"), 1):
        terminal.click()
        window.page.keyboard.type(f"{command}\n")
        expect(terminal.locator(".codicon-terminal-decoration-success")).to_have_count(count)
        window.button("Attach last terminal output").click()
        window.until(lambda count=count: copy.is_visible() or chips.count() == count)
        if copy.is_visible():  # the clipboard is never used unasked
            copy.click()
        expect(chips).to_have_count(count)
    window.model.script(say("That is all."))

    window.send("What went wrong?")

    expect(window.panel.locator(".answer")).to_have_text("That is all.")
    assert "BOOM42" in window.model.requests[0].text
    assert "BANG42" in window.model.requests[0].text
    assert "Value expected" in window.model.requests[0].text
    window.run("Terminal: Kill All Terminals")


def test_a_long_past_session_on_an_expired_cache_is_sent_only_when_confirmed(window):
    window.model.script(with_usage(say("One."), cache_read=50_000, output=1))
    window.send("An old question")
    expect(window.panel.locator(".totals")).to_be_visible()
    window.run("LSP Agent: New Session")
    expect(window.status).to_have_text("Agent")
    (log,) = (
        log
        for log in window.server.home.glob("lsp-agent/**/sessions/*/*.jsonl")
        if "An old question" in log.read_text()
    )
    log.write_text(
        "".join(json.dumps(json.loads(line) | {"at": 0}) + "\n" for line in log.read_text().splitlines())
    )
    window.run("LSP Agent: Past Sessions")
    window.pick("An old question")
    expect(window.panel.locator(".answer")).to_have_text("One.")
    dialog = window.page.get_by_role("dialog").filter(has_text="expired")

    window.send("Again")
    dialog.get_by_role("button", name="Cancel").click()
    expect(window.input).to_have_value("Again")
    assert len(window.model.requests) == 1

    window.model.script(say("Two."))
    window.button("Send").click()
    dialog.get_by_role("button", name="Send Anyway").click()
    expect(window.panel.locator(".answer").last).to_have_text("Two.")


def test_settings_and_the_choice_of_effort_reach_the_server(window):
    window.server.configure({"lspAgent.effort": "low", "lspAgent.maxSteps": 1})
    window.button("Effort: low").click()
    window.pick("high")
    expect(window.button("Effort: high")).to_be_visible()
    window.model.script(call("search", query=BROKEN))

    window.send("Look around")

    expect(window.panel.locator(".report")).to_contain_text("Stopped at the step limit")
    expect(window.status).to_contain_text("needs you")
    window.server.configure()
    window.button("Effort: high").click()
    window.pick("default")
    expect(window.button("Effort: default")).to_be_visible()


def test_the_projects_cited_lines_are_links_and_code_is_coloured(window):
    code = "```python\nreturn 1\n```"
    window.model.script(
        say(f"shop/__init__.py:1, [here](item.py#L6), ../secret.py:1, example.com:80\n\n{code}")
    )
    window.send("Where?")

    expect(window.panel.get_by_role("link")).to_have_text(["shop/__init__.py:1", "here"])
    expect(window.panel.locator(".hljs-keyword")).to_have_text("return")
    window.button("Copy code").click()
    window.until(lambda: window.page.evaluate("navigator.clipboard.readText()") == "return 1")
    window.panel.get_by_role("link", name="here").click()

    expect(window.tab).to_contain_text("item.py")
    expect(window.page.locator('[id="status.editor.selection"]')).to_contain_text("Ln 6,")


def test_a_message_is_edited_and_the_session_outlives_a_reload_until_it_is_deleted(window):
    window.model.script(say("One."), say("Two."))
    window.input.press_sequentially("Explain @Cart")
    expect(window.panel.get_by_role("option").first).to_be_visible()
    window.input.press("Enter")
    window.button("Edit message").click()
    expect(window.input).to_have_value("Explain @Cart")
    window.send("Explain it briefly")
    expect(window.panel.locator(".answer")).to_have_text(["Two."])
    window.button("Rename session").click()
    window.answer("Rename Session", "Carts")
    window.button("Effort: default").click()
    window.pick("low")
    window.input.press("ArrowUp")
    expect(window.input).to_have_value("Explain it briefly")
    expect(window.button("Effort: low")).to_be_visible()

    window.run("Developer: Reload Window")
    window.page.wait_for_event("framenavigated")

    expect(window.panel.get_by_role("heading", name="Carts")).to_be_visible()
    expect(window.input).to_have_value("Explain it briefly")
    window.button("Effort: low").click()
    window.pick("default")
    window.button("Delete session").click()
    window.confirm("Delete")
    expect(window.panel.locator(".welcome")).to_be_visible()
