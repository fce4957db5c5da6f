import os
import signal
import subprocess
import sys
import threading

import pytest

from lsp_agent.config.home import Home
from tests.support.cli import COMMAND, lsp_agent
from tests.support.environment import download, program
from tests.support.files import BROKEN, CART, MENDED, contents, git, write
from tests.support.model_server import call, calls, held, say, with_usage
from tests.support.scenario import edit, mend_cart
from tests.support.scenes import ADDS_A_TEST, HALF_TESTED, UNIT_TESTS


def test_fix_prints_a_diff_that_git_applies_and_a_report(shop, model):
    model.script(mend_cart())
    before = contents(shop)

    ran = lsp_agent(shop, "fix", "shop/cart.py:12")

    assert (ran.code, contents(shop)) == (0, before)
    git(shop, "apply", stdin=ran.raw)
    assert (shop / "shop/cart.py").read_text() == CART.replace(BROKEN, MENDED)
    for part in (
        "edit shop/cart.py (+1 -1)",
        "1 error before, 0 after",
        "1 request",
        "% cached",
        "price unknown",
    ):
        assert part in ran.err


def test_undo_takes_back_what_was_applied_once(shop, model):
    model.script(mend_cart())
    lsp_agent(shop, "fix", "--apply")

    wrong_turn, first, second = (lsp_agent(shop, "undo", *words) for words in (["--turn", "2"], [], ["last"]))

    assert (first.code, first.out, first.err) == (0, "", "Undid the change at shop/cart.py:12.\n")
    assert (shop / "shop/cart.py").read_text() == CART
    assert [(ran.code, "nothing to undo" in ran.err) for ran in (wrong_turn, second)] == [(2, True)] * 2


def test_json_has_the_documented_shape(shop, model):
    model.script(with_usage(mend_cart(), input=100, cache_read=900, cache_write=200, output=50))

    ran = lsp_agent(shop, "fix", "--json", "--apply", "--model", model.model("anthropic"), "shop/cart.py")

    result = ran.json
    (request,) = result["requests"]
    assert (ran.code, result["state"], result["verdict"], result["tests"]) == (
        0,
        "applied",
        "verified",
        "not_run",
    )
    counts = {"input": 100, "cache_read": 900, "cache_write": 200, "output": 50, "long_cache_write": 0}
    assert request["usage"] == counts
    assert sum(request["segments"].values()) == 1200
    assert result["cost"] == request["cost"] == pytest.approx((200 + 90 + 500 + 500) / 1e6)
    assert (request["cache_miss"], result["remaining"]) == (None, [])
    assert f"+        {MENDED}" in result["diff"]
    assert (shop / "shop/cart.py").read_text() == CART.replace(BROKEN, MENDED)


def test_apply_keeps_a_files_bytes_outside_the_edit(shop, model):
    saved = b"\xef\xbb\xbf# caf\xe9\r\n" + CART.replace("\n", "\r\n").encode()
    write(shop, {"shop/cart.py": saved})
    model.script(mend_cart())

    assert lsp_agent(shop, "fix", "--apply", "shop/cart.py").code == 0
    assert contents(shop)["shop/cart.py"] == saved.replace(BROKEN.encode(), MENDED.encode())


@pytest.mark.parametrize(
    ("new", "verdict"),
    [("return 1.5", "failing"), (f"{BROKEN}  # ty: ignore", "suppressed")],
)
def test_apply_writes_nothing_that_fails_or_is_suppressed(shop, model, new, verdict):
    model.script(edit("shop/cart.py", BROKEN, new, done="Done."), say("That is all."))

    ran = lsp_agent(shop, "fix", "--apply", "--json")

    assert (ran.code, ran.json["verdict"], ran.json["state"]) == (1, verdict, "needs_review")
    assert (shop / "shop/cart.py").read_text() == CART


def test_with_no_model_it_makes_the_checkers_fixes_and_lists_the_rest(shop):
    write(shop, {"tidy.py": "import os\n"})

    ran = lsp_agent(shop, "fix", "--apply")

    assert (ran.code, (shop / "tidy.py").read_text()) == (1, "")
    assert "still there: shop/cart.py:12:16: error" in ran.err
    assert ran.err.count("ANTHROPIC_API_KEY") == 1


def test_nothing_to_fix_is_success(shop):
    ran = lsp_agent(shop, "fix", "shop/cart.py:3", "--json", "shop/item.py")

    assert (ran.code, ran.json["diff"], ran.json["requests"], ran.json["cost"]) == (0, "", [], 0)


def test_run_prints_its_answer_and_resumes(shop, model):
    model.script(
        say("It [bold]holds[/bold] items."), edit("notes.md", "", "Carts hold items.\n", done="Noted.")
    )

    answer = lsp_agent(shop, "run", "What is a Cart?")
    noted = lsp_agent(shop, "run", "Write that down", "--resume", "last", "--json")

    assert (answer.code, answer.out) == (0, "It [bold]holds[/bold] items.\n")
    assert (noted.code, noted.json["verdict"], len(noted.json["requests"])) == (0, "unchecked", 2)
    assert model.requests[1].extends(model.requests[0])
    assert "<symbol_map>\nshop/cart.py" in model.requests[0].text, "a small project is indexed in time"


