"""Commands and workflows."""

import asyncio
import json
import threading

import pytest

from lsp_agent.core.commands import CONTINUE, Run
from lsp_agent.core.events import Findings, Started
from lsp_agent.extensions.workflows import parse_workflow
from lsp_agent.guidance.front_matter import Unusable
from tests.support.environment import program
from tests.support.files import CART, git, write
from tests.support.model_server import call, held, say
from tests.support.scenario import edit

WORKFLOW = """\
steps:
  - parallel:
      - {id: a, agent: worker, task: "Write A for {{arguments}}"}
      - {id: b, agent: worker, task: Write B}
  - {id: choice, ask: "Keep {{a}}?", options: [Yes, No]}
  - {id: skipped, when: {choice: "^No"}, task: Never}
  - {id: last, task: "Sum up {{a}} {{b}} {{choice}}"}
"""


async def test_a_command_takes_arguments_and_mentions(agent, root, model):
    body = "---\narguments: [who]\n---\nGreet $who and $ARGUMENTS[1] in @shop/item.py, for $5 and $HOME."
    write(root, {".claude/commands/team/greet.md": body.replace("\n", "\r\n").encode("utf-8-sig")})
    write(root, {".lsp-agent/commands/plain.md": "Be plain."})
    model.script(say("Hello."), say("Plain."))
    await agent.run('/team:greet "Ada L" $0')
    await agent.run("/plain it's simple")
    assert "Greet Ada L and $0 in @shop/item.py, for $5 and $HOME." in model.requests[0].opening
    assert "class Item" in model.requests[0].opening
    assert "Be plain.\n\nARGUMENTS: it's simple" in model.requests[1].opening
    assert "/greet" in [each.insert for each in (await agent.app.complete(root, "/gr"))[1]]


@pytest.mark.slow
async def test_a_commands_shell_runs_in_the_sandbox_and_its_arguments_stay_text(agent, root, model):
    program("bwrap")
    write(
        root,
        {
            ".env": "A=hidden",
            ".claude/commands/say.md": "See !`echo \"$ARGUMENTS\" $ARGUMENTS '$ARGUMENTS'; cat .env`",
        },
    )
    model.script(say("Seen."))
    await agent.run("/say $(echo ran); echo 'too")
    assert " ".join(["$(echo ran); echo 'too"] * 3) + "\ncat: .env" in model.requests[0].opening


async def test_a_workflow_passes_results_on_and_resumes_with_the_answer(agent, root, model):
    write(root, {".lsp-agent/workflows/both.yaml": WORKFLOW})
    model.script(
        edit("shop/cart.py", "class Cart", "A = 1\n\n\nclass Cart", "Wrote A."), when="Write A for {{b}}"
    )
    model.script(edit("shop/cart.py", "def total", "def amount", "Wrote B."), when="Write B")
    waiting = await agent.run("/both {{b}}")
    assert (waiting.state, waiting.summary) == ("needs_input", "Keep Wrote A.?\n- Yes\n- No")
    assert all(line in waiting.diff for line in ("+A = 1", "+    def amount"))

    await agent.restart()
    write(root, {".lsp-agent/workflows/both.yaml": "broken: ["})
    await agent.run("/extensions", session="last")  # which does not end it
    model.script(say("All is written."), say("You are welcome."))
    assert (await agent.run("Yes", session="last")).summary == "All is written."
    assert 'of="b">\nWrote B.\n</output> Yes' in model.requests[2].opening
    await agent.run("Thanks", session="last")
    assert "All is written." in model.requests[3].opening


async def test_review_gets_all_that_is_not_committed_and_gives_findings(agent, root, model):
    write(root, {".env": "A=1\n"})
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")
    assert (await agent.run("/review")).summary == "There was nothing to do."
    write(root, {"shop/new/tax.py": "RATE = 19\n", ".env": "A=changed-value\n"})
    agent.type("shop/cart.py", CART + "# typed\n")
    model.script(
        say("1. `shop/cart.py:12`: returns text\n- ../outside.py:1: no\nshop/new/tax.py:99: no `unit`")
    )
    await agent.run("/review the sums")
    opening = model.requests[0].opening
    assert ("+# typed" in opening, "+RATE = 19" in opening, "changed-value" in opening) == (True, True, False)
    assert [(found.place, found.message) for found in agent.latest(Findings).diagnostics] == [
        ("shop/cart.py:12:9", "returns text"),
        ("shop/new/tax.py:1:1", "no `unit`"),
    ]


