"""Instructions, skills, settings and extensions, as people save them."""

import pytest

from lsp_agent.config.home import Home
from lsp_agent.config.loader import PROJECT_FILE, load
from lsp_agent.config.settings import Settings
from lsp_agent.extensions.discovery import find_extensions, project_wants
from lsp_agent.guidance.agents_md import InstructionFinder
from lsp_agent.guidance.skills import find_skills
from lsp_agent.guidance.sub_agents import find_sub_agents
from tests.support.files import skill_file, snapshot_of, write

FILES = {
    "AGENTS.md": "# Rules\nWrite café.\n",
    ".claude/skills/x/SKILL.md": skill_file("x", "For the café."),
    ".claude/agents/x.md": skill_file("x", "For the café."),
    ".claude/commands/x.md": "---\ndescription: Café\n---\nList !`ls café`\n",
    ".lsp-agent/workflows/y.yaml": "steps:\n  - id: a\n    task: Read café\n",
    ".mcp.json": '{\n\t"mcpServers": {"a": {"command": "café"}}\n}\n',
    ".lsp-agent/hooks.json": '{\n\t"hooks": {"Stop": [{"hooks": [{"command": "café"}]}]}\n}\n',
}
SETTINGS = {PROJECT_FILE: 'max_steps = 3\nmodel = "café:x"\n'}


def loaded(root):
    """All that was read, and what was said about it."""
    home = Home.locate()
    finder, library = (
        InstructionFinder(snapshot_of(root), home.settings, ()),
        find_skills(root, home.settings),
    )
    agents, problems = find_sub_agents(root, home.settings)
    found = find_extensions(root, home.settings, Settings(), project_wants(root))
    read = (
        *(finder.governing([]), library.named("x"), agents.get("x"), load(home, root, {}, {}).settings),
        *(found.commands.get("x"), found.workflows.get("y", "").rstrip(), found.servers, found.hooks),
    )
    return read, [*map(str, (*finder.warnings, *library.problems, *problems, *found.problems))]


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), id="Windows"),
        pytest.param(lambda text: text.replace("\n", "\r\n", 1).encode(), id="mixed line ends"),
        pytest.param(lambda text: text.rstrip().encode(), id="no final newline"),
    ],
)
def test_each_kind_reads_like_a_clean_file(tmp_path, save):
    write(root := tmp_path.resolve() / "é #1 %20 [a]", FILES | SETTINGS)
    clean, _ = loaded(root)

    write(root, {path: save(text) for path, text in (FILES | SETTINGS).items()})

    assert all(clean)
    assert loaded(root) == (clean, [])


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_each_kind_in_another_encoding_is_named_with_the_cause(root, encoding):
    write(root, {path: text.encode(encoding) for path, text in FILES.items()})

    _, problems = loaded(root)

    named = [path for path in FILES if any(path in problem.replace("\\", "/") for problem in problems)]
    assert named == [*FILES]
    assert all("save it as UTF-8" in problem for problem in problems)


def test_a_rule_whose_braces_multiply_without_end_gives_a_warning(root):
    write(root, {".claude/rules/a.md": f"---\npaths: '{'{a,b}' * 40}'\n---\nText"})

    assert loaded(root)[1] == [".claude/rules/a.md has paths whose braces give more than 1,000 choices"]


def test_a_rule_whose_paths_are_no_globs_gives_a_warning(root):
    write(root, {".claude/rules/a.md": "---\npaths: '[z-a]'\n---\nText"})

    (problem,) = loaded(root)[1]

    assert problem.startswith(".claude/rules/a.md has paths that are not globs")
