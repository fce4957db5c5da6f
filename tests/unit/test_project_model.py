"""What the model reads from a project's files."""

import json

import pytest

from lsp_agent.config.settings import Settings
from lsp_agent.core.errors import UserError
from lsp_agent.project import workspace_of
from tests.support.files import snapshot_of, write

SOURCES = {"pkg/__init__.py": "", "tests/test_a.py": "import pytest\n", "src/a.ts": ""}


def model(root, files, **settings):
    write(root, files)
    return workspace_of(snapshot_of(root), Settings.model_validate(settings))


def commands(root, files, language="python", folder="."):
    package = model(root, SOURCES | files).package_of(folder, language)
    return [str(check) for check in package.checks if check.source]


def workflow(*steps, **job):
    return {".github/workflows/ci.yml": json.dumps({"jobs": {"lint": {"steps": steps, **job}}})}


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "lint:\n\t@mypy --strict pkg\n"},
        {
            "Makefile": "BIN := .venv/bin\nSOURCES ?= pkg\nlint:\n\t$(BIN)/mypy "
            "\\\n\t  --strict $(SOURCES) 2>&1\n"
        },
        {"Makefile": "lint:\n\t$(PYTHON) -m mypy --cache-dir tests --strict --pretty pkg # types\n"},
        {"Makefile": b"\xef\xbb\xbflint:\r\n\tmypy \\\r\n\t--strict pkg\r\n"},
        {"justfile": 'target := "pkg"\n\ntypes:\n    uv run --with mypy mypy --strict {{ target }}\n'},
        {"tox.ini": "[testenv:types]\ndeps = mypy\ncommands =\n    typing: mypy --strict {posargs:pkg}\n"},
        {
            "tox.toml": '[env.types]\ncommands = [["mypy", "--strict", '
            '{replace = "posargs", default = ["pkg"]}]]'
        },
        {"noxfile.py": 'FILES = ["pkg"]\ndef t(s):\n    s.run("mypy", "--strict", *FILES)\n'},
        {"pyproject.toml": '[tool.hatch.envs.types.scripts]\ncheck = "mypy --strict {args:pkg}"\n'},
        {"pyproject.toml": '[tool.pdm.scripts]\ntypes = {cmd = "dmypy run -- --strict pkg"}\n'},
        {"scripts/lint.sh": 'export FILES="pkg"\n${PREFIX}mypy --strict $FILES\n'},
        {
            ".pre-commit-config.yaml": "repos:\n- hooks:\n"
            "  - {id: a, entry: mypy --strict pkg, pass_filenames: false}"
        },
        workflow({"run": "pip install mypy\npoetry run mypy --strict pkg && echo done"}),
        {".gitlab-ci.yml": "types:\n  script:\n    - mypy --strict pkg\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_command_is_found_wherever_the_project_writes_it(root, files):
    assert commands(root, files) == ["mypy --strict pkg"]


@pytest.mark.parametrize(
    "files",
    [
        {
            "Makefile": "lint:\n\t-mypy pkg\n\tmypy pkg || true\n"
            "\techo mypy pkg\n\trm -rf mypy\n\tmypy --version\n"
        },
        {"Makefile": "lint:\n\tuv pip install mypy\n\tuv run --group mypy pytest\n\tmypy $(shell find .)\n"},
        {"Makefile": "lint:\n\tcd .. && mypy pkg\n\tmypy /etc\n\truff check --exit-zero\n\truff format\n"},
        workflow({"run": "mypy pkg", "continue-on-error": True}, {"run": "mypy ${{ matrix.target }}"}),
        {
            ".pre-commit-config.yaml": "repos:\n- hooks:\n  - {id: mypy, stages: [manual]}\n"
            "  - {id: mypy, files: '('}"
        },
        {"noxfile.py": "mypy(", "tox.ini": "mypy", "package.json": '{"scripts": ["mypy"]}'},
        {
            "pyproject.toml": "tool = 1 # mypy",
            ".github/workflows/a.yml": "jobs: [mypy]",
            ".gitlab-ci.yml": "- mypy",
        },
    ],
)
def test_what_cannot_fail_or_cannot_be_told_is_no_command(root, files):
    assert commands(root, files) == []


def test_a_command_that_another_includes_is_run_once(root):
    files = {"Makefile": "a:\n\tmypy pkg\n\tmypy --strict pkg\n"} | workflow({"run": "mypy pkg tests"})

    assert commands(root, files) == ["mypy --strict pkg", "mypy pkg tests"]


def test_a_command_belongs_to_the_package_whose_files_it_names(root):
    files = {
        "backend/pyproject.toml": "[tool.mypy]\n",
        "backend/app/a.py": "",
        "Makefile": "a:\n\tmypy backend/app\n",
    }

    [check] = [each for each in model(root, files).package_of("backend/app/a.py").checks if each.source]

    assert (str(check), check.folder, check.settings) == ("mypy app", "backend", "backend/pyproject.toml")


def test_a_tsconfig_is_read_with_its_comments_and_what_it_extends(root):
    files = {
        "base.json": '\ufeff{\n// Shared.\n"include": ["${configDir}/src", "types/**/*.d.ts",], /* "a": */}',
        "web/tsconfig.json": '{"extends": "../base", "exclude": ["**/*.test.ts"], "url": "http://a"}',
    }

    [check] = model(root, files).package_of("web/src/a.ts").checks

    paths = ("web/src/a.ts", "types/a/b.d.ts", "web/src/a.test.ts", "web/a.ts")
    assert [path in check.files for path in paths] == [True, True, False, False]


def test_each_package_has_its_own_formatters_and_unit_tests(root):
    files = {
        "backend/pyproject.toml": '[tool.ruff.format]\n[dependency-groups]\ndev = ["pytest"]\n',
        "backend/tests/test_a.py": "",
        "frontend/package.json": '{"scripts": {"test": "playwright test"}}',
        "frontend/biome.json": "{}",
        "kit/package.json": '{"scripts": {"test": "vitest"}, "prettier": {}}',
        "pnpm-lock.yaml": "",
    }

    found = {package.path: (package.formatters, package.tests) for package in model(root, files).packages}

    assert found == {
        ".": ((), None),
        "backend": (("ruff format",), "pytest"),
        "frontend": (("biome",), None),
        "kit": (("prettier",), "pnpm run test"),
    }


@pytest.mark.parametrize(
    ("scripts", "members", "expected"),
    [
        ({"test": "pnpm --color -r run test"}, "vitest", {"kit"}),
        ({"test": "pnpm --color -r run test", "pretest": "pnpm run build"}, "vitest", {"."}),
        ({"test": "npm run build && npm test --workspaces"}, "vitest", {"."}),
        ({"test": "pnpm build && pnpm -r test"}, "playwright test", set()),
    ],
)
def test_a_members_tests_run_once_and_after_the_build_that_they_need(root, scripts, members, expected):
    files = {
        "package.json": json.dumps({"scripts": scripts}),
        "kit/package.json": json.dumps({"scripts": {"test": members}}),
    }

    assert {package.path for package in model(root, files).packages if package.tests} == expected


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({"include": ["src"]}, ["tsconfig.json"]),
        ({"include": ["src", "test"]}, ["tsconfig.json", "kit/tsconfig.json"]),
        ({"include": ["src"], "compilerOptions": {"strict": True}}, ["tsconfig.json", "kit/tsconfig.json"]),
    ],
)
def test_a_members_tsconfig_is_run_only_if_it_adds_to_the_projects_command(root, own, expected):
    files = {
        "package.json": '{"scripts": {"types": "tsc --noEmit"}}',
        "tsconfig.json": '{"include": ["*/src/**/*.ts"]}',
        "kit/tsconfig.json": json.dumps({"extends": "../tsconfig.json", **own}),
        "kit/src/a.ts": "",
        "kit/test/a.ts": "",
    }

    assert [check.settings for check in model(root, files).package_of("kit/src/a.ts").checks] == expected


