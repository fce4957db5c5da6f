"""Projects in which a checker's silence could be taken for a clean result."""

import json
import os
import re
import sys

import pytest

from lsp_agent.checkers.quick_fixes import try_quick_fixes
from lsp_agent.checkers.targets import in_scopes
from lsp_agent.core.commands import Scope
from tests.checkers.projects import (
    BASEDPYRIGHT,
    CPP,
    GO,
    MYPY,
    OLDER_SERVER,
    PYRIGHT,
    PYTHON,
    RUST,
    TSCONFIG,
    TYPESCRIPT,
    each,
    notebook,
    outcome,
)
from tests.support.files import write
from tests.unit.test_checks import virtual_environment

pytestmark = pytest.mark.slow

CALLER = "import shop\n\nn: int = shop.count()\n"
PYRIGHT_ON_SRC = PYTHON.having(
    "pyright", PYRIGHT.tools, {"pyrightconfig.json": '{\n// Not the scripts.\n"include": ["./src",],\n}'}
)
NOTEBOOK = notebook(CALLER)


def with_till_mended(project):
    """The function gets another type, and the caller that the checker sees is taken away."""
    return {project.cart: project.text(*project.retyped), project.user: None}


@pytest.mark.parametrize(
    ("project", "files", "reason"),
    [
        (PYTHON, {"old/a.py": CALLER, "ty.toml": 'src.exclude = ["old"]'}, "ty is configured to skip"),
        (MYPY, {"old/a.py": CALLER}, "mypy is configured to skip"),
        (
            BASEDPYRIGHT,
            {"old/a.py": CALLER, "pyrightconfig.json": '{"ignore": ["old"]}'},
            "is configured to skip",
        ),
        (MYPY, {"old/a.ipynb": NOTEBOOK}, "no type checker of the project looks at it"),
        (TYPESCRIPT, {"old/a.vue": "<script>count()</script>"}, "it may use count, which changed"),
        (
            TYPESCRIPT,
            {"old/a.js": 'import { count } from "../src/cart";\ncount().toFixed();\n'},
            "tsc is configured to skip",
        ),
        (PYTHON, {"old/a.py": "from elsewhere.cart import count\n"}, "its import does not resolve"),
    ],
    ids=["excluded", "not in files", "ignored", "notebook", "component", "JavaScript", "unresolved"],
)
async def test_a_user_that_is_not_checked_rules_out_verified_when_a_signature_changes(
    bench, project, files, reason
):
    bench.lay_out(project, files)

    report = await bench.judge(with_till_mended(project))

    assert report.verdict == "unchecked"
    assert report.reason.startswith(f"{next(iter(files))}:")
    assert reason in report.reason
    assert outcome(await bench.judge({project.cart: project.text((project.right, "3"))})) == ("verified", "")


@pytest.mark.parametrize(
    ("project", "path", "text"),
    [
        (MYPY, "scripts/a.py", "n: int = ''\n"),
        (PYRIGHT_ON_SRC, "scripts/a.py", "n: int = ''\n"),
        (TYPESCRIPT, "src/a.js", "export const n = Math.abs('');\n"),
        (TYPESCRIPT, "scripts/a.ts", "export const n = Math.abs('');\n"),
        (OLDER_SERVER, "scripts/a.ts", "export const n = Math.abs('');\n"),
        (
            GO,
            "cart/a.go",
            '//go:build linux && windows\n\npackage cart\n\nvar n int = ""\n',
        ),
        (RUST, "shop/src/unnamed.rs", 'const N: u8 = "";\n'),
    ],
    ids=["mypy", "pyright", "JavaScript", "typescript", "typescript-language-server", "gopls", "cargo"],
)
async def test_a_file_outside_the_build_is_not_verified(bench, project, path, text):
    bench.lay_out(project)

    report = await bench.judge({path: text})

    assert report.verdict == "unchecked"
    assert re.match(rf"{path}: [\w-]+ is configured to skip this file", report.reason)


async def test_taking_a_file_out_of_the_build_does_not_fix_it(bench):
    bench.lay_out(RUST, RUST.added | {"shop/src/tax.rs": 'pub const RATE: u32 = "";\n'})

    report = await bench.judge({"shop/src/lib.rs": RUST.files["shop/src/lib.rs"]}, fixing="shop/src/tax.rs")

    assert outcome(report) == ("unchecked", "shop/src/tax.rs: cargo is configured to skip this file")


