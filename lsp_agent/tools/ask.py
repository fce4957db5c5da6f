"""`ask`: put a question to the user."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import neutralised
from lsp_agent.core.questions import Question
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.tools.arguments import Arguments, decoded
from lsp_agent.tools.context import Context
from lsp_agent.tools.tool import Tool

Option = Annotated[str, Field(min_length=1, max_length=300)]


class AskArguments(Arguments):
    question: Annotated[str, Field(min_length=1, max_length=2000)]
    options: Annotated[tuple[Option, ...], BeforeValidator(decoded), Field(max_length=9)] = ()


async def ask(arguments: AskArguments, context: Context) -> ToolOutcome:
    if context.delegate is None:
        raise ToolError("not_permitted", "A sub-agent cannot ask.", "Put the question in your last message.")
    options = tuple(dict.fromkeys(" ".join(option.split()) for option in arguments.options))
    answer = await context.user.ask(Question("question", arguments.question, options))
    if answer is None:
        listed = "".join(f"\n{number}. {option}" for number, option in enumerate(options, 1))
        text = "Nobody has answered yet. The user's next message is their answer."
        return ToolOutcome(text, question=arguments.question + listed)
    said = f'To your question "{neutralised(arguments.question)}" the user answered: {answer}'
    return ToolOutcome(f"The user answered: {answer}", said=said, answer=answer)


ASK = Tool(
    name="ask",
    description=(
        "Ask the user and wait, when the goal is ambiguous or a step cannot be undone. Not for what you "
        "can look up, or for leave to edit."
    ),
    required=["question"],
    properties={
        "question": {"type": "string"},
        "options": {
            "type": "array",
            "items": {"type": "string"},
            "description": "Likely answers, best first",
        },
    },
    arguments=AskArguments,
    run=ask,
)
