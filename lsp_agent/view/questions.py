"""The questions that wait for the user, with nothing in them that could hide a part."""

from dataclasses import replace

from lsp_agent.core.events import Asked, Event, Settled


def visible(text: str) -> str:
    """Control, bidirectional and zero-width characters are spelled out, and so are unusual spaces."""
    return "".join(
        each if each == "\n" or each.isprintable() else "⇥" if each == "\t" else f"<U+{ord(each):04X}>"
        for each in text
    )


class OpenQuestions:
    def __init__(self) -> None:
        self.by_id: dict[str, Asked] = {}  # the oldest first

    def follow(self, event: Event) -> None:
        match event:
            case Asked(name, _, question):
                text = visible(question.text)
                detail = visible(question.detail)
                options = tuple(map(visible, question.options))
                self.by_id[name] = replace(
                    event, question=replace(question, text=text, detail=detail, options=options)
                )
            case Settled(name):
                self.by_id.pop(name, None)

    def of(self, session: str) -> list[Asked]:
        return [asked for asked in self.by_id.values() if asked.session == session]
