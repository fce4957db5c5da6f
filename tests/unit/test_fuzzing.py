"""The parsers give a result, a warning or a refusal. The large inputs once took minutes, or raised."""

from random import Random

import pytest

from lsp_agent.core.errors import ToolError
from lsp_agent.extensions.workflows import parse_workflow
from lsp_agent.guidance import front_matter
from lsp_agent.tools.apply_patch import read_patch
from lsp_agent.tools.patches.placing import apply_hunks
from tests.support import fuzzing


@pytest.mark.parametrize(
    ("case", "count", "outcomes"),
    [
        (fuzzing.patch, 500, {"applied", "invalid_patch", "no_match", "ambiguous_match", "placeholder"}),
        (fuzzing.markdown, 150, {"read", "warned"}),
        (fuzzing.workflow, 100, {"read", "refused"}),
    ],
)
def test_damaged_input_is_read_or_refused(case, count, outcomes):
    assert {case(Random(seed)) for seed in range(count)} >= outcomes


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("front", "text"),
    [
        pytest.param(ALIASES + "d: *a60", "", id="aliases of aliases"),
        pytest.param("a: &a x\nd: [" + "*a," * 100 + "]", "x", id="one alias many times"),
        pytest.param("a: " + "[" * 19_000 + "\nd: x", "x", id="deep brackets"),
        pytest.param("a:\n" + "- " * 9000 + "\nd: x", "x", id="deep lists"),
        pytest.param(r'd: "\ud83d\ude00 \ud800"', "😀 \ufffd", id="escaped surrogates"),
        pytest.param(r'd: "\UFFFFFFFF"', r"\UFFFFFFFF", id="an escape past Unicode"),
    ],
)
def test_extreme_yaml_is_read_as_front_matter_and_refused_as_a_workflow(front, text):
    assert front_matter.parse(f"---\n{front}\n---\n").text("d") == text
    with pytest.raises(front_matter.Unusable):
        parse_workflow(front)


@pytest.mark.parametrize(
    ("headers", "text"),
    [("@@ }\n" * 3, "}\n" * 5000), ("@@ a\n" * 30, "".join(" " * depth + "a b\n" for depth in range(30)))],
    ids=["countless namesakes", "nested namesakes"],
)
def test_headers_that_match_everywhere_do_not_multiply_the_search(headers, text):
    (file,) = read_patch(f"*** Update File: a\n{headers}-x\n+y\n")

    with pytest.raises(ToolError, match="is not in a"):
        apply_hunks("a", text, hunks=file.hunks)