def test_the_command_that_the_report_gives_writes_the_draft_with_no_further_request(shop, model):
    model.script(mend_cart())
    command = lsp_agent(shop, "fix").err.rpartition("To write it: lsp-agent ")[2]

    written = lsp_agent(shop, *command.split())

    assert (written.code, len(model.requests)) == (0, 1)
    assert MENDED in (shop / "shop/cart.py").read_text()


def test_a_fix_that_needed_no_model_is_written_later_with_none_set(shop):
    write(shop, {"tidy.py": "import os\n"})
    lsp_agent(shop, "fix", "tidy.py")

    written = lsp_agent(shop, "run", "--resume", "last", "--apply")

    assert (written.code, (shop / "tidy.py").read_text()) == (0, ""), written.err


def test_a_plan_is_reported_without_a_verdict_and_with_the_way_to_approve_it(shop, model):
    model.script(say("# Tax\n\n## Steps\n- Add it.\n\n## Files\n- `shop/tax.py`"))

    ran = lsp_agent(shop, "run", "--plan", "Add tax")

    assert "To carry it out: lsp-agent run --resume " in ran.err
    assert "nchecked" not in ran.err and "Tests not run" not in ran.err


def test_a_stopped_run_says_how_to_go_on(shop, model):
    model.script(mend_cart(done=None))

    assert "To go on: lsp-agent run --resume " in lsp_agent(shop, "run", "Mend it", "--max-steps", "1").err


def test_the_report_counts_most_of_what_was_fixed(root):
    write(root, {f"m{n}.py": "import os\n" for n in range(8)})

    assert "fixed: 3 more, which --json lists" in lsp_agent(root, "fix").err


def test_passing_tests_are_folded_in_an_attachment(shop, model):
    write(shop, {"ci.log": "--- PASS: TestA (0.00s)\n" * 30 + "--- FAIL: TestB (0.00s)\n"})
    model.script(say("Seen."))

    lsp_agent(shop, "run", "Why?", "--attach", "ci.log")

    assert "[29 lines of passing tests]" in model.requests[0].text


def test_a_long_attachment_keeps_its_start_and_end(shop, model):
    write(shop, {"ci.log": "FIRST\n" + "noise\n" * 50_000 + "LAST\n"})
    model.script(say("Seen."))

    lsp_agent(shop, "run", "Why?", "--attach", "ci.log")

    assert all(part in model.requests[0].text for part in ("FIRST\n", "left out", "LAST\n"))
    assert len(model.requests[0].text) < 25_000


def test_paths_and_globs_start_from_the_current_folder(shop, model):
    git(shop, "init", "-q")
    reads = calls(call("read", path="shop/report.py"), call("read", path="shop/item.py"))
    model.script(reads, edit("shop/item.py", "name", "title"), mend_cart())

    ran = lsp_agent(
        shop / "shop", "run", "Mend it", "--read", "i*.py", "--read", "tx.py", "--edit", "cart.py"
    )

    assert [line for line in ran.err.splitlines() if "matches" in line] == ["tx.py matches no file yet."]
    assert ["not_permitted" in result for result in model.requests[2].results] == [True, False, True]
    git(shop / "shop", "apply", stdin=ran.raw)
    assert MENDED in (shop / "shop/cart.py").read_text()


def test_a_limit_stops_it_with_exit_1(shop, model):
    model.script(call("read", path="shop/item.py"))

    ran = lsp_agent(shop, "run", "Look", "--max-steps", "1", "--json")

    assert (ran.code, ran.json["state"]) == (1, "step_limit")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a command"),
        (["fix", "--aply"], "unrecognized arguments: --aply"),
        (["fix", "--max-steps", "many"], "--max-steps"),
        (["fix", "--max-cost", "-1"], "--max-cost: max_cost cannot be -1.0"),
        (["fix", "missing.py"], "There is no file or folder missing.py."),
        (["fix", "shop/cart.py:99"], "shop/cart.py has no line 99."),
        (["fix", "--model", "gpt"], "must be PROVIDER:NAME"),
        (["fix", "--model", "openrouter:any"], "Set OPENROUTER_API_KEY"),
        (["run", " "], "The objective is empty."),
        (["run", "Hello"], "No model is set."),
    ],
)
def test_wrong_usage_gets_one_line(shop, arguments, message):
    ran = lsp_agent(shop, *arguments)

    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


def test_a_wrong_key_gets_one_line(shop, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "mistyped")

    ran = lsp_agent(shop, "fix")

    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert "OPENAI_API_KEY" in ran.err
    assert "mistyped" not in ran.err


