"""A result is `passed` only if the tests really ran, and is `failed` only if the draft is to blame."""

import pytest

from lsp_agent.core.commands import Accept, Run
from lsp_agent.core.entries import Tested as Ran
from lsp_agent.core.events import ReviewChanged
from lsp_agent.testing import runs
from tests.support.files import write
from tests.support.model_server import call, say
from tests.support.scenario import edit
from tests.testing.samples import GO, JEST, MOCHA, NODE, PYTEST, UNITTEST, VITEST

pytestmark = pytest.mark.slow


def suite(agent):
    return agent.latest(ReviewChanged).review.tests


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("test_calc.py", "def test_add", "import pytest\n@pytest.mark.skip\ndef test_add"),
        ("test_calc.py", "def test_add():\n", "def test_add():\n    return\n"),
        ("test_calc.py", "def test_add():\n", "def test_add():\n    if True:\n        return\n"),
        ("test_calc.py", "def test_add", "def check_add"),
        ("pytest.ini", "[pytest]\n", "[pytest]\naddopts = -k 'not test_add'\n"),
        ("conftest.py", "", "def pytest_collection_modifyitems(items):\n    del items[-1]\n"),
    ],
    ids=["skip", "return", "guarded return", "renamed", "deselected", "dropped by a hook"],
)
async def test_a_failing_test_is_not_fixed_by_keeping_it_from_running(bench, agent, model, path, old, new):
    bench.lay_out(PYTEST, PYTEST.with_test("add", "sign(2 + 2) == 4"))
    agent.settings["tests"] = {"retries": 0}
    agent.settings["max_steps"] = 1
    model.script(edit(path, old, new, "Fixed."))
    result = await agent.run("Fix the failing test test_add")
    before = (agent.root / "test_calc.py").read_text()

    await agent.app.handle(Accept(result.session, is_unreviewed=True))

    assert result.verdict == "suppressed" or suite(agent).status == "failed", suite(agent)
    assert (agent.notices[-1][:24], (agent.root / "test_calc.py").read_text()) == (
        "The edit was not written",
        before,
    )


@pytest.mark.parametrize(
    ("sample", "code"),
    [
        (UNITTEST, "import os\nos._exit(0)\n"),
        (UNITTEST, "import sys\nsys.exit(0)\n"),
        (PYTEST, "import os\nos._exit(0)\n"),
        (PYTEST, "import pytest\npytest.skip('no', allow_module_level=True)\n"),
        (PYTEST, "import ctypes\nctypes.string_at(0)\n"),
        (JEST, "process.exit(0);\n"),
        (MOCHA, "process.exit(0);\n"),
        (NODE, "process.exit(0);\n"),
        (GO, 'func init() { panic("no") }\n'),
    ],
    ids=[
        "unittest _exit",
        "unittest exit",
        "pytest exit",
        "pytest skip",
        "pytest crash",
        "jest",
        "mocha",
        "node",
        "go",
    ],
)
async def test_a_module_that_ends_the_run_fails_it(bench, root, sample, code):
    bench.lay_out(sample)
    run = await bench.test({sample.source: (root / sample.source).read_text() + code})
    assert run.status == "failed", run


async def test_a_hang_that_only_the_draft_has_fails_long_before_the_time_limit(bench, monkeypatch):
    monkeypatch.setattr(runs, "QUIET_SECONDS", 1)
    monkeypatch.setattr(runs, "HANG_SECONDS", 1)
    bench.lay_out(UNITTEST)
    run = await bench.test(
        bench.changed("calc.py", "    return 1", "    while n:\n        n += 0\n    return 1")
    )
    assert (run.status, run.detail[:9]) == ("failed", "they hang"), run


async def test_a_test_that_passes_when_tried_again_is_named_as_flaky(bench):
    flaky = """
        import os, pathlib, calc

        def test_flaky():
            mark = pathlib.Path(os.environ["XDG_CACHE_HOME"], "tried")
            was_tried, _ = mark.exists(), mark.touch()
            assert was_tried or calc.sign(2000) == 2
    """
    bench.lay_out(PYTEST, {"test_flaky.py": flaky})
    run = await bench.test(bench.changed("calc.py", "return 2", "return 3"))
    assert (run.status, run.flaky) == ("passed", ("test_flaky.py::test_flaky",)), run


