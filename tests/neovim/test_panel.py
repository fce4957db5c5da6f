import json
import sys
import threading

import pytest

from lsp_agent.config.home import Home
from tests.neovim.driver import Neovim
from tests.support.environment import program
from tests.support.files import write
from tests.support.model_server import call, calls, held, http_error, say, with_usage

pytestmark = pytest.mark.slow

MARKUP = "%{execute('let g:ran = 1')}"


def test_the_input_completes_and_sends_with_attachments_and_diagnostics(nvim, model):
    model.script(say("Seen."))
    nvim.lua(
        """
        vim.diagnostic.set(vim.api.nvim_create_namespace('linter'), 0, {
          { lnum = 3, col = 6, end_col = 10, message = 'LINTER SAYS', source = 'linter' },
        })
        vim.fn.setqflist({ { filename = 'shop/item.py', lnum = 2, text = 'QUICKFIX SAYS' } })
        vim.cmd.new()
        vim.fn.jobstart({ ..., '-c', 'print("TERMINAL", "SAYS")' }, { term = true })
        """,
        sys.executable,
    )
    nvim.sees("TERMINAL SAYS")
    nvim.run("wincmd p")
    nvim.run("LspAgent attach terminal")
    nvim.run("LspAgent attach quickfix")

    nvim.type("11GVj<Plug>(lsp-agent-ask)")
    nvim.sees("+cart.py:11-12 +terminal +quickfix")
    nvim.type("/ci")
    nvim.sees("/ci-debug")
    nvim.type("<C-n><CR> see @repo")
    nvim.sees("@shop/report.py")
    nvim.type("<C-n><CR>")
    assert nvim.text == "/ci-debug see @shop/report.py\n"
    nvim.type("<CR>")

    nvim.sees("Seen.", "Attached: terminal", "Message, @file")
    for sent in ("TERMINAL SAYS", "shop/item.py:2: QUICKFIX SAYS", "LINTER SAYS", "def half_full"):
        assert sent in model.requests[0].text
    assert "+terminal" not in nvim.look()


def test_an_answer_opens_the_panel_and_its_markup_stays_inert(nvim, model, shop):
    write(shop, {"AGENTS.md": "Be brief."})
    todo = call("todo", items=[{"text": "Look around", "status": "doing"}])
    answer = f"It is **bold**. {MARKUP}\x1b[31m\x00\n\nvim: tabstop=3"
    model.script(calls(call("read", path="shop/item.py"), todo), say(answer))
    code = nvim.api.current.window

    nvim.run(f"LspAgent ask {MARKUP}")

    nvim.sees(f"It is bold. {MARKUP}^[[31m^@", "▸ Read shop/item.py", "◐ Look around")
    assert nvim.screen.style_of("It is bold", "bold")["bold"]
    assert nvim.api.current.window == code
    assert "class Item" not in nvim.look()
    nvim.press_on("▸ Read")
    nvim.sees("class Item")
    assert MARKUP[:6] in nvim.look().split("\n")[0]
    nvim.type("<Tab>")
    nvim.sees("Loaded  AGENTS.md", "▸ #1", "▾ #2")
    nvim.press_on("Open what was sent")
    nvim.until(lambda: "Be brief." in nvim.text)
    assert nvim.api.eval("[exists('g:ran'), &tabstop]") == [0, 8]


def test_stop_continue_and_a_past_session_on_an_expired_cache(nvim, model):
    unfinished = held(say("A long answer that is never finished, at all."), threading.Event())
    model.script(unfinished, with_usage(say("Carried on."), cache_read=50_000, output=1), say("Sent again."))
    nvim.run("LspAgent panel")
    nvim.type("iGo<CR>")
    nvim.sees("<C-c> Stop", "▸ Reasoning")
    nvim.type("<Esc>")
    nvim.press_on("Stop")
    nvim.sees("gc Continue")
    nvim.type("gc")
    nvim.sees("Carried on.")
    nvim.loses("Stop\n")

    nvim.type("gn")
    nvim.sees("Ask a question")
    (log,) = Home.locate().data.glob("sessions/*/*.jsonl")
    records = [json.loads(line) for line in log.read_text().splitlines()]
    log.write_text("".join(json.dumps(record | {"at": 0}) + "\n" for record in records))
    nvim.type("<Esc>gs")
    nvim.pick("Go")
    nvim.sees("Carried on.")
    nvim.type("iAgain<CR>")
    assert "expired" in nvim.pick("Do not send")
    assert (nvim.text, len(model.requests)) == ("Again\n", 2)
    nvim.type("<CR>")
    nvim.pick("Send it anyway")
    nvim.sees("Sent again.")

    nvim.type("<Esc>ge")
    nvim.pick("low")
    nvim.sees("local-model · low")
    nvim.run("quit")
    nvim.until(lambda: len(nvim.api.windows) == 1)
    nvim.api.api.input_mouse("left", "press", "", 0, 43, 140)
    nvim.sees("Sent again.")


