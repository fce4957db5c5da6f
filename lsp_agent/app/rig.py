"""Where the evaluation takes parts of a turn away, to show what each is worth. No setting reaches it."""

from lsp_agent.agent import Parts
from lsp_agent.core.messages import ToolSpec
from lsp_agent.tools import Workshop


class Rig:
    """Every turn is built through these, a sub-agent's too. The product's own changes nothing."""

    def prefix(self, system: str, tools: tuple[ToolSpec, ...]) -> tuple[str, tuple[ToolSpec, ...]]:
        return system, tools

    def workshop(self, workshop: Workshop) -> Workshop:
        return workshop

    def parts(self, parts: Parts) -> Parts:
        return parts
