import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.config.settings import Settings
from lsp_agent.core.text import estimate_tokens
from lsp_agent.guidance import agents_md, front_matter, skill_text
from lsp_agent.guidance.agents_md import InstructionFinder
from lsp_agent.guidance.skills import find_skills
from lsp_agent.guidance.starter import command_for_tests, starter_text
from lsp_agent.project import workspace_of
from tests.support.environment import REPOSITORY
from tests.support.files import drafting, skill_file, snapshot_of, write

BUILT_IN = ["ci-debug", "fix-type-errors", "generate-tests", "refactor-module", "review-change"]


@pytest.fixture
def home(scrubbed_environment):
    return scrubbed_environment


@pytest.fixture
def governing(root, home):
    def find(*paths, snapshot=None, approved=()):
        finder = InstructionFinder(snapshot or snapshot_of(root), home / "settings", approved)
        found = {item.name: item.text for item in finder.governing(paths)}
        find.warnings = finder.warnings
        return found

    return find


@pytest.fixture
def library(root, home):
    return lambda: find_skills(root, home / "settings")


def test_files_come_most_general_first_and_nested_ones_only_for_their_paths(governing, root, home):
    write(home, {"settings/AGENTS.md": "mine", ".claude/CLAUDE.md": "for another tool"})
    write(root.parent, {".git/HEAD": "", "AGENTS.md": "monorepo"})
    write(root, {"AGENTS.md": "root", "a/AGENTS.md": "a", "a/b/CLAUDE.md": "b", "c/AGENTS.md": "c"})

    assert list(governing()) == ["~/settings/AGENTS.md", "../AGENTS.md", "AGENTS.md"]
    assert list(governing("a/b/new.py").values()) == ["mine", "monorepo", "root", "a", "b"]


@pytest.mark.parametrize("claude", ["link", "@AGENTS.md\n", "The rules.\r\n"], ids=["link", "import", "copy"])
def test_a_claude_md_that_repeats_agents_md_is_not_sent_again(governing, root, claude):
    write(
        root,
        {
            "AGENTS.md": b"\xef\xbb\xbfThe rules.\n",
            **({} if claude == "link" else {"CLAUDE.md": claude.encode()}),
        },
    )
    if claude == "link":
        (root / "CLAUDE.md").symlink_to("AGENTS.md")

    assert governing() == {"AGENTS.md": "The rules."}


def test_like_files_in_sibling_folders_each_govern_their_own(governing, root):
    write(root, {"a/AGENTS.md": "Generated.", "b/AGENTS.md": "Generated."})

    assert list(governing("a/x", "b/x")) == ["a/AGENTS.md", "b/AGENTS.md"]


def test_an_override_replaces_the_shared_files_unless_it_is_empty(governing, root):
    write(
        root,
        {
            "AGENTS.md": "shared",
            "CLAUDE.md": "@AGENTS.md",
            "CLAUDE.local.md": "local",
            "AGENTS.override.md": "\n",
        },
    )
    assert list(governing().values()) == ["shared", "local"]

    write(root, {"AGENTS.override.md": "override"})
    assert list(governing().values()) == ["override", "local"]


def test_another_tools_file_serves_only_when_there_is_none_of_ours(governing, root):
    write(root, {".cursorrules": "cursor"})
    assert list(governing().values()) == ["cursor"]

    write(root, {"CLAUDE.md": "claude"})
    assert list(governing().values()) == ["claude"]


def test_a_rule_with_paths_waits_for_a_matching_file(governing, root):
    write(
        root,
        {
            ".claude/rules/all.md": "all",
            ".claude/rules/ts.md": '---\npaths:\n  - "{lib,src}/**/*.{ts,tsx}"\n---\nts',
        },
    )

    assert list(governing("src/a.py")) == [".claude/rules/all.md"]
    assert list(governing("src/ui/a.tsx")) == [".claude/rules/all.md", ".claude/rules/ts.md"]


def test_imports_are_relative_and_inert_in_code(governing, root):
    text = "See @docs/a.md. Ask @alice or a@b.md.\n`@docs/span.md`\n```\n@docs/fence.md\n```\n"
    write(root, {"AGENTS.md": text, "docs/a.md": "A, then @b.md and @../AGENTS.md", "docs/b.md": "B"})
    write(root, {"docs/span.md": "no", "docs/fence.md": "no", "b.md": "no"})

    assert (list(governing()), governing.warnings) == (["AGENTS.md", "docs/a.md", "docs/b.md"], [])


def test_imports_stop_after_four_hops(governing, root):
    write(root, {"AGENTS.md": "0 @1.md", **{f"{n}.md": f"{n} @{n + 1}.md" for n in range(1, 7)}})

    assert list(governing())[-1] == "4.md"
    assert "5.md is past the limit" in governing.warnings[0]