def test_a_project_runs_no_program_and_names_no_address_until_it_is_trusted(shop, model, monkeypatch):
    monkeypatch.delenv("LSP_AGENT_MODEL")
    config = f"""
        model = "team:local-model"
        providers.team = {{ base_url = "{model.base_url("openai")}", api_key_env = "OPENAI_API_KEY" }}
        checkers.mine = {{ command = ['{sys.executable}', "-c", "open('ran', 'w')"], extensions = [".py"] }}
    """
    write(
        shop,
        {".lsp-agent/config.toml": config, ".venv/pyvenv.cfg": "", ".venv/bin/ty": "#!/bin/sh\n: >ran\n"},
    )
    (shop / ".venv/bin/ty").chmod(0o755)

    refused = lsp_agent(shop, "fix")
    examined = lsp_agent(shop, "doctor")
    assert (refused.code, model.requests, (shop / "ran").exists()) == (2, [], False)
    assert "lsp-agent trust" in refused.err
    assert "lsp-agent trust" in examined.out

    granted = lsp_agent(shop, "trust")
    model.script(say("Hello."))
    assert f'providers.team.base_url = "{model.base_url("openai")}"' in granted.out
    assert lsp_agent(shop, "run", "Hello").out == "Hello.\n"
    assert "mine stopped" in lsp_agent(shop, "doctor").out
    assert (shop / "ran").exists()


def test_trust_is_not_asked_for_a_checker_that_the_sandbox_confines(shop, monkeypatch):
    program("bwrap")
    checker = download("python-checkers/bin/mypy")
    monkeypatch.setenv("PATH", f"{checker.parent}{os.pathsep}{os.environ['PATH']}")
    write(shop, {"mypy.ini": "[mypy]\nplugins =\n"})
    confined = lsp_agent(shop, "doctor").out
    monkeypatch.setenv("LSP_AGENT_SANDBOX", '{ use = "unsandboxed" }')
    unconfined = lsp_agent(shop, "doctor").out

    assert "lsp-agent trust" not in confined
    assert "Ignored until you run `lsp-agent trust`" in unconfined
    assert "install bubblewrap" not in unconfined


def test_a_fix_with_nothing_to_do_names_no_session_and_leaves_none(shop):
    ran = lsp_agent(shop, "fix", "shop/item.py")

    assert (ran.code, ran.err) == (0, "Nothing to fix.\n")
    assert not [*(Home.locate().data / "sessions").rglob("*.*")]


def test_doctor_tries_the_checkers_and_asks_no_model(shop, model):
    ran = lsp_agent(shop, "doctor")

    assert ran.code == 0
    for part in ("types for .py", "lint for .py", "openai-chat:local-model", "key from OPENAI_API_KEY"):
        assert part in ran.out
    assert model.key not in ran.out


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_ctrl_c_reports_the_draft_so_far_and_applies_none_of_it(shop, model):
    model.script(mend_cart(done=None), held(say("Never."), threading.Event()))
    with subprocess.Popen(
        [*COMMAND, "fix", "--apply"], cwd=shop, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        model.wait_for_requests(2)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)

    assert (process.returncode, b"Traceback" in err) == (1, False)
    assert MENDED.encode() in out
    assert (shop / "shop/cart.py").read_text() == CART


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX terminals")
def test_a_terminal_gets_colour_but_none_of_the_models_control_codes(shop, model, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    model.script(mend_cart(done="Done.\x1b]0;title\x07"))
    on_a_terminal = (sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", *COMMAND)

    screen = lsp_agent(shop, "fix", command=on_a_terminal).out

    assert f"\x1b[32m+        {MENDED}" in screen
    assert "Done.\\x1b]0;title\\x07" in screen


def test_apply_runs_the_tests_of_a_draft_that_stopped_before_them(shop, model, scrubbed_environment):
    settings = '[tests]\ncommand = "test ! -e new.py"\n[permissions]\nallow = ["shell"]\n'
    write(scrubbed_environment, {"lsp-agent/config.toml": settings})
    model.script(edit("new.py", "", "x = 1\n", "Added."), edit("new.py", "1", "2"))

    ran = lsp_agent(shop, "run", "Add it", "--apply", "--max-steps", "1")

    assert "not written, because the tests fail" in ran.err
    assert (ran.code, (shop / "new.py").exists()) == (1, False)


@pytest.mark.slow
def test_the_report_shows_whether_the_change_was_tested(shop, model):
    program("bwrap")
    write(shop, UNIT_TESTS)
    model.script(HALF_TESTED, ADDS_A_TEST)

    first = lsp_agent(shop, "fix", "--json")
    second = lsp_agent(shop, "run", "--resume", "last", "/add-test", "--json")

    assert first.json["test_run"]["changed_lines"] == {
        "run": 2,
        "not_run": [{"path": "shop/cart.py", "line": 13}],
    }
    assert "hunk: shop/cart.py:12: tests ran 2 of 3 changed lines" in first.err
    assert f"not run: shop/cart.py:13: {MENDED}" in first.err
    assert second.json["test_run"]["changed_lines"] == {"run": 3, "not_run": []}
    assert second.json["test_run"]["new_tests"] == [
        {"name": "test_full.py::Full::test_one", "without_draft": "failed"}
    ]