@pytest.mark.parametrize(
    ("project", "old_error"),
    [
        (MYPY, {"src/shop/other.py": "def (\n"}),
        (GO, {"till/other.go": "package till\n\nfunc f( {\n"}),
        (RUST, {"shop/src/lib.rs": RUST.files["shop/src/lib.rs"] + 'pub const N: u8 = "";\n'}),
        (CPP, {"till.cpp": "".join(f"unknown n{i};\n" for i in range(30)) + CPP.files["till.cpp"]}),
        (CPP, {"till.cpp": "#include <absent.h>\n" + CPP.files["till.cpp"]}),
    ],
    ids=["mypy", "gopls", "cargo", "clangd", "a missing header"],
)
async def test_an_old_error_that_stops_the_checker_does_not_hide_a_new_one(bench, project, old_error):
    bench.lay_out(project, old_error)

    report = await bench.judge({project.cart: project.text(*project.retyped)})

    assert report.verdict in ("unchecked", "failing")
    assert "stops early" in report.reason or project.user in report.reason


async def test_an_error_that_the_edit_uncovers_is_explained(bench):
    bench.lay_out(MYPY, {"src/shop/broken.py": "def (\n", "src/shop/hidden.py": 'N: int = ""\n'})

    report = await bench.judge({"src/shop/broken.py": "def f() -> None: ...\n"})

    assert [found.path for found in report.new_errors] == ["src/shop/hidden.py"]
    assert "without the edit, mypy stops early at the error in src/shop/broken.py" in report.gaps[0]


async def test_a_benchmark_that_needs_nightly_rust_is_checked_and_stops_nothing(bench):
    nightly = "#![feature(test)]\nextern crate test;\n\npub fn n() -> u32 {\n    shop::count()\n}\n"
    bench.lay_out(RUST, {"shop/benches/speed.rs": nightly})

    right = await bench.judge({RUST.cart: RUST.text(("1 + 1", "2"))})
    retyped = await bench.judge({RUST.cart: RUST.text(*RUST.retyped)})
    unstable = await bench.judge({"till/src/lib.rs": nightly})

    assert right.verdict == "verified"
    assert outcome(retyped) == ("failing", ["shop/benches/speed.rs", RUST.user])
    assert outcome(unstable) == ("failing", [RUST.user])


@pytest.mark.parametrize(
    ("project", "files", "advice"),
    [
        (RUST, {"till/Cargo.toml": RUST.files["till/Cargo.toml"] + 'not-here = "1"\n'}, "`cargo fetch`"),
        (MYPY, {"mypy.ini": "[mypy]\n", "a/conftest.py": "", "b/conftest.py": ""}, "checkers.mypy.command"),
    ],
    ids=["a crate is not downloaded", "two modules have one name"],
)
async def test_a_checker_that_cannot_start_on_the_project_says_what_to_do(bench, project, files, advice):
    bench.lay_out(project, files)

    report = await bench.judge({project.cart: project.text((project.right, "3"))})

    assert report.verdict == "unchecked"
    assert advice in report.reason


async def test_a_template_in_a_header_is_checked_where_it_is_instantiated(bench):
    twice = "template <class T> T twice(T t) { return t + t; }\n"
    start = "/* Use:\n#include <till.h>\n*/\n#define N \\\n  2\n"
    till = start + "#include <twice.h>\n#include <algorithm>\n\nint total = twice(2);\n"
    unordered = "struct Item {};\nvoid tidy(Item *items) { std::sort(items, items + 2); }\n"
    bench.lay_out(CPP, {"include/twice.h": twice, "till.cpp": till})

    right = await bench.judge({"include/twice.h": twice.replace("t + t", "2 * t")})
    in_the_header = await bench.judge({"include/twice.h": twice.replace("t + t", "t.size()")})
    in_the_user = await bench.judge({"till.cpp": till + unordered})

    assert right.verdict == "verified"
    assert outcome(in_the_header) == outcome(in_the_user) == ("failing", ["till.cpp"])