def test_nothing_outside_the_project_or_secret_is_imported_without_approval(governing, root):
    write(
        root, {"AGENTS.md": "Read @../team/rules.md and @.env", ".env": "KEY=1", "../team/rules.md": "team"}
    )
    (root / "CLAUDE.md").symlink_to("../team/rules.md")

    assert list(governing()) == ["AGENTS.md"]
    assert ["guidance_folders" in warning for warning in governing.warnings] == [True, False, True]
    assert list(governing(approved=[root.parent / "team"]).values())[1:] == ["team"]


def test_unsaved_instructions_count_and_drafted_ones_do_not(governing, root):
    write(root, {"AGENTS.md": "saved"})
    snapshot = drafting(
        snapshot_of(root, {"AGENTS.md": "typed"}), {"AGENTS.md": "drafted", "a/AGENTS.md": "drafted"}
    )

    assert governing("a/x", snapshot=snapshot) == {"AGENTS.md": "typed"}


def test_a_file_that_is_too_long_or_not_text_gives_a_warning(governing, root):
    write(root, {"AGENTS.md": "rule\n" * 20_000, "CLAUDE.md": "rule".encode("utf-16")})

    (text,) = governing().values()

    assert len(text) < agents_md.MAX_CHARACTERS + 100
    assert text.endswith("Read the file from line 12801 for the rest.]")
    assert "CLAUDE.md holds NUL bytes: save it as UTF-8" in governing.warnings


def test_the_built_in_skills_load_cleanly_and_say_when_not_to_use_them(library):
    found = library()

    assert ([skill.name for skill in found.skills], found.problems) == (BUILT_IN, ())
    assert all("Use " in skill.description and "Not for" in skill.description for skill in found.skills)


def test_a_second_skill_of_one_name_is_a_problem_unless_it_is_a_copy(library, root):
    write(root, {f"{folder}/skills/a/SKILL.md": skill_file("a") for folder in (".agents", ".claude")})
    assert library().problems == ()

    write(root, {".claude/skills/a/SKILL.md": skill_file("a") + "More.\n"})

    assert ["has the same name" in problem.reason for problem in library().problems] == [True]


def test_skills_are_found_everywhere_and_the_projects_win(library, root, home):
    write(
        home,
        {
            "settings/skills/a/SKILL.md": skill_file("a"),
            ".claude/skills/b/SKILL.md": skill_file("b") + "Mine.",
        },
    )
    write(
        root,
        {
            ".lsp-agent/skills/b/SKILL.md": skill_file("b"),
            ".agents/skills/group/c/skill.md": skill_file("c"),
            ".claude/skills/ci-debug/SKILL.md": skill_file("ci-debug"),
        },
    )
    (root / ".claude/skills/c").symlink_to("../../.agents/skills/group/c")
    (root / ".claude/skills/loop").symlink_to(".")

    found = library()

    origins = {skill.name: skill.origin for skill in found.skills[:4]}
    assert origins == {"a": "user", "b": "project", "c": "project", "ci-debug": "project"}
    assert [(problem.file, problem.skipped) for problem in found.problems] == [
        (home / ".claude/skills/b/SKILL.md", True)
    ]