def test_a_list_of_requirements_for_docs_or_tests_makes_no_package(root):
    names = (
        "docs/requirements.txt",
        "tests/requirements.txt",
        "api/requirements.txt",
        "api/db/requirements.txt",
    )

    assert [package.path for package in model(root, dict.fromkeys(names, "")).packages] == [".", "api"]


def test_settings_correct_what_was_found(root):
    files = {"a/pyproject.toml": "", "b/pyproject.toml": "", "c/x.py": "", "shared/env/pyvenv.cfg": ""}
    corrections = {
        "a/": {"environment": "../shared/env", "checkers": ["pyright --warnings"], "depends_on": ["c"]},
        "b": {"enabled": False},
        "c": {"language": "python", "formatters": ["black"], "tests": "make test"},
    }

    workspace = model(root, files, packages=corrections)

    a, b, c = (workspace.package_of(f"{name}/x.py") for name in "abc")
    assert (a.environment.resolve(), str(a.checks[0]), a.checks[0].warnings_fail) == (
        root / "shared/env",
        "pyright --warnings",
        True,
    )
    assert (b.path, c.formatters, c.tests, workspace.dependents([c])) == (
        ".",
        ("black",),
        "make test",
        {a, c},
    )


@pytest.mark.parametrize(
    ("correction", "message"),
    [
        ({"nowhere": {"tests": ""}}, "names no package"),
        ({".": {"environment": "absent"}}, "no Python environment"),
        ({".": {"checkers": ["pylint pkg"]}}, "runs no built-in checker"),
    ],
)
def test_a_wrong_correction_is_explained(root, correction, message):
    with pytest.raises(UserError, match=message):
        model(root, SOURCES, packages=correction)
