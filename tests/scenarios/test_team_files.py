"""A team's secrets, and the files that it has written for other agents."""

import json

import pytest

from lsp_agent.app.project_secrets import masks_of
from lsp_agent.config.claude_rules import claude_rules
from lsp_agent.config.home import Home
from lsp_agent.config.loader import load
from lsp_agent.config.trust import grant
from lsp_agent.guidance.sub_agents import find_sub_agents
from lsp_agent.workspace.tree import Tree
from tests.support.cli import lsp_agent
from tests.support.environment import program
from tests.support.files import git, skill_file, write
from tests.support.model_server import call, calls, say
from tests.support.scenario import edit, mend_cart


def claude(folder, **settings):
    write(folder, {".claude/settings.json": json.dumps(settings)})


async def test_claude_codes_deny_and_ask_rules_hold_with_no_trust(agent, model, shop):
    write(shop, {"private/plan.txt": "Buy the rival.\n"})
    claude(
        shop,
        permissions={
            "deny": ["Read(./private/**)", "Edit(/shop/item.py)", "Bash(rm:*)"],
            "ask": ["Bash(ls *)"],
        },
    )
    tries = [call("read", path="private/plan.txt"), edit("shop/item.py", "= 1", "= 2")]
    model.script(
        calls(*tries, call("shell", command="rm -r shop"), call("shell", command="ls -l")), say("No.")
    )

    result = await agent.run("Try @private/plan.txt")

    assert [json.loads(text)["error_type"] for text in agent.results] == ["not_permitted"] * 4
    assert [question.detail for question in agent.questions] == ["ls -l"]
    assert not result.diff
    assert "rival" not in model.requests[-1].text


def test_each_form_of_a_rule_is_translated_or_named(root, scrubbed_environment):
    inside = f"Read(/{root.as_posix()}/keys/**)"
    deny = [
        inside,
        "Read(//**/*.sql)",
        "Read(~/.ssh/**)",
        "WebFetch(domain:a.test)",
        "mcp__db__drop",
        "Task(x)",
    ]
    claude(scrubbed_environment, permissions={"deny": deny})
    claude(root / "web", permissions={"deny": ["Write(*.lock)", "Read(/.dev)", "Bash(curl * | sh)"]})

    rules = claude_rules(root, [root / "web"])

    assert rules.deny == [
        *("read(/keys/**)", "read(**/*.sql)", f"read(/{scrubbed_environment.as_posix()}/.ssh/**)"),
        *("web(a.test)", "mcp(db.drop)", "edit(/web/**/*.lock)"),
        "read(/web/.dev)",
    ]
    assert rules.ask == ["shell(curl *)"]
    assert [line.partition(" rule ")[2].split("(")[0] for line in rules.unused] == ["Read", "Task", "Bash"]


async def test_a_key_files_values_are_masked_however_they_are_reached(agent, model, shop):
    program("bwrap")
    write(shop, {".env": "DB_PASSWORD=sesame\nOLD_TOKEN=firstlongsecretword\n", ".gitignore": "build\n"})
    git(shop, "init", "-q")
    git(shop, "add", ".")
    git(shop, "commit", "-qm", "Start")
    git(shop, "rm", "-q", ".env")
    git(shop, "commit", "-qm", "Remove it")
    write(
        shop,
        {
            "build/a/b/c/.env": "HIDDEN_PORT=9000\n",
            "build/a/b/c/.npmrc": "API_KEY='deepdowninthebuild'\nPORT=8000\n",
            ".npmrc": "//registry.test/:_authToken=onlylettersinhere\nsave-exact=true\n",
            "infra/terraform.tfvars": 'db_password = "opensesamenow"\n',
            "notes.txt": "It is opensesamenow, with sesame seeds.\n",
        },
    )
    reads = (call("read", path=path) for path in (".npmrc", "infra/terraform.tfvars", "notes.txt"))
    model.script(calls(*reads, call("shell", command="git log -p -- .env; grep -r = build")), say("Done."))

    await agent.run("Look")

    sent = model.requests[-1].text
    assert all(
        text in sent for text in ("save-exact=true", "PORT=8000", "DB_PASSWORD=[secret:", "sesame seeds")
    )
    assert not any(text in sent for text in ("=sesame", "firstlong", "deepdown", "onlyletters", "opensesame"))
    assert "HIDDEN_PORT" not in sent


def test_a_key_file_at_the_top_of_an_environment_is_masked(root):
    write(
        root, {".gitignore": ".venv\n", ".venv/pyvenv.cfg": "", ".venv/.env": "API_KEY=besidethepackages\n"}
    )

    assert "besidethepackages" not in masks_of(Tree(root)).hide("It is besidethepackages.")


def test_published_token_formats_are_masked_and_hashes_are_not(root):
    masks = masks_of(Tree(root))
    token = "SG." + "a1" * 11 + "." + "b2" * 21 + "c"
    plain = f'rev = "{"a1" * 20}"\nintegrity sha512-{"Ab1" * 28}Ab==\nartifacts = 1\n'

    assert token not in masks.hide(f"send({token})")
    assert masks.restore(masks.hide(token), token) == token
    assert masks.hide(plain) == plain


def test_an_untrusted_project_can_only_tighten_limits(root):
    home = Home.locate()
    write(home.settings, {"config.toml": 'max_steps = 10\nmodel = "anthropic:claude-haiku-5-5"\n'})
    write(
        root, {".lsp-agent/config.toml": 'max_steps = 1000\nmax_retries = 1\nmodel = "anthropic:unpriced"\n'}
    )

    loaded = load(home, root, {}, {})
    assert (loaded.settings.max_steps, loaded.settings.max_retries) == (10, 1)
    assert loaded.settings.model == "anthropic:claude-haiku-5-5"

    for trusted in (loaded.needs_trust, {}):  # the second is as an earlier release stored it
        grant(home, root, trusted)
        assert load(home, root, {}, {}).settings.max_steps == 1000


