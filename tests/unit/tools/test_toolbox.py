import json
from dataclasses import asdict

import pytest

from lsp_agent.core.messages import ToolCall
from lsp_agent.tools.toolbox import TOOLS, UNLISTED, offered

FORMATS = [("edit", "edit"), ("patch", "apply_patch")]
SPECS = {spec.name: spec for spec in offered("edit") + offered("patch") + UNLISTED}


@pytest.mark.parametrize(("edit_format", "editor"), FORMATS)
def test_the_tools_come_in_a_fixed_order(edit_format, editor):
    later = ["shell", "skill", "delegate", "todo", "ask", "tool_search", "use_tool"]
    assert [spec.name for spec in offered(edit_format)] == ["read", "search", editor, *later]


@pytest.mark.parametrize("edit_format", ["edit", "patch"])
def test_all_ten_fit_their_share_of_the_prefix(edit_format):
    compact = json.dumps([asdict(spec) for spec in offered(edit_format)], separators=(",", ":"))
    assert len(compact.encode()) <= 5500


def nested(schema):
    yield schema
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from nested(inner)


@pytest.mark.parametrize("name", SPECS)
def test_schemas_use_only_keywords_that_every_provider_takes(name):
    for schema in nested(SPECS[name].parameters):
        assert {"type"} <= schema.keys() <= {"type", "description", "properties", "required", "items", "enum"}
        assert set(schema.get("required", [])) <= schema.get("properties", {}).keys()


@pytest.mark.parametrize("name", TOOLS)
def test_each_schema_agrees_with_the_arguments_that_the_tool_takes(name):
    generated = TOOLS[name].arguments.model_json_schema()

    def compare(told, taken):
        taken = generated["$defs"][taken["$ref"].rpartition("/")[2]] if "$ref" in taken else taken
        assert told["type"] == taken["type"]
        assert set(told.get("required", [])) >= set(taken.get("required", []))
        assert told.get("properties", {}).keys() == taken.get("properties", {}).keys()
        for key, inner in told.get("properties", {}).items():
            compare(inner, taken["properties"][key])
        if "items" in told:
            compare(told["items"], taken["items"])

    compare(SPECS[name].parameters, generated)


async def test_the_examples_in_the_descriptions_work(project):
    project.write({"a.py": "n = 1\ndef enclosing():\n    context\n    old\n", "c.py": "gone\n"})
    await project.call("edit", SPECS["edit"].description.partition("Example: ")[2])
    await project.call("apply_patch", patch=SPECS["apply_patch"].description.partition("or:\n")[2])
    moved = "n = 2\ndef enclosing():\n    context\n    new\n"
    assert project.drafted == {"a.py": None, "b.py": "text\n", "c.py": None, "optional.py": moved}


def test_only_reading_tools_may_run_together(project):
    names = ["read", "search", "edit", "apply_patch", "unknown"]
    assert [name for name in names if project.tools.only_reads(ToolCall("1", name, "{"))] == [
        "read",
        "search",
    ]


EDIT = {"path": "a.py", "old": "1", "new": "2"}


@pytest.mark.parametrize(
    "raw",
    [
        json.dumps({"edits": [EDIT]}),
        json.dumps({"edits": json.dumps([EDIT])}),
        json.dumps({"edits": [json.dumps(EDIT)]}),
        json.dumps(json.dumps({"edits": [EDIT]})),
        json.dumps({"edits": EDIT}),
        json.dumps(EDIT),
        json.dumps({"edits": [EDIT | {"all": None, "move_to": None, "delete": None}], "done": None}),
        json.dumps({"edits": [EDIT | {"all": False, "move_to": "", "delete": False}], "done": ""}),
        '{"edits": [{"path": "a.py", "old": "1\n", "new": "2\n"}]}',
    ],
)
async def test_arguments_with_one_clear_meaning_are_taken(project, raw):
    project.write({"a.py": "x = 1\n"})
    outcome = await project.call("edit", raw)
    assert (project.drafted, outcome.done) == ({"a.py": "x = 2\n"}, None)


@pytest.mark.parametrize(
    ("name", "raw", "error_type", "says"),
    [
        ("write", "{}", "unknown_tool", "no tool named 'write'"),
        ("read", '{"path": "a', "invalid_json", "Unterminated string"),
        pytest.param("read", "[" * 100_000, "invalid_json", "too deeply", id="deep"),
        ("read", '{"path": "\\ud83d"}', "invalid_json", "surrogate"),
        ("read", "[]", "invalid_arguments", "arguments: expected an object"),
        ("read", "", "invalid_arguments", "path: missing"),
        ("read", '{"path": "a", "limit": 3}', "invalid_arguments", "limit: no such argument"),
        ("read", '{"path": "a", "start": "top"}', "invalid_arguments", "start: "),
        ("search", '{"query": "a\\nb"}', "invalid_arguments", "one line"),
        ("edit", '{"edits": "change it"}', "invalid_arguments", "edits: expected a list"),
        ("edit", '{"edits": [{"path": "a", "old": "x"}]}', "invalid_arguments", "edits[0]: new is missing"),
        ("edit", '{"path": "a", "old": "x", "new": null}', "invalid_arguments", "new is missing"),
        ("edit", '{"path": "a", "old": "x", "delete": true}', "invalid_arguments", "the whole file"),
    ],
)
async def test_other_calls_are_refused_with_the_reason(project, name, raw, error_type, says):
    refusal = await project.refused(name, raw)
    assert refusal.error_type == error_type
    assert says in refusal.message
    assert refusal.suggestion


@pytest.mark.parametrize(
    "path", ["", ".", "a\0b", "x" * 5000, "a.py/b", "../outside"], ids=lambda p: repr(p[:9])
)
async def test_a_path_that_can_name_no_file_is_refused_by_every_editing_step(project, path):
    project.write({"a.py": "x\n"})
    steps = [{"new": "y"}, {"old": "x", "new": "y"}, {"delete": True}, {"move_to": "b.py"}]
    for item in [*({"path": path} | step for step in steps), {"path": "a.py", "move_to": path}]:
        assert (await project.refused("edit", edits=[item])).message