def test_each_kind_of_task_is_about_its_lines_and_can_be_followed_up(nvim, model):
    commands = ("explain", "plan Speed it up", "test", "document")
    for number, command in enumerate(commands):
        model.script(say(f"Answer {number}."))
        nvim.run(f"11,12LspAgent {command}")
        nvim.sees(f"Answer {number}.")
        nvim.loses("Stop")
    model.script(say("Followed up."))

    nvim.run("1LspAgent attach")
    nvim.run("LspAgent reply And this?")

    nvim.sees("Answer 3.", "Attached: lines", "Followed up.")
    explain, plan, test, document, reply = (request.text for request in model.requests)
    assert all("shop/cart.py:11-12" in text for text in (explain, test, document))
    assert ("Speed it up" in plan, "Answer 3." in reply) == (True, True)


def test_each_turn_has_a_bar_above_those_of_its_requests(nvim, model):
    read = with_usage(call("read", path="shop/item.py"), input=10_000)
    model.script(read, with_usage(say("One."), input=20_000), with_usage(say("Two."), input=40_000))
    nvim.run("LspAgent ask First")
    nvim.sees("One.")
    nvim.loses("Stop")
    nvim.run("LspAgent reply Second")
    nvim.sees("Two.")

    nvim.run("LspAgent panel context")

    def shares():
        return [row.split()[-3] for row in nvim.lines if "░" in row]

    nvim.until(lambda: shares() == ["10%", "20%", "20%"])
    nvim.press_on("Turn 1: First")
    assert shares() == ["10%", "5%", "10%", "20%", "20%"]


def test_the_end_of_an_answer_stays_in_sight_however_its_lines_wrap(nvim, model):
    for number, words in enumerate((35, 50, 65, 900)):
        model.script(say("\n\n".join(["word " * words] * 12) + f"End{number}"))

        nvim.run(f"LspAgent {'reply' if number else 'ask'} More")

        nvim.sees(f"End{number}")
        nvim.loses("Stop")


def test_enter_on_a_cited_line_opens_it_unless_it_is_outside_the_project(nvim, model):
    model.script(say("See `shop/item.py:6`.\n\nNot ../secret.py:1."))
    nvim.run("LspAgent ask Where?")
    nvim.sees("Not ../secret.py:1.")

    nvim.press_on("secret.py")
    nvim.is_told("That names no file of this project.")
    nvim.press_on("item.py:6")

    nvim.until(lambda: nvim.name.endswith("item.py") and nvim.api.funcs.line(".") == 6)


def test_continue_says_why_there_is_nothing_to_do(nvim):
    nvim.run("LspAgent continue")
    nvim.is_told("There is nothing to continue.")

    nvim.lua("require('lsp-agent.state').status.phase = 'checking'; vim.cmd('LspAgent continue')")

    nvim.is_told("The draft is still being checked.")


def test_a_message_is_copied_edited_and_recalled_and_the_panel_outlives_neovim(shop, model):
    model.script(say("Use:\n\n```lua\nlocal a = 1\n\nreturn a\n```"), say("Two."))
    with Neovim(program("nvim"), shop) as nvim:
        nvim.run("LspAgent effort low")
        nvim.run("LspAgent ask First")
        nvim.sees("return a")
        nvim.loses("Stop")
        nvim.run("LspAgent panel chat")
        nvim.api.funcs.search("local a")
        nvim.type("gY")
        assert nvim.api.funcs.getreg('"') == "local a = 1\n\nreturn a\n"

        nvim.type("gggE")
        nvim.sees("replaces turn 1")
        nvim.type(" again<CR>")
        nvim.sees("❯ First again", "Two.")
        nvim.loses("local a")
        nvim.type("<Up>, unsent")
        nvim.until(
            lambda: nvim.lua("return require('lsp-agent.memory').kept.unsent") == "First again, unsent"
        )

    with Neovim(program("nvim"), shop) as nvim:
        nvim.run("LspAgent panel")
        nvim.sees("Two.", "First again, unsent", "local-model · low")


def test_switching_the_model_stops_nothing_until_one_is_picked(nvim, model):
    model.script(http_error(429, retry_after=50), http_error(400, "No such model."), say("From the third."))
    nvim.run("LspAgent panel")
    nvim.type("iGo<CR><Esc>")
    nvim.sees("Switch Model and Retry", "Stop")

    def switch_to(name):
        nvim.lua(f"vim.ui.input = function(_, answer) answer('openai-chat:{name}') end")
        nvim.press_on("Switch Model and Retry")
        nvim.pick("Another")

    nvim.press_on("Switch Model and Retry")
    nvim.until(lambda: nvim.lua("return menu"))
    nvim.lua("pick(0)")
    nvim.run("LspAgent effort low")  # its answer follows that to any earlier request
    nvim.is_told("The effort is low.")
    nvim.sees("Switch Model and Retry", "Stop")
    assert len(nvim.notices) == 1

    switch_to("second")
    nvim.sees("No such model.", "→ Retry")
    switch_to("third")

    nvim.sees("From the third.")
    assert [request.body["model"] for request in model.requests][1:] == ["second", "third"]