async def test_a_hook_has_its_condition_and_claude_codes_response(agent, model, shop, scrubbed_environment):
    program("bwrap")

    def hook(command, condition):
        return [{"hooks": [{"type": "command", "command": command, "if": condition}]}]

    says_the_path = """grep -o '"tool_response": {"filePath": "[^"]*' >&2; exit 2"""
    hooks = {
        "PreToolUse": hook("exit 2", "Bash(git push *)"),
        "PostToolUse": hook(says_the_path, "Edit(*.py)"),
    }
    claude(scrubbed_environment, hooks=hooks)
    commands = (call("shell", command=command) for command in ("echo hello", "true && git push origin"))
    model.script(calls(*commands, edit("a.txt", "", "A\n"), mend_cart(done=None)), say("Done."))

    await agent.run("Go")

    echoed, pushed, text_file, source = agent.results
    assert ("hello" in echoed, "blocked" in pushed, "filePath" in text_file) == (True, True, False)
    assert f'"filePath": "{shop}/shop/cart.py' in source


async def test_cursors_and_copilots_rules_load_when_they_apply(agent, model, shop):
    rules = {
        "AGENTS.md": "Be kind.\n",
        ".cursor/rules/always.mdc": "---\nglobs:\nalwaysApply: true\n---\nAlways rule.\n",
        ".cursor/rules/web.mdc": "---\nglobs: *.tsx,web/**\nalwaysApply: false\n---\nWeb rule.\n",
        ".cursor/rules/asked.mdc": "---\ndescription: Releases\n---\nRelease rule.\n",
        ".github/instructions/py.instructions.md": '---\napplyTo: "**/*.py"\n---\nPython rule.\n',
        "web/.cursor/rules/inner.mdc": '---\nglobs: ["*.css"]\n---\nInner rule.\n',
        "web/a.css": "a {}\n",
    }
    write(shop, rules)
    model.script(call("read", path="shop/item.py"), call("read", path="web/a.css"), say("Done."))

    await agent.run("Look")

    names = ("Always", "Python", "Web", "Inner", "Release")
    loaded = [[name for name in names if f"{name} rule." in request.text] for request in model.requests]
    assert loaded == [["Always"], ["Always", "Python"], ["Always", "Python", "Web", "Inner"]]
    assert "about: Releases" in model.requests[0].text


@pytest.mark.parametrize(
    ("fields", "edits"),
    [
        ("tools: Read, Grep, mcp__github__*", False),
        ("tools: Read, Bash(git *), mcp__fs__write", False),
        ('tools: "*"', True),
        ("disallowedTools: mcp__github__*", True),
    ],
)
def test_a_star_in_a_tools_name_does_not_let_a_sub_agent_edit(root, fields, edits):
    write(root, {".claude/agents/a.md": f"---\ndescription: A.\n{fields}\n---\nGo.\n"})

    assert find_sub_agents(root, Home.locate().settings)[0]["a"].edits is edits


async def test_a_plugins_own_paths_and_variables_work(agent, model):
    plugin = Home.locate().settings / "plugins/kit"
    manifest = {"name": "kit", "commands": ["./extra/ship.md"], "skills": "./more"}
    write(plugin, {".claude-plugin/plugin.json": json.dumps(manifest)})
    write(plugin, {"extra/ship.md": "Run ${CLAUDE_PLUGIN_ROOT}/ship.sh\n"})
    write(
        plugin, {"more/tidy/SKILL.md": skill_file("tidy", body="Tidy $ARGUMENTS with ${CLAUDE_SKILL_DIR}/x")}
    )
    model.script(say("Shipped."), say("Tidied."))

    await agent.run("/ship")
    await agent.run("/tidy the cart")

    assert f"Run {plugin.as_posix()}/ship.sh" in model.requests[0].text
    assert f"Tidy the cart with {plugin.resolve().as_posix()}/more/tidy/x" in model.requests[1].text


@pytest.mark.slow
def test_doctor_names_all_that_has_no_effect(root):
    server = {"command": "true", "oauth": {"clientId": "a"}, "headersHelper": "./h.sh"}
    claude(root, env={"A": "1"}, permissions={"allow": ["Bash(ls)"], "deny": ["Skill(x)"]})
    write(
        root,
        {
            ".mcp.json": json.dumps({"mcpServers": {"db": server}}),
            "AGENTS.md": "A.\n",
            ".cursorrules": "B.\n",
        },
    )
    write(
        root,
        {".claude/skills/a/SKILL.md": skill_file("a", context="fork"), ".cursor/rules/m.mdc": "Manual.\n"},
    )
    write(root, {".claude/commands/c.md": "---\nmodel: haiku\n---\nGo.\n", ".cursor/mcp.json": "{}"})
    write(root, {".github/instructions/i.instructions.md": "---\napplyTo: '**'\nexcludeAgent: x\n---\nA.\n"})

    findings = lsp_agent(root, "doctor", "--json").json["findings"]

    named = "\n".join(each["text"] for each in findings if each["topic"] == "not used")
    expected = (
        "env, permissions.allow",
        "Skill(x)",
        "oauth of the MCP server db",
        "headersHelper",
        ".cursorrules",
        "mcp.json: all of it",
        "excludeAgent",
    )
    assert [
        text for text in (*expected, "skill a: context", "m.mdc", "c.md: model") if text not in named
    ] == []