@pytest.mark.parametrize(
    ("front", "name", "description", "warned"),
    [
        ("name: x\ndescription: Use when: asked", "x", "Use when: asked", True),
        ("name: x\ndescription: >\n  Two\n  lines\nargument-hint: [a] [b]", "x", "Two lines", True),
        ("name: x\ndescription: [beta] Does it", "x", "[beta] Does it", True),
        ("name: x\ndescription: 2024-13-45", "x", "2024-13-45", False),
        ("description: No name", "x", "No name", False),
        ("name: My Skill\ndescription: Spaces", "my-skill", "Spaces", True),
        ("name: y\ndescription: Elsewhere\nextra: {a: 1}", "y", "Elsewhere", True),
    ],
)
@pytest.mark.parametrize("windows", [False, True], ids=["plain", "saved on Windows"])
def test_front_matter_is_read_leniently(library, root, front, name, description, warned, windows):
    text = f"---\n{front}\n---\nBody.\n"
    write(
        root,
        {".agents/skills/x/SKILL.md": ("\ufeff" + text.replace("\n", "\r\n") if windows else text).encode()},
    )

    found = library()

    assert (found.named(name).description, found.named(name).body()) == (description, "Body.")
    assert [problem.skipped for problem in found.problems] == [False] * warned


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("# Title", "no front matter"),
        ("---\nname: x\n---\n", "no description"),
        ("-".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_skill_that_cannot_be_used_is_named_with_its_reason(library, root, content, reason):
    write(root, {".agents/skills/x/SKILL.md": content})

    (problem,) = library().problems

    assert (library().named("x"), problem.skipped) == (None, True)
    assert reason in problem.reason


@given(
    st.lists(
        st.sampled_from(
            ["---\n", "a: ", "b:", "\n", "  ", "- ", "[", "]", "{", '"', "&x ", "*x", "|", "?", "!!"]
        )
    )
)
def test_any_front_matter_gives_fields_that_read_as_text(parts):
    document = front_matter.parse(f"---\n{''.join(parts)}\n---\nBody")

    assert document.body.endswith("Body")
    assert "\n" not in document.text("a") + document.text("b")


@pytest.mark.parametrize("window", [4096, 200_000, 1_000_000])
def test_the_catalogue_keeps_to_its_budget_and_search_finds_the_rest(library, root, window):
    files = {f".agents/skills/s{n}/SKILL.md": skill_file(f"s{n}", "Does things. " * 40) for n in range(300)}
    write(root, files | {".agents/skills/zebra/SKILL.md": skill_file("zebra", "For migrating databases.")})
    skills, budget = library().skills, skill_text.catalogue_budget(window)

    text = skill_text.catalogue(skills, budget)

    assert estimate_tokens(text) <= budget <= 10_000
    assert all(name in text for name in BUILT_IN)
    assert ("zebra" in text, "more can be found with tool_search" in text) == (False, True)
    assert skill_text.best_matches(skills, "migrate the database things", 3)[0].name == "zebra"


def test_the_log_trimmer_keeps_the_first_error_and_the_end():
    lines = [f"2026-01-01T00:00:00.0Z \x1b[32mtest_{n} PASSED\x1b[0m" for n in range(5000)]
    lines[100] = "E   AssertionError: expected 3"
    lines[2000:3000] = [f"error: follow-up {n}" for n in range(1000)]
    script = REPOSITORY / "skills/ci-debug/scripts/trim_log.py"

    done = subprocess.run(
        [sys.executable, script], input="\r\n".join(lines).encode(), capture_output=True, check=True
    )

    kept = done.stdout.decode().splitlines()
    assert kept[:2] == ["[97 lines left out]", "98|test_97 PASSED"]
    assert {"101|E   AssertionError: expected 3", "2001|error: follow-up 0", "5000|test_4999 PASSED"} < set(
        kept
    )
    assert len(kept) < 50


def modelled(root):
    snapshot = snapshot_of(root)
    return snapshot, workspace_of(snapshot, Settings())


def test_a_starter_file_says_only_what_the_project_shows(root):
    pyproject = """
        [project]
        name = "shop"
        description = "Sells things."
        requires-python = ">=3.12"
        [dependency-groups]
        dev = ["pytest>=8", "types-black"]
        [tool.ruff]
        line-length = 99
    """
    files = {
        "pyproject.toml": pyproject,
        "uv.lock": "",
        "Makefile": "lint:\n\truff\nX := 1\n",
        "src/shop/a.py": "",
        "src/shop/test_a.py": "",
    }
    write(
        root, files | {"package.json": '{"scripts": {"build": "tsc"}}', "pnpm-lock.yaml": "", "ui/a.ts": ""}
    )

    assert starter_text(*modelled(root)) == (
        "# shop\n\nSells things.\n\n"
        "## Commands\n\n- `make lint`\n- `pnpm run build`\n- `uv run pytest`\n- `uv run ruff check .`\n\n"
        "## Layout\n\n- `src/shop/`: 2 Python files\n- `ui/`: 1 TypeScript file\n\n"
        "## Conventions\n\n- Python >=3.12\n- Lines are at most 99 characters.\n"
    )


MEMBERS = {
    "uv.lock": "",
    "api/pyproject.toml": "[tool.mypy]\nstrict = true\n",
    "api/scripts/lint.sh": "mypy app\n",
    "api/app/main.py": "",
    "api/tests/test_main.py": "",
    "web/package.json": '{"scripts": {"test": "vitest run"}}',
    "web/main.ts": "",
    "examples/demo/package.json": '{"scripts": {"test": "vitest run"}}',
}


def test_a_starter_file_gives_each_packages_own_commands(root):
    write(root, MEMBERS)

    text = starter_text(*modelled(root))

    assert "- In `api/`: `uv run pytest`, `uv run mypy app`\n- In `web/`: `npm run test`\n\n" in text
    assert "- In `api/`: Types are checked strictly.\n" in text


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (MEMBERS | {"Makefile": "test:\n\ttrue\n"}, None),
        ({"Makefile": "test:\n\ttrue\n", "main.c": ""}, "make test"),
        ({"package.json": '{"scripts": {"test": "playwright test"}}', "a.ts": ""}, None),
        ({"pom.xml": "<project/>"}, "mvn test"),
    ],
)
def test_a_test_command_is_proposed_only_where_none_runs_by_itself(root, files, command):
    write(root, files)

    assert command_for_tests(*modelled(root)) == command
