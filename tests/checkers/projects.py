"""The same small program for each checker: one file defines `count`, one passes it on, and one calls it."""

import json
from dataclasses import dataclass, field, replace

import pytest


@dataclass(frozen=True)
class Project:
    checker: str
    tools: tuple[str, ...]  # folders in .tools, for PATH
    files: dict[str, str]
    cart: str  # defines `count`
    user: str  # calls it, and needs a number
    right: str  # in `cart`
    wrong: str  # a type error to put in its place
    retyped: tuple[tuple[str, str], ...]  # leaves `cart` clean, and breaks `user`
    silenced: str  # `wrong`, with the checker told to look away
    added: dict[str, str]  # a new file first, which holds `right`, and what makes it part of the program
    moved: dict[str, str] = field(default_factory=dict)  # how the others follow `cart` to `basket`

    def text(self, *replacements):
        text = self.files[self.cart]
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        return text

    def having(self, checker, tools, files):
        return replace(self, checker=checker, tools=tools, files=self.files | files)


PYTHON = Project(
    "ty",
    (),
    {
        "src/shop/__init__.py": 'from shop.cart import count\n\n__all__ = ["count"]\n',
        "src/shop/cart.py": "def count() -> int:\n    return 1 + 1\n",
        "src/shop/till.py": "import shop\n\ntotal: int = shop.count()\n",
    },
    "src/shop/cart.py",
    "src/shop/till.py",
    right="1 + 1",
    wrong='"two"',
    retyped=(("-> int", "-> str"), ("1 + 1", '"two"')),
    silenced='"two"  # type: ignore  # pyright: ignore',
    added={
        "src/shop/tax/rates.py": "RATE: int = 1 + 1\n",
        "src/shop/tax/__init__.py": "",
        "src/shop/cart.py": "from shop.tax.rates import RATE\n\n\ndef count() -> int:\n    return RATE\n",
    },
    moved={"src/shop/__init__.py": 'from shop.basket import count\n\n__all__ = ["count"]\n'},
)
TSCONFIG = {
    "compilerOptions": {"strict": True, "module": "preserve", "lib": ["es5"], "skipLibCheck": True},
    "include": ["src"],
}
TYPESCRIPT = Project(
    "tsc",
    ("typescript7/node_modules/.bin",),
    {
        "tsconfig.json": json.dumps(TSCONFIG),
        "src/index.ts": 'export * from "./cart";\n',
        "src/cart.ts": "export function count(): number {\n  return 1 + 1;\n}\n",
        "src/till.ts": 'import * as shop from "./index";\n\nexport const total: number = shop.count();\n',
    },
    "src/cart.ts",
    "src/till.ts",
    right="1 + 1",
    wrong='"two"',
    retyped=(("number", "string"), ("1 + 1", '"two"')),
    silenced='"two" as unknown as number',
    added={
        "src/tax/rates.ts": "export const rate: number = 1 + 1;\n",
        "src/cart.ts": 'import { rate } from "./tax/rates";\n\nexport const count = () => rate;\n',
    },
    moved={"src/index.ts": 'export * from "./basket";\n'},
)
GO = Project(
    "gopls",
    ("go/bin",),
    {
        "go.mod": "module shop\n\ngo 1.22\n",
        "cart/cart.go": "package cart\n\nfunc Count() int {\n\treturn 1 + 1\n}\n",
        "till/till.go": 'package till\n\nimport "shop/cart"\n\nvar Total int = cart.Count()\n',
    },
    "cart/cart.go",
    "till/till.go",
    right="1 + 1",
    wrong='"two"',
    retyped=((" int", " string"), ("1 + 1", '"two"')),
    silenced='any("two").(int)',
    added={
        "tax/rates.go": "package tax\n\nconst Rate int = 1 + 1\n",
        "cart/cart.go": 'package cart\n\nimport "shop/tax"\n\nfunc Count() int {\n\treturn tax.Rate\n}\n',
    },
)
RUST = Project(
    "cargo",
    ("rust/bin", "debian/bin"),
    {
        "Cargo.toml": '[workspace]\nmembers = ["shop", "till"]\nresolver = "2"\n',
        "shop/Cargo.toml": '[package]\nname = "shop"\nedition = "2021"\n',
        "shop/src/lib.rs": "mod cart;\npub use cart::*;\n",
        "shop/src/cart.rs": "pub fn count() -> u32 {\n    1 + 1\n}\n",
        "till/Cargo.toml": '[package]\nname = "till"\nedition = "2021"\n'
        '[dependencies]\nshop.path = "../shop"\n',
        "till/src/lib.rs": "pub fn total() -> u32 {\n    shop::count()\n}\n",
    },
    "shop/src/cart.rs",
    "till/src/lib.rs",
    right="1 + 1",
    wrong='"two"',
    retyped=(("u32", "bool"), ("1 + 1", "true")),
    silenced="todo!()",
    added={
        "shop/src/tax.rs": "pub const RATE: u32 = 1 + 1;\n",
        "shop/src/lib.rs": "mod cart;\npub mod tax;\npub use cart::*;\n",
    },
    moved={"shop/src/lib.rs": "mod basket;\npub use basket::*;\n"},
)
CPP = Project(
    "clangd",
    ("debian/bin",),
    {
        ".gitignore": "/build\n",
        "build/compile_commands.json": json.dumps(
            [
                {
                    "directory": "ROOT/build",
                    "file": "ROOT/till.cpp",
                    "command": "c++ -IROOT/include -c ROOT/till.cpp",
                }
            ]
        ),
        "include/shop.h": "#include <cart.h>\n",
        "include/cart.h": "inline int count() {\n  return 1 + 1;\n}\n",
        "till.cpp": "#include <shop.h>\n\nint total = count();\n",
    },
    "include/cart.h",
    "till.cpp",
    right="1 + 1",
    wrong='"two"',
    retyped=(("int count", "const char *count"), ("1 + 1", '"two"')),
    silenced='reinterpret_cast<long>("two")',
    added={
        "include/tax/rates.h": "const int rate = 1 + 1;\n",
        "include/cart.h": "#include <tax/rates.h>\n\ninline int count() {\n  return rate;\n}\n",
    },
    moved={"include/shop.h": "#include <basket.h>\n"},
)
MYPY = PYTHON.having("mypy", ("python-checkers/bin",), {"mypy.ini": "[mypy]\nfiles = src\n"})
BASEDPYRIGHT = PYTHON.having(
    "basedpyright",
    ("python-checkers/bin",),
    {"pyproject.toml": '[tool.basedpyright]\ntypeCheckingMode = "standard"\n'},
)
PYRIGHT = PYTHON.having("pyright", TYPESCRIPT.tools, {"pyrightconfig.json": "{}"})
TYPESCRIPT_5 = ("typescript5/node_modules/.bin",)
# With the compiler turned off, a server gives the verdict.
NATIVE_SERVER = TYPESCRIPT.having("typescript", TYPESCRIPT.tools, {})
OLDER_SERVER = TYPESCRIPT.having("typescript-language-server", TYPESCRIPT_5, {})
# The project's own TypeScript 5, and no server.
TSC = TYPESCRIPT.having("tsc", (), {})
PYREFLY = PYTHON.having("pyrefly", MYPY.tools, {"pyrefly.toml": ""})

ALL = (
    PYTHON,
    MYPY,
    BASEDPYRIGHT,
    PYRIGHT,
    PYREFLY,
    TYPESCRIPT,
    NATIVE_SERVER,
    OLDER_SERVER,
    TSC,
    GO,
    RUST,
    CPP,
)


def each(*projects):
    return pytest.mark.parametrize("project", projects, ids=lambda project: project.checker)


def outcome(report):
    return report.verdict, sorted({found.path for found in report.new_errors}) or report.reason


def notebook(*cells):
    """As Jupyter saves one. A cell that starts with "# " is prose."""
    listed = [
        {"cell_type": "markdown", "metadata": {}, "source": cell.splitlines(keepends=True)}
        if cell.startswith("# ")
        else {
            "cell_type": "code",
            "execution_count": None,
            "metadata": {},
            "outputs": [],
            "source": cell.splitlines(keepends=True),
        }
        for cell in cells
    ]
    return json.dumps({"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1) + "\n"
