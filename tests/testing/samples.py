"""One small program with its tests, for each test runner."""

import json
from dataclasses import dataclass, replace
from textwrap import dedent


@dataclass(frozen=True)
class Sample:
    source: str
    tests: str
    files: dict
    new_test: str  # with {name} and {check}, to add to the file of tests
    tools: tuple = ()
    python: str = ""
    command: str = ""

    def with_test(self, name, check):
        text = dedent(self.files[self.tests])
        return {self.tests: text + self.new_test.replace("{name}", name).replace("{check}", check)}


_PYTHON = """\
    def sign(n: int) -> int:
        if n < 0:
            return -1
        if n > 1000:
            return 2
        return 1
"""
PYTEST = Sample(
    "calc.py",
    "test_calc.py",
    {
        "calc.py": _PYTHON,
        "pytest.ini": "[pytest]\n",
        "test_calc.py": "from calc import sign\n\n\ndef test_negative():\n    assert sign(-5) == -1\n"
        "\n\ndef test_positive():\n    assert sign(5) == 1\n",
    },
    "\n\ndef test_{name}():\n    assert {check}\n",
    python="pytest-alone/bin/python",
)
UNITTEST = Sample(
    "calc.py",
    "test_calc.py",
    {
        "calc.py": _PYTHON,
        "test_calc.py": """\
            import unittest
            from calc import sign

            class Sign(unittest.TestCase):
                def test_negative(self):
                    self.assertEqual(sign(-5), -1)

                def test_positive(self):
                    self.assertEqual(sign(5), 1)
        """,
    },
    "\n    def test_{name}(self):\n        self.assertTrue({check})\n",
    python="pytest-alone/bin/python",
)


def _node(script, source, tests, header, more=None):
    is_typed = source.endswith(".ts")
    start = "export function sign(n: number): number" if is_typed else "exports.sign = function (n)"
    types = "type Unused = {\n  name: string;\n};\n" if is_typed else ""
    body = "  if (n < 0) {\n    return -1;\n  }\n  if (n > 1000) {\n    return 2;\n  }\n  return 1;\n}\n"
    test = 'test("test_{name}", () => {\n  assert.ok({check});\n});\n'.replace("test(", f"{header[1]}(")
    cases = (("negative", "sign(-5) == -1"), ("positive", "sign(5) == 1"))
    written = "".join(test.replace("{name}", name).replace("{check}", check) for name, check in cases)
    files = {
        "package.json": json.dumps({"scripts": {"test": script}}),
        source: f"{types}{start} {{\n{body}",
        tests: f"{header[0]}\n{written}",
    }
    return Sample(source, tests, files | (more or {}), test)


_REQUIRES = 'const assert = require("node:assert");\nconst { sign } = require("../calc.js");'
_IMPORTS = 'import assert from "node:assert";\nimport { sign } from "../calc";'
_VITEST = (f'{_IMPORTS}\nimport {{ test }} from "vitest";', "test")
_NODE = (f'{_REQUIRES}\nconst {{ test }} = require("node:test");', "test")
VITEST = _node("vitest", "calc.ts", "test/calc.test.ts", _VITEST)
JEST = _node("jest", "calc.js", "test/calc.test.js", (_REQUIRES, "test"))
MOCHA = _node("mocha", "calc.js", "test/calc.test.js", (_REQUIRES, "it"))
NODE = _node("node --test", "calc.js", "test/calc.test.js", _NODE)
GO = Sample(
    "calc.go",
    "calc_test.go",
    {
        "go.mod": "module example.com/calc\n\ngo 1.21\n",
        "calc.go": "package calc\n\nfunc sign(n int) int {\n\tif n < 0 {\n\t\treturn -1\n\t}\n"
        "\tif n > 1000 {\n\t\treturn 2\n\t}\n\treturn 1\n}\n",
        "calc_test.go": 'package calc\n\nimport "testing"\n\n'
        "func Test_negative(t *testing.T) {\n\tif sign(-5) != -1 {\n\t\tt.Fail()\n\t}\n}\n\n"
        "func Test_positive(t *testing.T) {\n\tif sign(5) != 1 {\n\t\tt.Fail()\n\t}\n}\n",
    },
    "\nfunc Test_{name}(t *testing.T) {\n\tif !({check}) {\n\t\tt.Fail()\n\t}\n}\n",
    tools=("go/bin",),
)
CARGO = Sample(
    "src/lib.rs",
    "tests/calc.rs",
    {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn sign(n: i32) -> i32 {\n    if n < 0 {\n        return -1;\n    }\n"
        "    if n > 1000 {\n        return 2;\n    }\n    1\n}\n",
        "tests/calc.rs": "use calc::sign;\n"
        "\n#[test]\nfn test_negative() {\n    assert_eq!(sign(-5), -1);\n}\n"
        "\n#[test]\nfn test_positive() {\n    assert_eq!(sign(5), 1);\n}\n",
    },
    "\n#[test]\nfn test_{name}() {\n    assert!({check});\n}\n",
    tools=("rust/bin",),
)

RUNNERS = {
    "pytest": PYTEST,
    "unittest": UNITTEST,
    "vitest": VITEST,
    "jest": JEST,
    "mocha": MOCHA,
    "node": NODE,
    "go": GO,
    "cargo": CARGO,
}
_NEW_PYTHON = replace(PYTEST, python="python-new/bin/python")
# The same runners, in the set-ups that bear on how coverage is taken.
SET_UPS = {
    "a new Python": _NEW_PYTHON,
    "pytest-cov": replace(_NEW_PYTHON, command="pytest --cov=calc"),
    "pytest-xdist": replace(_NEW_PYTHON, command="pytest -n 2"),
    "coverage run": replace(_NEW_PYTHON, command="coverage run -m pytest && coverage report"),
    "its own PYTHONPATH": replace(PYTEST, command="PYTHONPATH=. pytest"),
    "vitest in threads": _node("vitest run --pool=threads", "calc.ts", "test/calc.test.ts", _VITEST),
    "jest's own coverage": _node("jest --coverage", "calc.js", "test/calc.test.js", (_REQUIRES, "test")),
    "its own NODE_OPTIONS": _node(
        "NODE_OPTIONS=--no-warnings jest", "calc.js", "test/calc.test.js", (_REQUIRES, "test")
    ),
    "c8 and tsx": _node("c8 mocha -r tsx/cjs test/*.ts", "calc.ts", "test/calc.test.ts", (_IMPORTS, "it")),
}