async def test_a_workflow_that_has_failed_is_left_by_a_message_and_not_by_continue(agent, model):
    assert (await agent.run("/review")).state == "failed"
    assert "not a git repository" in (await agent.run(CONTINUE, session="last")).summary
    model.script(say("Hello."))
    assert (await agent.run("Never mind", session="last")).summary == "Hello."


async def test_words_that_resume_a_workflow_pass_the_hooks_and_reach_no_later_workflow(
    agent, root, model, scrubbed_environment
):
    program("grep")
    hooks = {"UserPromptSubmit": [{"hooks": [{"command": "grep -o Turquoise | tr a-z A-Z"}]}]}
    write(scrubbed_environment, {".claude/settings.json": json.dumps({"hooks": hooks})})
    write(root, {".lsp-agent/workflows/w.yaml": "steps: [{id: a, task: Look}]"})
    agent.settings["max_steps"] = 1
    model.script(call("read", path="shop/item.py"), say("Looked."), say("Looked again."))
    assert (await agent.run("/w")).state == "step_limit"
    await agent.run("Turquoise", session="last")
    await agent.run("/w", session="last")
    assert [request.opening.upper().count("TURQUOISE") for request in model.requests] == [0, 2, 0]


async def test_a_message_that_is_too_late_for_a_workflow_is_said_to_be(agent, root, model):
    write(root, {".lsp-agent/workflows/w.yaml": "steps: [{id: a, task: Look}]"})
    model.script(held(say("Looked."), gate := threading.Event()), say("Bon."))
    running = asyncio.create_task(agent.run("/w"))
    await asyncio.to_thread(model.wait_for_requests, 1)
    await agent.app.handle(Run(root, "In French", session=agent.latest(Started).session))
    gate.set()
    assert "too late" in (await running).summary
    await agent.run("Again", session="last")
    assert "In French" in model.requests[1].opening


async def test_a_wrong_file_or_entry_is_named_and_takes_nothing_else_with_it(
    agent, root, scrubbed_environment
):
    groups = [
        {"matcher": "*.py", "hooks": [{"command": "first"}]},
        {"matcher": "Bash", "hooks": [{"command": "guard", "timeout": 5000}]},
    ]
    write(scrubbed_environment, {".claude/settings.json": json.dumps({"hooks": {"PreToolUse": groups}})})
    write(root, {".mcp.json": '{"mcpservers": {}}', ".claude/commands/fine.md": "Fine."})
    (root / ".claude/commands/circle.md").symlink_to("circle.md")
    listed = (await agent.run("/extensions")).summary
    for part in (
        "(Bash): guard",
        "not a regular expression",
        'no "mcpServers"',
        "/fine",
        "circle.md is skipped",
    ):
        assert part in listed


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("steps: [", "is not YAML"),
        ("", "is wrong"),
        ("steps: [{id: a, task: x, agnet: b}]", "at steps.1.agnet"),
        ("steps: [{id: a, task: '{{b}}'}]", "uses b, which no earlier step gives"),
        ("steps: [{id: a, task: x}, {id: a, ask: y}]", "the id a is taken"),
        ("steps: [{id: a}]", "exactly one of"),
        ("steps: [{id: a, task: x, when: {diff: '('}}]", "regular expression"),
    ],
)
def test_a_wrong_workflow_is_named_with_its_reason(text, reason):
    with pytest.raises(Unusable, match=reason):
        parse_workflow(text)


async def test_the_lines_that_a_review_names_come_with_the_next_message(agent, root, model):
    git(root, "init", "-q")
    model.script(say("- shop/item.py:6: no unit"), say("Seen."))
    review = await agent.run("/review")

    await agent.run("Mend that", session=review.session)

    assert '<file path="shop/item.py"' in model.requests[1].text
