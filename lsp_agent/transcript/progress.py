"""Whether a turn is getting anywhere. A compaction does not reset this."""

from dataclasses import dataclass, field

from lsp_agent.core.draft import Draft
from lsp_agent.core.messages import ToolCall

WARN_AFTER, STOP_AFTER = 2, 7  # fruitless steps in a row


@dataclass
class Progress:
    fruitless_steps: int = 0
    _made: set[int] = field(default_factory=set)

    def step(self) -> None:
        self.fruitless_steps += 1

    def called(self, call: ToolCall, draft: Draft, *, failed: bool) -> None:
        """Counts a call as progress if it worked, and has not been made on this very draft before."""
        mark = hash((call.name, call.arguments, draft))
        is_waiting = call.name == "shell" and '"job"' in call.arguments
        if not failed and (is_waiting or mark not in self._made):
            self.fruitless_steps = 0
        self._made.add(mark)
