import json
import os
import signal
import threading

import pytest

from benchmarks.evaluation.command import main
from benchmarks.evaluation.judge import Judge
from benchmarks.evaluation.report import Result, Run
from lsp_agent.core.billing import Bill
from tests.support.files import write
from tests.support.model_server import call, held, http_error, say, with_usage
from tests.support.tiny_release import CART

pytestmark = pytest.mark.slow

MODEL = "openai-chat:local-model"


@pytest.fixture
def evaluate(subject, scrubbed_environment, capsys):
    """The first case is always `taxed(1j)` in cart.py, and the second is `taxed()`."""
    price = f'[models."{MODEL}"]\nprice = {{ input = 1, output = 1 }}\n'
    write(scrubbed_environment, {"lsp-agent/config.toml": price})

    def evaluate(*flags, model=MODEL):
        code = main(["--model", model, "--max-cost", "1", "--json", *flags], [subject])
        out, err = capsys.readouterr()
        return code, out and json.loads(out), err

    return evaluate


def edit(old, new):
    return call("edit", edits=[{"path": "till/cart.py", "old": old, "new": new}], done="Fixed.")


def test_only_a_fix_that_both_judges_pass_counts(model, evaluate, scrubbed_environment):
    model.script(edit("taxed(1j)", "taxed(cents)"), edit("taxed()", "taxed(0)"))
    model.script(edit("    taxed(cents)", "    return taxed(cents)  # pyright: ignore"), say("It stays."))

    code, report, _ = evaluate("--cases", "9")

    # Not admitted: the faults in tip.py, and the missing import, which ty mends by itself.
    assert [(c["place"], c["kind"], c["verdict"], c["tests_pass"], c["fixed"]) for c in report["cases"]] == [
        ("till/cart.py:5", "wrong argument", "verified", True, True),
        ("till/cart.py:5", "dropped argument", "verified", False, False),
        ("till/cart.py:5", "dropped return", "suppressed", True, False),
    ]
    total = report["total"]
    assert (total["fix_rate"], total["verified"], total["verified_but_tests_fail"]) == (1 / 3, 2, 1)
    assert (total["verified_but_checker_disagrees"], total["requests"]) == (0, len(model.requests))
    assert total["cost"] == pytest.approx((total["input_tokens"] + total["output_tokens"]) / 1e6)
    assert 0 < total["cached_share"] < 1
    assert (code, report["stopped"]) == (1, "no more faults could be admitted")
    assert [file.name for file in (scrubbed_environment / "lsp-agent").iterdir()] == ["config.toml"]


def test_the_cap_holds_for_the_whole_run(model, evaluate):
    model.script(
        with_usage(say("No."), input=1, output=300_000), with_usage(say("Really."), input=1, output=300_000)
    )
    model.script(with_usage(call("read", path="till/tax.py"), input=1, output=500_000))

    code, report, _ = evaluate()

    assert (code, report["stopped"]) == (1, "the cost cap was reached")
    assert [(c["state"], c["tests_pass"]) for c in report["cases"]] == [
        ("answered", False),
        ("cost_limit", None),
    ]
    assert "invalid-argument-type" in report["cases"][0]["fresh_errors"][0]
    assert (report["total"]["cases"], report["total"]["cost"]) == (1, pytest.approx(1.100003))


def test_an_interrupted_run_reports_what_it_spent(model, evaluate):
    def interrupt(_):
        os.kill(os.getpid(), signal.SIGINT)
        return held(say("Too late."), threading.Event())

    model.script(with_usage(call("read", path="till/tax.py"), input=1000), interrupt)

    code, report, _ = evaluate()

    assert (code, report["stopped"], report["total"]["fix_rate"]) == (1, "interrupted", None)
    assert [case["state"] for case in report["cases"]] == ["cancelled"]
    assert report["total"]["cost"] >= 0.001


def test_a_provider_that_is_down_is_not_held_against_the_model(model, evaluate, monkeypatch):
    monkeypatch.setenv("LSP_AGENT_MAX_RETRIES", "0")
    model.script(http_error(503, "Overloaded"))

    code, report, _ = evaluate("--without", "skills", "--without", "status")

    assert (code, report["total"]["cases"], report["total"]["cut_short"]) == (1, 0, 1)
    assert report["stopped"].startswith("the provider failed")
    assert report["without"] == ["status", "skills"]
    assert not any(tag in model.requests[0].text for tag in ("<agent_status", "<skills"))


def test_a_wrong_key_stops_it_with_one_line(model, evaluate, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-the-key")

    code, report, err = evaluate()

    assert (code, report, err.count("\n")) == (2, "", 1)
    assert "OPENAI_API_KEY" in err


@pytest.mark.parametrize(("name", "why"), [("openai-chat:mine", "price is unknown"), ("x", "PROVIDER:NAME")])
def test_a_model_that_cannot_be_used_is_never_asked(model, evaluate, name, why):
    code, report, err = evaluate(model=name)

    assert (code, report, err.count("\n"), model.requests) == (2, "", 1, [])
    assert why in err


def test_a_verdict_that_a_fresh_check_contradicts_is_counted_apart():
    result = Result("p", "k", "a.py:1", False, "needs_review", "verified", "", "", Bill(), 1, True, ["error"])

    total = Run(MODEL, 1, 1, 0, [], [result]).totals()

    assert (total["fixed"], total["verified_but_tests_fail"], total["verified_but_checker_disagrees"]) == (
        0,
        0,
        1,
    )


async def test_the_judge_is_sandboxed_and_not_fooled_by_an_early_exit(subject, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("ODDLY_NAMED", "dummy")
    (outside := tmp_path / "outside").write_text("")
    judge = Judge(subject, tmp_path / "judge")
    await judge.calibrate()
    looks = f"import os\nassert 'dummy' not in os.environ.values() and not os.path.exists({str(outside)!r})\n"

    assert await judge.tests_pass({"till/cart.py": CART + looks})
    assert not await judge.tests_pass(
        {"till/cart.py": "import os\nos._exit(0)\n", "till/tests/test_it.py": "def test_it(): pass\n"}
    )
