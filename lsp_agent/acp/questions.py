"""Puts the app's questions to the user."""

from acp import schema

from lsp_agent.acp.channel import Channel, new_id
from lsp_agent.acp.content import one_line, verbatim
from lsp_agent.core.questions import ALWAYS, Question
from lsp_agent.view.questions import visible


async def ask(channel: Channel, question: Question) -> str | None:
    """The answer, or None if there is none."""
    if question.kind != "question":
        return await _ask_permission(channel, question)
    # As a permission, it would be answered by a client that approves everything. With no answer the turn
    # ends on the question, and the user's next message answers it.
    return await _ask_in_a_form(channel, question) if channel.has_forms else None


async def _ask_permission(channel: Channel, question: Question) -> str | None:
    call = schema.ToolCallStart(
        tool_call_id=new_id(),
        title=one_line(f"{question.text} {question.detail}"),  # some clients show nothing else
        kind="other",  # clients approve a `read` or a `search` without asking
        status="pending",
        content=[verbatim("\n\n".join(map(visible, filter(None, (question.text, question.detail)))))],
    )
    answers = {str(number): option for number, option in enumerate(question.options)}
    options = [
        schema.PermissionOption(option_id=number, name=one_line(option), kind=_kind(question, option))
        for number, option in answers.items()
    ]
    channel.send(call)
    answer = None
    try:
        answer = answers.get(await channel.choose(call, options) or "")
    finally:
        is_granted = answer in question.options[:-1]
        channel.send(
            schema.ToolCallProgress(
                tool_call_id=call.tool_call_id, status="completed" if is_granted else "failed"
            )
        )
    return answer


def _kind(question: Question, option: str) -> schema.PermissionOptionKind:
    if option == question.options[-1]:
        return "reject_once"
    return "allow_always" if option == ALWAYS or question.kind == "trust" else "allow_once"


async def _ask_in_a_form(channel: Channel, question: Question) -> str | None:
    options = {visible(option): option for option in question.options}
    form = schema.ElicitationSchema(type="object", properties={})
    assert form.properties is not None
    if options:
        form.properties["choice"] = schema.ElicitationStringPropertySchema(title="Answer", enum=[*options])
    form.properties["words"] = schema.ElicitationStringPropertySchema(
        title="Or in your own words" if options else "Answer"
    )
    given = await channel.fill_in(visible(question.text), form)
    choice = options.get(str(given.get("choice")), "")
    words = str(given.get("words") or "").strip()
    return "\n".join(filter(None, (choice, words))) or None