async def test_clangd_mends_an_error_itself_but_not_a_warning(bench):
    code = "int shared(int n) {\n  return n\n}\n"
    flags = "-Werror=missing-prototypes\n"
    bench.lay_out(CPP, {"build/compile_commands.json": "[]", "lib/compile_flags.txt": flags, "lib/a.c": code})
    found = await in_scopes(bench.checks, bench.view(), [Scope("lib/a.c")])

    fixes = await try_quick_fixes(bench.checks, bench.view(), found.targets)

    assert fixes.snapshot.read("lib/a.c") == code.replace("return n", "return n;")
    assert [left.code for left in fixes.report.remaining] == ["-Wmissing-prototypes"]


@each(MYPY, BASEDPYRIGHT)
@pytest.mark.parametrize("use", ["overlay", "copy"])
async def test_an_editable_install_leads_to_the_draft(bench, root, project, use):
    virtual_environment(root / ".venv", {"core.pth": f"{root}/packages/core/src\n"})
    (root / ".venv/bin").mkdir()
    (root / ".venv/bin/python").symlink_to(os.path.realpath(sys.executable))
    core, user = "packages/core/src/core/", "src/shop/a.py"
    files = {core + "__init__.py": "", core + "py.typed": "", core + "rates.py": "RATE = 1\n"}
    bench.lay_out(project, files | {user: "from core.rates import RATE\n\nn: int = RATE\n"})
    bench.start(trusted=True, sandbox=bench.settings["sandbox"] | {"use": use})

    assert outcome(await bench.judge({core + "rates.py": "RATE = ''\n", "src/shop/b.py": ""})) == (
        "failing",
        [user],
    )
    assert outcome(await bench.judge({core + "rates.py": None})) == ("failing", [user])


def lay_out_workspace(bench, entry):
    files = {
        ".gitignore": "dist\n",
        "package.json": '{"workspaces": ["packages/*"]}',
        "packages/core/package.json": json.dumps({"name": "@shop/core", "types": entry}),
        "packages/core/dist/index.d.ts": "export declare function count(): number;\n",
        "packages/till/src/till.ts": 'import { count } from "@shop/core";\nconst n: number = count();\n',
        **{f"packages/{name}/tsconfig.json": json.dumps(TSCONFIG) for name in ("core", "till")},
        **{f"packages/core/{path}": TYPESCRIPT.files[path] for path in ("src/index.ts", "src/cart.ts")},
    }
    write(bench.root, files)
    (bench.root / "node_modules/@shop").mkdir(parents=True)
    (bench.root / "node_modules/@shop/core").symlink_to("../../packages/core")
    bench.put_on_path(*TYPESCRIPT.tools)
    bench.start()
    return {"packages/core/src/cart.ts": TYPESCRIPT.text(*TYPESCRIPT.retyped)}


async def test_a_workspaces_packages_see_the_draft_through_node_modules(bench):
    retyped, expected = lay_out_workspace(bench, "src/index.ts"), ("failing", ["packages/till/src/till.ts"])

    assert outcome(await bench.judge(retyped)) == expected
    assert outcome(await bench.judge(retyped | {"packages/core/src/new.ts": "export {};\n"})) == expected


async def test_a_package_that_is_used_through_its_build_is_checked_against_the_draft(bench):
    report = await bench.judge(lay_out_workspace(bench, "dist/index.d.ts"))

    assert outcome(report) == ("failing", ["packages/till/src/till.ts"])


async def test_a_build_whose_sources_cannot_be_found_is_not_verified_for_its_users(bench, root):
    retyped = lay_out_workspace(bench, "dist/bundle.d.ts")
    (root / "packages/core/src/index.ts").rename(root / "packages/core/src/entry.ts")
    (root / "packages/core/dist/index.d.ts").rename(root / "packages/core/dist/bundle.d.ts")

    report = await bench.judge(retyped)

    assert outcome(report) == ("unchecked", "tsc in packages/till sees only the last build of packages/core")


async def test_data_that_typescript_imports_is_checked_as_the_draft_has_it(bench):
    user = 'import data from "./data.json";\n\nexport const n: number = data.n;\n'
    bench.lay_out(TYPESCRIPT, {"src/data.json": '{"n": 1}', "src/a.ts": user})

    assert outcome(await bench.judge({"src/data.json": '{"n": ""}'})) == ("failing", ["src/a.ts"])


