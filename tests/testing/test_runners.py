"""Each real runner, with no setting: its failures, the changed lines that it ran, and new tests."""

import pytest

from lsp_agent.testing import related
from tests.support.files import contents, write
from tests.testing.samples import CARGO, GO, RUNNERS, SET_UPS

pytestmark = pytest.mark.slow
each_runner = pytest.mark.parametrize("name", RUNNERS)


def line_of(text, part):
    return next(number for number, line in enumerate(text.splitlines(), 1) if part in line)


def two_changes(bench, sample):
    """The tests run the first, and not the second."""
    text = bench.changed(sample.source, "n < 0", "n <= 0")[sample.source].replace("return 2", "return 3")
    return {sample.source: text.replace("name: string", "name: number")}


def assert_one_is_missed(run, sample, texts):
    text = texts[sample.source]
    found = [(line.path, line.line, line.has_run) for line in run.changed_lines or ()]
    expected = [
        (sample.source, line_of(text, "n <= 0"), True),
        (sample.source, line_of(text, "return 3"), False),
    ]
    assert (run.status, found, run.unmeasured) == ("passed", expected, ()), run


@each_runner
async def test_a_pass_says_what_it_shows_of_the_change(bench, root, name):
    bench.lay_out(sample := RUNNERS[name])
    bench.settings["sandbox"]["use"] = "copy"  # the other tests here use the overlay
    before = contents(root)
    texts = two_changes(bench, sample) | sample.with_test("zero", "sign(0) == -1")
    texts[sample.tests] += sample.new_test.replace("{name}", "sum").replace("{check}", "1 + 1 == 2")

    run = await bench.test(texts)

    if sample is CARGO:
        assert (run.status, run.changed_lines, len(run.unmeasured)) == ("passed", None, 1), run
    else:
        assert_one_is_missed(run, sample, texts)
    assert {test.name.rpartition("_")[2]: test.without_draft for test in run.new_tests} == {
        "zero": "failed",
        "sum": "passed",
    }
    assert contents(root) == before


@pytest.mark.parametrize("name", SET_UPS)
async def test_coverage_is_taken_beside_the_projects_own_tools(bench, name):
    bench.lay_out(sample := SET_UPS[name])
    texts = two_changes(bench, sample)
    assert_one_is_missed(await bench.test(texts), sample, texts)


@each_runner
async def test_only_the_drafts_own_failure_counts(bench, root, name):
    sample = RUNNERS[name]
    bench.lay_out(sample, sample.with_test("old", "sign(1) == 9"))

    harmless = await bench.test(bench.changed(sample.source, "return 2", "return 3"))
    harmful = await bench.test(bench.changed(sample.source, "return -1", "return -7"))

    assert (harmless.status, [each[-4:] for each in harmless.old_failures]) == ("passed", ["_old"]), harmless
    assert (harmful.status, [each[-9:] for each in harmful.failures]) == ("failed", ["_negative"]), harmful


@pytest.mark.parametrize("name", sorted(RUNNERS.keys() - {"cargo"}))
async def test_a_related_test_fails_before_the_others_have_run(bench, root, name, monkeypatch):
    sample = RUNNERS[name]
    monkeypatch.setattr(related, "_SHORT_BYTES", 0)
    bench.lay_out(sample)
    comment = "# " if sample.source.endswith(".py") else "// "
    for path in (sample.source, sample.tests):
        other = (root / path).read_text().replace("sign", "other").replace("Test_", "TestOther_")
        other = other if sample is GO else other.replace("calc", "rest")
        write(root, {path.replace("calc", "rest"): other + f"{comment}padding\n" * 500})

    run = await bench.test(bench.changed(sample.source, "return -1", "return -7"))

    assert (run.status, len(run.failures), run.old_failures) == ("failed", 1, ()), run
    assert run.detail.endswith("only the related tests ran")


async def test_a_go_package_that_no_longer_builds_fails_the_draft(bench):
    bench.lay_out(GO)

    run = await bench.test(bench.changed(GO.source, "return 2", "return nothing"))

    assert (run.status, "undefined: nothing" in run.output) == ("failed", True)