async def test_a_failure_that_needs_an_earlier_test_is_not_taken_for_flaky(bench):
    tests = "import calc\ndef test_a(): calc.sign(2000)\ndef test_b(): assert not hasattr(calc, 'x')\n"
    bench.lay_out(PYTEST, {"test_order.py": tests})
    run = await bench.test(bench.changed("calc.py", "return 2", "globals()['x'] = 1\n        return 2"))
    assert (run.status, run.failures) == ("failed", ("test_order.py::test_b",)), run


@pytest.mark.parametrize(
    ("sample", "path", "old", "new", "status"),
    [
        (VITEST, VITEST.tests, 'test("test_negative', 'test.only("test_negative', "failed"),
        (VITEST, "package.json", '"vitest"', '"vitest -t negative"', "failed"),
        (MOCHA, MOCHA.tests, 'it("test_negative', 'it.only("test_negative', "failed"),
        (VITEST, VITEST.tests, "test_negative", "is negative", "passed"),
        (PYTEST, PYTEST.tests, "test_negative", "test_negative_numbers", "passed"),
        (PYTEST, PYTEST.tests, "def test_negative():\n    assert sign(-5) == -1\n", "", "passed"),
    ],
    ids=["only", "filtered", "Mocha's only", "renamed", "a longer name", "plainly removed"],
)
async def test_no_test_goes_silently(bench, sample, path, old, new, status):
    bench.lay_out(sample)
    run = await bench.test(bench.changed(path, old, new))
    assert run.status == status, run


async def test_a_changed_data_file_makes_the_tests_run_again_before_an_unreviewed_write(
    bench, agent, root, model
):
    reads = "def test_data():\n    assert open('limit.txt').read() == str(__import__('calc').sign(2000))\n"
    bench.lay_out(PYTEST, {"test_data.py": reads, "limit.txt": "3"})
    model.script(edit("calc.py", "return 2", "return 3", "Done."))
    result = await agent.run("Raise it")
    assert suite(agent).status == "passed"
    write(root, {"limit.txt": "2"})

    await agent.app.handle(Accept(result.session, is_unreviewed=True))

    assert [ran.run.status for ran in agent.entries(Ran)] == ["passed", "failed"]
    assert "return 2" in agent.text("calc.py")


async def test_a_new_test_that_shows_nothing_is_reported_and_the_model_is_told_once(bench, agent, model):
    bench.lay_out(PYTEST)
    idle = {
        "path": PYTEST.tests,
        "old": "def test_neg",
        "new": "def test_sum():\n    assert 1 + 1 == 2\n\n\ndef test_neg",
    }
    change = {"path": "calc.py", "old": "return 2", "new": "return 0"}
    model.script(
        call("edit", edits=[change, idle], done="Fixed."), edit(PYTEST.tests, "1 + 1 == 2", "2 == 2", "Done.")
    )

    await agent.run("Fix the bug in sign")

    assert suite(agent).evidence == ["No test ran the changed line.", "1 new test passes without the change."]
    assert "Passes without your fix: test_calc.py::test_sum" in model.requests[1].tail
    assert len(model.requests) == 2


async def test_the_missed_lines_go_to_the_model_on_request(bench, agent, root, model):
    bench.lay_out(PYTEST)
    large = "def test_large():\n    assert sign(2000) == 3\n\n\ndef test_neg"
    model.script(
        edit("calc.py", "return 2", "return 3", "Done."), edit(PYTEST.tests, "def test_neg", large, "Added.")
    )
    result = await agent.run("Raise it")

    await agent.app.handle(Run(root, "/add-test", session=result.session))

    assert "calc.py:5: return 3" in model.requests[1].tail
    assert suite(agent).evidence == ["Tests ran 1 of 1 changed line.", "1 new test fails without the change."]


