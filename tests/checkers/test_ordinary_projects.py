"""Ways in which ordinary projects are laid out and checked, each with a draft and its right verdict."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support.environment import download
from tests.support.files import write

pytestmark = pytest.mark.slow

MYPY, TS, NONE = ("python-checkers/bin",), ("typescript7/node_modules/.bin",), ()
NOT_VERIFIED = ("failing", "unchecked")


@dataclass
class Case:
    tools: tuple
    files: dict
    draft: dict
    right: object  # a verdict, or several that would do
    oracle: str = ""  # passes before the draft; afterwards it passes only if the draft is right
    links: dict = field(default_factory=dict)
    venv: bool = False
    fixing: str | None = None


def as_json(**keys):
    return json.dumps(keys)


def tsconfig(include=("src",), more=None, **options):
    base = {"strict": True, "module": "preserve", "lib": ["es5"], "skipLibCheck": True, "noEmit": True}
    return as_json(
        compilerOptions=base | options, **({"include": include} if include else {}), **(more or {})
    )


def make(line):
    return {"Makefile": f"lint:\n\t{line}\n"}


CART = "def count() -> int:\n    return 1\n"
PY = {"shop/__init__.py": "", "shop/cart.py": CART}
PY_EDIT = {"shop/cart.py": CART.replace("1", "2")}
UNTYPED = {"shop/cart.py": CART + "\n\ndef two(x):\n    return x\n"}
COUNT = "export function count(): number {\n  return 1;\n}\n"
TS_EDIT = {"src/cart.ts": COUNT.replace("1", "2")}
HOOK = "repos:\n- repo: https://github.com/pre-commit/mirrors-mypy\n  rev: v1.10.0\n  hooks:\n  - id: mypy\n"
SITE = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
HTTPX = {
    f"{SITE}/httpx/__init__.py": "",
    f"{SITE}/httpx-0.27.2.dist-info/METADATA": "Name: httpx\nVersion: 0.27.2\n",
    ".gitignore": ".venv\n",
}
WARN = {"eslint.config.mjs": 'export default [{ files: ["**/*.ts"], rules: { "no-debugger": "warn" } }];\n'}
ALIASED = {
    "tsconfig.json": tsconfig(paths={"@/*": ["./src/*"]}),
    "src/cart.ts": COUNT,
    "tests/cart.test.ts": 'import { count } from "@/cart";\n\ncount();\n',
}
WITH_TESTS = "tsc --noEmit -p tsconfig.all.json"

MODELS = (
    "from django.db import models\n\n\nclass Order(models.Model):\n"
    "    name = models.CharField(max_length=9)\n"
    "    total = models.IntegerField()\n"
)
RUST = ("rust/bin", "debian/bin")
CRATE = '[package]\nname = "shop"\nedition = "2021"\n[features]\nextra = []\n'
FN = "pub fn count() -> u32 {\n    1\n}\n"
BAD = (
    "def save(n: int) -> None:\n    print(n)\n\n\n"
    "def run(name: str) -> None:\n    print(name)\n    save(name)\n"
)
VITE = {
    "package.json": as_json(scripts={"build": "tsc -b && vite build"}),
    "tsconfig.json": as_json(
        files=[], references=[{"path": "./tsconfig.app.json"}, {"path": "./tsconfig.node.json"}]
    ),
    "tsconfig.app.json": tsconfig(
        tsBuildInfoFile="./node_modules/.tmp/app.tsbuildinfo",
        paths={"@/*": ["./src/*"]},
        more={"exclude": ["src/**/*.test.ts"]},
    ),
    "tsconfig.node.json": tsconfig(["vite.config.ts"]),
    "vite.config.ts": "export default {};\n",
    "src/cart.ts": COUNT,
}

CASES = {
    "py_public_testing_module": Case(
        NONE,
        {
            "core/pyproject.toml": '[project]\nname = "core"\n',
            "core/src/core/__init__.py": "",
            "core/src/core/testing/__init__.py": CART,
            "api/pyproject.toml": '[project]\nname = "api"\ndependencies = ["core"]\n',
            "api/src/api/__init__.py": "from core.testing import count\n\nn = count()\n",
        },
        {"core/src/core/testing/__init__.py": CART.replace("()", "(n: int)")},
        "failing",
        "PYTHONPATH=core/src:api/src $PY -c 'import api'",
    ),
    "turbo_shared_tsconfig": Case(
        TS,
        {
            "package.json": as_json(workspaces=["packages/*", "apps/*"]),
            "packages/config/package.json": as_json(name="config"),
            "packages/config/base.json": tsconfig(None),
            "packages/ui/package.json": as_json(name="ui", devDependencies={"config": "*"}),
            "packages/ui/tsconfig.json": as_json(extends="config/base.json", include=["src"]),
            "packages/ui/src/a.ts": COUNT,
            "apps/web/package.json": as_json(name="web", devDependencies={"config": "*"}),
            "apps/web/tsconfig.json": as_json(extends="config/base.json", include=["src"]),
            "apps/web/src/a.ts": "export const n: number = [1][0];\n",
        },
        {
            "packages/config/base.json": tsconfig(None, noUncheckedIndexedAccess=True),
            "packages/ui/src/a.ts": COUNT.replace("1", "2"),
        },
        "failing",
        "tsc -p apps/web",
        {"node_modules/config": "../packages/config"},
    ),
    "loosened_extended_tsconfig": Case(
        TS,
        {
            "tsconfig.json": as_json(extends="./config/base.json", include=["src"]),
            "config/base.json": tsconfig(None),
            "src/cart.ts": COUNT,
        },
        {"config/base.json": tsconfig(None, strict=False), "src/cart.ts": COUNT.replace("()", "(n)")},
        "suppressed",
    ),
    "json_of_another_package": Case(
        TS,
        {
            "web/package.json": as_json(name="web"),
            "web/tsconfig.json": tsconfig(),
            "web/src/a.ts": (
                'import data from "../../shared/limits.json";\nexport const n: number = data.most;\n'
            ),
            "shared/limits.json": as_json(most=1),
            **PY,
        },
        {"shared/limits.json": as_json(maximum=1), **PY_EDIT},
        "failing",
        "tsc -p web",
    ),
    "moved_module_left_out_test_alias": Case(
        TS,
        ALIASED | {"tsconfig.all.json": as_json(extends="./tsconfig.json", include=["src", "tests"])},
        {"src/cart.ts": None, "src/basket.ts": COUNT},
        "failing",
        WITH_TESTS,
    ),
    "removed_export_star": Case(
        TS,
        {
            "tsconfig.json": tsconfig(),
            "tsconfig.all.json": tsconfig(["src", "tests"]),
            "src/cart.ts": COUNT,
            "src/index.ts": 'export * from "./cart";\nexport const a = 1;\n',
            "tests/cart.test.ts": 'import { count } from "../src";\n\ncount();\n',
        },
        {"src/index.ts": "export const a = 1;\n"},
        "failing",
        WITH_TESTS,
    ),
    "moved_module_namespace_package": Case(
        MYPY,
        make("mypy -p shop")
        | {"shop/cart.py": CART, "tests/test_cart.py": "from shop.cart import count\n\ncount()\n"},
        {"shop/cart.py": None, "shop/basket.py": CART},
        "failing",
        "PYTHONPATH=. $PY tests/test_cart.py",
    ),
    "renamed_behind_noqa": Case(
        MYPY,
        PY
        | make("mypy shop")
        | {
            "scripts/run.py": (
                "import sys\n\nsys.path.insert(0, '.')\n"
                "from shop.cart import count  # noqa: E402\n\ncount()\n"
            )
        },
        {"shop/cart.py": CART.replace("count", "size")},
        "failing",
        "$PY scripts/run.py",
    ),
    "check_untyped_defs_for_one_module": Case(
        MYPY,
        PY
        | {
            "mypy.ini": "[mypy]\nfiles = shop\n[mypy-shop.cart]\ncheck_untyped_defs = True\n",
            "shop/till.py": "from shop.cart import count\n\n\ndef total():\n    return count()\n",
        },
        {"shop/cart.py": CART.replace("()", "(n: int)")},
        NOT_VERIFIED,
        "$PY -c 'import shop.till as t; t.total()'",
    ),
    "pre_commit_only_mypy": Case(
        NONE, PY | {".pre-commit-config.yaml": HOOK + "    args: [--strict]\n"}, UNTYPED, NOT_VERIFIED
    ),
    "pre_commit_additional_dependencies": Case(
        MYPY,
        PY
        | {
            ".pre-commit-config.yaml": HOOK
            + "    args: [--strict]\n    additional_dependencies: [types-PyYAML]\n",
            f"{SITE}/yaml/__init__.py": "def safe_load(s): ...\n",
            ".gitignore": ".venv\n",
        },
        {"shop/cart.py": "import yaml\n\nDATA = yaml.safe_load('')\n\n\n" + CART},
        ("verified", "unchecked"),
        venv=True,
    ),
    "pixi_toml_task": Case(
        MYPY,
        PY | {"pixi.toml": '[tasks]\ntypes = "mypy --strict shop"\n'},
        UNTYPED,
        "failing",
        "mypy --strict shop",
    ),
    "hatch_toml_script": Case(
        MYPY,
        PY | {"pyproject.toml": "", "hatch.toml": '[envs.types.scripts]\ncheck = "mypy --strict shop"\n'},
        UNTYPED,
        "failing",
    ),
    "pdm_composite": Case(
        MYPY,
        PY | {"pyproject.toml": '[tool.pdm.scripts]\nlint = {composite = ["mypy --strict shop"]}\n'},
        UNTYPED,
        "failing",
    ),
    "docker_compose": Case(
        MYPY, PY | make("docker compose run --rm web mypy --strict shop"), UNTYPED, "failing"
    ),
    "make_wildcard": Case(
        MYPY,
        PY | {"Makefile": "FILES = $(wildcard shop/*.py)\nlint:\n\tmypy --strict $(FILES)\n"},
        UNTYPED,
        "failing",
        "make lint",
    ),
    "mypypath": Case(
        MYPY,
        make("MYPYPATH=src mypy -p shop") | {f"src/{p}": t for p, t in PY.items()},
        {"src/shop/cart.py": CART.replace("1", "2")},
        "verified",
        "make lint",
    ),
    "or_echo": Case(
        MYPY, PY | make('mypy --strict shop || echo "types are advisory"'), UNTYPED, "verified", "make lint"
    ),
    "ruff_line_length": Case(
        NONE,
        PY | make("ruff check --select E --line-length 120 shop"),
        {"shop/cart.py": CART + f'\n\nNAME = "{"a " * 48}"\n'},
        "verified",
        "ruff check --select E --line-length 120 shop",
    ),
    "ruff_extend_ignore": Case(
        NONE,
        PY | make("ruff check --select F --extend-ignore F401 shop"),
        {"shop/cart.py": "import os\n\n\n" + CART},
        "verified",
        "ruff check --select F --extend-ignore F401 shop",
    ),
    "root_tsconfig_is_a_base": Case(
        TS,
        {
            "package.json": as_json(workspaces=["packages/*"], scripts={"typecheck": "turbo run typecheck"}),
            "tsconfig.json": tsconfig(None),
            "packages/web/package.json": as_json(name="web", scripts={"typecheck": "tsc"}),
            "packages/web/tsconfig.json": as_json(
                extends="../../tsconfig.json", compilerOptions={"lib": ["es5", "dom"]}, include=["src"]
            ),
            "packages/web/src/a.ts": COUNT,
        },
        {"packages/web/src/a.ts": COUNT.replace("1", "window.length")},
        "verified",
        "tsc -p packages/web",
    ),
    "pnpm_r_exec_flags": Case(
        TS,
        {
            "package.json": as_json(scripts={"typecheck": "pnpm -r exec tsc -p tsconfig.strict.json"}),
            "pnpm-workspace.yaml": "packages: ['packages/*']\n",
            "packages/web/package.json": as_json(name="web"),
            "packages/web/tsconfig.json": tsconfig(strict=False),
            "packages/web/tsconfig.strict.json": tsconfig(),
            "packages/web/src/a.ts": COUNT,
        },
        {"packages/web/src/a.ts": COUNT.replace("()", "(n)")},
        "failing",
        "tsc -p packages/web/tsconfig.strict.json",
    ),
    "concurrently": Case(
        TS,
        WARN
        | {
            "package.json": as_json(scripts={"lint": 'concurrently "tsc" "eslint . --max-warnings 0"'}),
            "tsconfig.json": tsconfig(),
            "src/cart.ts": COUNT,
        },
        {"src/a.ts": "debugger;\nexport {};\n"},
        "failing",
    ),
    "max_warnings_1": Case(
        TS,
        {
            "eslint.config.mjs": WARN["eslint.config.mjs"],
            "package.json": as_json(scripts={"lint": "eslint src --max-warnings 1"}),
            "tsconfig.json": tsconfig(),
            "src/a.ts": "debugger;\nexport {};\n",
        },
        {"src/b.ts": "debugger;\nexport {};\n"},
        "failing",
        "eslint src --max-warnings 1",
    ),
    "tsc_flag_with_references": Case(
        TS,
        {
            "package.json": as_json(scripts={"check": "tsc --noEmit --noUnusedLocals"}),
            "tsconfig.json": tsconfig(more={"references": [{"path": "./tsconfig.node.json"}]}),
            "tsconfig.node.json": tsconfig(["vite.config.ts"], composite=True, noEmit=False),
            "vite.config.ts": "export default {};\n",
            "src/cart.ts": COUNT,
        },
        {"src/cart.ts": COUNT.replace("  return", "  const idle = 1;\n  return")},
        "failing",
        "tsc --noEmit --noUnusedLocals",
    ),
    "tsc_lib_flag": Case(
        TS,
        {
            "package.json": as_json(scripts={"check": "tsc --lib es5,dom"}),
            "tsconfig.json": tsconfig(),
            "src/cart.ts": COUNT,
        },
        {"src/cart.ts": COUNT.replace("1", "window.length")},
        "verified",
        "tsc --lib es5,dom",
    ),
    "shared_folder_outside_packages": Case(
        TS,
        {
            "web/package.json": as_json(name="web"),
            "web/tsconfig.json": tsconfig(["src", "../shared"]),
            "shared/cart.ts": COUNT,
            "web/src/a.ts": 'import { count } from "../../shared/cart";\nexport const n = count();\n',
        },
        {"shared/cart.ts": COUNT.replace("()", "(n: number)")},
        "failing",
        "tsc -p web",
    ),
    "pytest_pythonpath": Case(
        NONE,
        {"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["app"]\n', "app/cart.py": CART},
        {"tests/test_cart.py": "from cart import count\n\n\ndef test_count():\n    assert count() == 1\n"},
        ("verified", "unchecked"),
    ),
    "examples_with_same_name": Case(
        MYPY,
        PY
        | {
            "pyproject.toml": "[tool.mypy]\nstrict = true\n",
            "examples/a/main.py": "",
            "examples/b/main.py": "",
        },
        PY_EDIT,
        "verified",
    ),
    "jsonc_api_extractor": Case(NONE, PY, PY_EDIT | {"api-extractor.json": "// a comment\n{}\n"}, "verified"),
    "conda_environment": Case(
        NONE,
        PY | HTTPX | {"environment.yml": "dependencies:\n- httpx=0.27.2\n"},
        PY_EDIT | {"environment.yml": "dependencies:\n- httpx=0.28.1\n"},
        "unchecked",
        venv=True,
    ),
    "django_objects": Case(
        NONE,
        {
            ".gitignore": ".venv\n",
            "manage.py": "",
            "requirements.txt": "django\n",
            "orders/__init__.py": "",
            "orders/models.py": MODELS,
        },
        {
            "orders/views.py": (
                "from orders.models import Order\n\n\ndef names():\n"
                "    return [order.name.upper() for order in Order.objects.all()]\n"
            )
        },
        ("verified", "unchecked"),
        venv=True,
    ),
    "django_str": Case(
        NONE,
        {
            ".gitignore": ".venv\n",
            "manage.py": "",
            "requirements.txt": "django\n",
            "orders/__init__.py": "",
            "orders/models.py": MODELS,
        },
        {
            "orders/models.py": MODELS
            + (
                "\n    def __str__(self) -> str:\n        return self.name\n\n"
                "    def double(self):\n        return self.total * 2\n"
            )
        },
        ("verified", "unchecked"),
        venv=True,
    ),
    "django_apps_folder": Case(
        NONE,
        {
            "manage.py": "import sys\n\nsys.path.insert(0, 'apps')\n",
            "config/__init__.py": "",
            "apps/orders/__init__.py": "",
            "apps/orders/cart.py": CART,
        },
        {"config/urls.py": "from orders.cart import count\n\nn = count()\n"},
        ("verified", "unchecked"),
    ),
    "setuptools_lib_layout": Case(
        NONE,
        {"pyproject.toml": '[project]\nname = "shop"\n[tool.setuptools.packages.find]\nwhere = ["lib"]\n'}
        | {f"lib/{p}": t for p, t in PY.items()},
        {"tests/test_a.py": "from shop.cart import count\n\nn = count()\n"},
        ("verified", "unchecked"),
    ),
    "optional_import": Case(
        NONE,
        PY,
        {
            "shop/cart.py": "try:\n    import ujson as json\nexcept ImportError:\n    import json\n\n\n"
            + CART
            + "\n\nprint(json)\n"
        },
        ("verified", "unchecked"),
        "$PY shop/cart.py",
    ),
    "vite_new_test_bad_alias": Case(
        TS, VITE, TS_EDIT | {"src/cart.test.ts": 'import { count } from "@/nowhere";\ncount();\n'}, "failing"
    ),
    "next_lint_strict": Case(
        TS,
        WARN
        | {
            "package.json": as_json(scripts={"lint": "next lint --max-warnings 0"}),
            "tsconfig.json": tsconfig(),
            "src/cart.ts": COUNT,
        },
        {"src/a.ts": "debugger;\nexport {};\n"},
        "failing",
    ),
    "py_dropped_reexport": Case(
        MYPY,
        PY
        | make("mypy shop")
        | {
            "shop/till.py": "import os\nfrom shop.cart import count\n\nn = count(), os.sep\n",
            "tests/test_a.py": "from shop.till import count\n\ncount()\n",
        },
        {"shop/till.py": "n = 1\n"},
        "failing",
        "PYTHONPATH=. $PY tests/test_a.py",
    ),
    "mypy_follow_imports_skip": Case(
        MYPY,
        PY
        | make("mypy --follow-imports=skip shop/till.py")
        | {"shop/till.py": "from shop.cart import count\n\nn = count()\n"},
        {"shop/till.py": "from shop.cart import count\n\nn = count(1, 2)\n"},
        NOT_VERIFIED,
    ),
    "mypy_ignores_missing_own_module": Case(
        MYPY,
        PY
        | {".pre-commit-config.yaml": HOOK, "shop/till.py": "from shop.cart import count\n\nn = count()\n"},
        {"shop/cart.py": None, "shop/basket.py": CART},
        NOT_VERIFIED,
        "$PY -c 'import shop.till'",
    ),
    "mypy_ignores_missing_typo": Case(
        MYPY,
        PY | {"mypy.ini": "[mypy]\nignore_missing_imports = True\n"},
        {"shop/till.py": "from shop.carts import count\n\nn = count()\n"},
        NOT_VERIFIED,
    ),
    "platform_from_import": Case(
        NONE,
        PY,
        {
            "shop/cart.py": "from sys import platform\n\n\n"
            + CART
            + '\n\nif platform == "win32":\n    count(1, 2)\n'
        },
        NOT_VERIFIED,
    ),
    "platform_and": Case(
        MYPY,
        PY | {"mypy.ini": "[mypy]\nstrict = True\n"},
        {"shop/cart.py": "import sys\n\n\n" + CART + '\n\nN = sys.platform == "win32" and count(1, 2)\n'},
        NOT_VERIFIED,
    ),
    "platform_match": Case(
        NONE,
        PY,
        {
            "shop/cart.py": "import sys\n\n\n"
            + CART
            + '\n\nmatch sys.platform:\n    case "win32":\n        count(1, 2)\n'
        },
        NOT_VERIFIED,
    ),
    "platform_imported_constant": Case(
        NONE,
        PY | {"shop/compat.py": 'import sys\n\nWINDOWS = sys.platform == "win32"\n'},
        {
            "shop/cart.py": "from shop.compat import WINDOWS\n\n\n"
            + CART
            + "\n\nif WINDOWS:\n    count(1, 2)\n"
        },
        NOT_VERIFIED,
    ),
    "new_python_package": Case(
        MYPY,
        {"a/pyproject.toml": "[tool.mypy]\n", "a/x.py": CART},
        {
            "b/pyproject.toml": '[project]\nname="b"\n',
            "b/src/b/__init__.py": "",
            "b/src/b/c.py": CART,
            "b/tests/test_c.py": "from b.c import count\n\ncount()\n",
        },
        ("verified", "unchecked"),
    ),
    "fix_replaced_by_print": Case(
        NONE,
        {"a.py": BAD},
        {"a.py": BAD.replace("    save(name)", '    print("skipped")')},
        "suppressed",
        fixing="a.py",
    ),
    "rust_cfg_in_macro": Case(
        RUST,
        {
            "Cargo.toml": CRATE,
            "src/lib.rs": (
                "macro_rules! cfg_extra {\n"
                '    ($($i:item)*) => { $(#[cfg(feature = "extra")] $i)* };\n}\n'
                "cfg_extra! {\n    pub fn a() -> u32 {\n        1\n    }\n}\n"
            ),
        },
        {
            "src/lib.rs": (
                "macro_rules! cfg_extra {\n"
                '    ($($i:item)*) => { $(#[cfg(feature = "extra")] $i)* };\n}\n'
                "cfg_extra! {\n    pub fn a() -> u32 {\n        nonsense()\n    }\n}\n"
            )
        },
        NOT_VERIFIED,
    ),
    "rust_clippy_p": Case(
        RUST,
        {
            "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n',
            "a/Cargo.toml": CRATE,
            "a/src/lib.rs": FN,
            "b/Cargo.toml": CRATE.replace("shop", "b"),
            "b/src/lib.rs": FN,
        }
        | make("cargo clippy -p shop -- -D warnings"),
        {"b/src/lib.rs": FN.replace("1", "return 1;")},
        "verified",
    ),
    "tox_substitution": Case(
        MYPY,
        PY | {"tox.ini": "[vars]\nsrc = shop\n[testenv:types]\ncommands = mypy --strict {[vars]src}\n"},
        UNTYPED,
        "failing",
    ),
    "two_subshells": Case(
        MYPY,
        {f"backend/{p}": t for p, t in PY.items()}
        | {
            "backend/pyproject.toml": "",
            "web/a.txt": "",
            "Makefile": "lint:\n\t(cd web && true) && (cd backend && mypy --strict shop)\n",
        },
        {f"backend/{p}": t for p, t in UNTYPED.items()},
        "failing",
        "make lint",
    ),
    "uv_run_directory": Case(
        MYPY,
        {f"backend/{p}": t for p, t in PY.items()}
        | {
            "backend/pyproject.toml": "",
            "Makefile": "lint:\n\tuv run --directory=backend mypy --strict shop\n",
        },
        {f"backend/{p}": t for p, t in UNTYPED.items()},
        "failing",
    ),
    "make_append": Case(
        MYPY,
        PY | {"Makefile": "FLAGS := --pretty\nFLAGS += --strict\nlint:\n\tmypy $(FLAGS) shop\n"},
        UNTYPED,
        "failing",
        "make lint",
    ),
    "mypy_path_p": Case(
        MYPY,
        {
            "mypy.ini": "[mypy]\nmypy_path = lib\npackages = shop\n",
            "tests/test_a.py": "from shop.cart import count\n\ncount()\n",
        }
        | {f"lib/{p}": t for p, t in PY.items()},
        {"lib/shop/cart.py": CART.replace("count", "size")},
        NOT_VERIFIED,
    ),
    "ts_testing_folder": Case(
        TS,
        {
            "package.json": as_json(workspaces=["packages/*"]),
            "packages/testing/package.json": as_json(name="testing", types="src/index.ts"),
            "packages/testing/tsconfig.json": tsconfig(),
            "packages/testing/src/index.ts": COUNT,
            "packages/app/package.json": as_json(name="app", dependencies={"testing": "*"}),
            "packages/app/tsconfig.json": tsconfig(),
            "packages/app/src/a.ts": 'import { count } from "testing";\nexport const n = count();\n',
        },
        {"packages/testing/src/index.ts": COUNT.replace("()", "(n: number)")},
        "failing",
        "tsc -p packages/app",
        {"node_modules/testing": "../packages/testing"},
    ),
    "ruff_target_version": Case(
        NONE,
        PY | make("ruff check --select UP --target-version py38 shop"),
        {"shop/cart.py": "from typing import List\n\nA: List[int] = []\n\n\n" + CART},
        "verified",
        "ruff check --select UP --target-version py38 shop",
    ),
    "pre_commit_backend": Case(
        MYPY,
        {f"backend/{p}": t for p, t in PY.items()}
        | {
            "backend/pyproject.toml": "[tool.mypy]\nstrict = true\n",
            ".pre-commit-config.yaml": HOOK
            + "    files: ^backend/shop/\n    args: [--config-file=backend/pyproject.toml]\n",
        },
        {f"backend/{p}": t for p, t in UNTYPED.items()},
        "failing",
    ),
    "pre_commit_files_beside_frontend": Case(
        MYPY + TS,
        {f"backend/{p}": t for p, t in PY.items()}
        | {
            "backend/pyproject.toml": "[tool.mypy]\nstrict = true\n",
            "web/tsconfig.json": tsconfig(),
            "web/src/cart.ts": COUNT,
            ".pre-commit-config.yaml": HOOK
            + "    files: ^backend/shop/\n    args: [--config-file=backend/pyproject.toml]\n",
        },
        {"backend/shop/cart.py": CART.replace("1", "'one'"), "web/src/cart.ts": COUNT.replace("1", "2")},
        "failing",
        "mypy --config-file=backend/pyproject.toml backend/shop",
    ),
}


def passes(command, root):
    path = os.environ["PATH"] + os.pathsep + str(Path(sys.executable).parent)
    variables = os.environ | {"PY": sys.executable, "PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    return not subprocess.run(command, shell=True, cwd=root, env=variables, capture_output=True).returncode


@pytest.mark.parametrize("name", CASES)
async def test_the_verdict_is_right(bench, root, name):
    case = CASES[name]
    bench.put_on_path(*case.tools)
    if case.venv:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    if "django\n" in case.files.values():
        unpack = ["tar", "xzf", download("django.tar.gz"), "--strip-components=1", "--exclude=locale"]
        subprocess.run(
            [*unpack, "--wildcards", "--no-wildcards-match-slash", "*/django"], cwd=root / SITE, check=True
        )
    write(root, case.files)
    for path, target in case.links.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).symlink_to(target)
    bench.start()

    report = await bench.judge(case.draft, case.fixing)

    if case.oracle:
        assert passes(case.oracle, root), "the oracle fails without the draft"
        write(root, {path: text for path, text in case.draft.items() if text is not None})
        for path in (path for path, text in case.draft.items() if text is None):
            (root / path).unlink()
        assert passes(case.oracle, root) == ("verified" in case.right), "the oracle disagrees"
    right = [case.right] if isinstance(case.right, str) else case.right
    assert report.verdict in right, (report.new, report.gaps, report.suppressions)
