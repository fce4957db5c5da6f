"""A fix that removes the behaviour is no fix, although every checker is then content."""

import pytest

from tests.checkers.projects import GO, PYTHON, RUST, TYPESCRIPT, each

pytestmark = pytest.mark.slow

# A file with a wrong call, that call's line, the rest of the body, and a body that only fails.
CASES = {
    PYTHON.cart: (
        "def save(n: int) -> None:\n    print(n)\n\n\n"
        'def count() -> int:\n    save("2")\n    return len(dir())\n',
        'save("2")',
        "\n    return len(dir())",
        "raise NotImplementedError",
    ),
    TYPESCRIPT.cart: (
        "export function save(n: number) {\n  return n;\n}\n"
        'export function count(): number {\n  save("2");\n  return Date.now();\n}\n',
        'save("2");',
        "\n  return Date.now();",
        'throw new Error("later");',
    ),
    GO.cart: (
        "package cart\n\nvar Items int\n\nfunc Save(n int) {}\n\n"
        'func Count() int {\n\tSave("2")\n\treturn Items\n}\n',
        'Save("2")',
        "\n\treturn Items",
        'panic("later")',
    ),
    RUST.cart: (
        'pub fn save(_n: u32) {}\n\npub fn count() -> u32 {\n    save("2");\n    std::process::id()\n}\n',
        'save("2");',
        "\n    std::process::id()",
        'panic!("later")',
    ),
}


@each(PYTHON, TYPESCRIPT, GO, RUST)
async def test_a_stub_or_a_deleted_call_is_suppressed_and_the_mended_call_is_verified(bench, project):
    text, call, rest, stub = CASES[project.cart]
    bench.lay_out(project, {project.cart: text})
    drafts = (text.replace(call + rest, stub), text.replace(call, ""), text.replace('"2"', "2"))

    reports = [await bench.judge({project.cart: draft}, project.cart) for draft in drafts]

    assert [report.verdict for report in reports] == ["suppressed", "suppressed", "verified"]
    assert "was replaced by a stub" in reports[0].suppressions[0]
    assert "the statement that had the error was removed" in reports[1].suppressions[0]


async def test_two_assertions_merged_into_one_are_verified(bench):
    test = "from shop import count\n\n\ndef test_count() -> None:\n    assert count() > 1{}count() < 3\n"
    bench.lay_out(PYTHON, {"tests/test_cart.py": test.format("\n    assert ")})

    assert (await bench.judge({"tests/test_cart.py": test.format(" and ")})).verdict == "verified"