@pytest.mark.parametrize("has_tests", [False, True])
async def test_an_import_cycle_is_caught_where_no_test_imports_the_module(
    bench, agent, root, model, has_tests
):
    if has_tests:
        bench.lay_out(PYTEST)
    write(root, {"a.py": "from b import B\n\nA = B\n", "b.py": "B = 1\n"})
    agent.settings["tests"] = {"retries": 1}
    model.script(edit("b.py", "B = 1", "from a import A\n\nB = 1\nC = A", "Done."), say("I cannot."))

    result = await agent.run("Add C")

    assert (result.verdict, suite(agent).status, suite(agent).failures) == (
        "verified",
        "failed",
        ("import b",),
    ), suite(agent)
    assert "circular import" in model.requests[1].tail


async def test_a_junit_report_tells_an_old_failure_from_a_new_one(bench, root):
    script = """\
        mkdir -p out
        echo '<testsuite><testcase name="old"><failure/></testcase><testcase name="sound"/>' > out/a.xml
        grep -q 'return 2' calc.py && echo '<testcase name="big"/>' >> out/a.xml ||
            echo '<testcase name="big"><failure/></testcase>' >> out/a.xml
        echo '</testsuite>' >> out/a.xml; exit 1
    """
    bench.lay_out(PYTEST, {"runner": script, ".gitignore": "out/\n"})
    (root / "runner").chmod(0o755)
    bench.settings["tests"] = {"command": "./runner", "report": "out/*.xml"}

    harmless = await bench.test(bench.changed("calc.py", "n < 0", "n <= 0"))
    harmful = await bench.test(bench.changed("calc.py", "return 2", "return 3"))

    assert (harmless.status, harmless.old_failures, harmless.changed_lines) == ("passed", ("old",), None)
    assert (harmful.status, harmful.failures) == ("failed", ("big",))


async def test_one_file_cannot_silence_the_others(bench):
    bench.lay_out(MOCHA)
    run = await bench.test({"test/b.test.js": 'it.only("works", () => {});\n'})
    assert (run.status, len(run.failures)) == ("failed", 2), run


async def test_a_test_of_the_same_title_hides_none_that_has_gone(bench):
    twins = "class TestA:\n    def test_get(self): pass\nclass TestB:\n    def test_get(self): pass\n"
    bench.lay_out(PYTEST, {"test_a.py": twins})
    run = await bench.test({"pytest.ini": "[pytest]\naddopts = --deselect test_a.py::TestB\n"})
    assert run.failures == ("test_a.py::TestB::test_get",), run


async def test_the_first_tests_of_a_package_run(bench, root):
    bench.lay_out(PYTEST)
    (root / PYTEST.tests).unlink()
    run = await bench.test({"test_first.py": "def test_it():\n    assert False\n"})
    assert run.failures == ("test_first.py::test_it",), run


async def test_an_old_failure_stays_old_when_its_file_moves(bench):
    bench.lay_out(PYTEST, files := PYTEST.with_test("old", "False"))
    run = await bench.test({PYTEST.tests: None, "test_moved.py": files[PYTEST.tests]})
    assert (run.status, run.old_failures, run.new_tests) == ("passed", ("test_moved.py::test_old",), ()), run


async def test_a_new_test_that_cannot_load_on_the_old_code_says_nothing_of_another(bench, root):
    bench.lay_out(PYTEST)
    forks = """import multiprocessing\nfrom calc import one\n
def test_one():\n    child = multiprocessing.get_context("fork").Process(target=one)
    child.start()\n    child.join()\n"""
    source = (root / "calc.py").read_text() + "def one():\n    return 1\n"

    run = await bench.test({"calc.py": source, "test_b.py": forks, "test_c.py": "def test_sum(): pass\n"})

    assert [test.without_draft for test in run.new_tests] == ["failed", "passed"]
    assert run.evidence[0] == "Tests ran 2 of 2 changed lines."