@pytest.mark.parametrize(("project", "verdict"), [(TYPESCRIPT, "failing"), (OLDER_SERVER, "unchecked")])
async def test_settings_that_the_draft_makes_invalid_are_not_verified(bench, project, verdict):
    bench.lay_out(project)
    invalid = json.dumps(TSCONFIG).replace('"strict"', '"stricter": true, "strict"')

    report = await bench.judge({"tsconfig.json": invalid, "src/cart.ts": TYPESCRIPT.text(("1 + 1", "3"))})

    assert report.verdict == verdict


@pytest.mark.parametrize(
    ("project", "settings"),
    [
        (BASEDPYRIGHT, {"pyrightconfig.json": "{nonsense"}),
        (MYPY, {"mypy.ini": "[mypy]\nfiles = src\nplugins = absent\n"}),
        (RUST, {"till/Cargo.toml": "nonsense"}),
        (GO, {"go.mod": "module shop\n\ngo 1.99\n"}),
    ],
    ids=["basedpyright", "mypy", "cargo", "gopls"],
)
async def test_settings_that_cannot_be_loaded_give_no_verdict(bench, project, settings):
    bench.lay_out(project, settings)

    report = await bench.judge({project.cart: project.text((project.right, "3"))})

    assert report.verdict == "unchecked"
    assert report.reason.startswith(project.checker.removesuffix("pls"))


async def test_each_go_module_of_a_monorepo_is_checked_and_so_is_an_import_cycle(bench, root):
    files = {f"shop/{path}": text for path, text in GO.files.items()}
    files["tool/go.mod"] = "module tool\n\ngo 1.22\n\nrequire shop v0.0.0\n\nreplace shop => ../shop\n"
    files["tool/tool.go"] = GO.files[GO.user]
    write(root, files)
    bench.put_on_path(*GO.tools)
    bench.start()
    cycle = GO.text(("package cart\n", 'package cart\n\nimport _ "shop/till"\n'))

    retyped = await bench.judge({"shop/cart/cart.go": GO.text(*GO.retyped)})

    assert outcome(retyped) == ("failing", ["shop/till/till.go", "tool/tool.go"])
    assert (await bench.judge({"shop/cart/cart.go": cycle})).verdict == "failing"


async def test_a_project_that_gets_its_checkers_settings_later_is_judged_by_it(bench, root):
    bench.lay_out(PYTHON)
    bench.put_on_path(*MYPY.tools)
    draft = {PYTHON.cart: PYTHON.text((PYTHON.right, "3"))}
    first = await bench.judge(draft)

    write(root, {"setup.cfg": "[mypy]\nfiles = src\n"})

    assert bench.checks.fingerprint(bench.view(draft)) != first.judged
    assert (first.checkers, (await bench.judge(draft)).checkers) == (("ruff", "ty"), ("mypy", "ruff"))


async def test_mypy_passes_over_a_build_folder_and_keeps_the_projects_exclusions(bench):
    files = {"mypy.ini": "[mypy]\nexclude = ^old/\n", "old/a.py": "def (\n", "build/lib/shop/__init__.py": ""}
    bench.lay_out(MYPY, files)

    assert outcome(await bench.judge({MYPY.cart: MYPY.text((MYPY.right, "3"))})) == ("verified", "")


async def test_an_error_that_mypy_cached_for_another_draft_does_not_come_back(bench):
    bench.lay_out(MYPY, {"src/shop/rates.py": "", "src/shop/a.py": "from shop import rates\n"})

    assert (await bench.judge({"src/shop/rates.py": None})).verdict == "failing"
    assert outcome(await bench.judge({MYPY.cart: MYPY.text((MYPY.right, "3"))})) == ("verified", "")


async def test_when_mypy_cannot_go_on_ty_still_finds_a_break_and_verifies_nothing(bench):
    bench.lay_out(MYPY, {"mypy.ini": "[mypy]\n", "one/same.py": "", "two/same.py": ""})

    clean = await bench.judge({MYPY.cart: MYPY.text((MYPY.right, "3"))})

    assert (clean.verdict, "Duplicate module" in clean.reason) == ("unchecked", True)
    assert outcome(await bench.judge({MYPY.cart: MYPY.text(*MYPY.retyped)})) == ("failing", [MYPY.user])
