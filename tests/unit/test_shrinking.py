import json

from hypothesis import given
from hypothesis import strategies as st

from lsp_agent.agent.compaction import _tail
from lsp_agent.core.messages import OBJECTIVE, ContentPart, Prompt, Reply, ToolCall, ToolResult
from lsp_agent.transcript import pruning

a_call = st.tuples(st.sampled_from(["read", "edit", "shell"]), st.sampled_from("ab"), st.booleans())
steps = st.lists(st.lists(a_call, max_size=3) | st.sampled_from([OBJECTIVE, "status"]), max_size=12)


def conversation(steps):
    yield Prompt((ContentPart("history", "Go", OBJECTIVE),))
    for step in steps:
        if isinstance(step, str):
            yield Prompt((ContentPart("history", "Words", step),))
            continue
        # Some servers give the calls of every reply the same ids.
        yield Reply(
            "m", "Text", tuple(ToolCall(str(n), c[0], json.dumps({"path": c[1]})) for n, c in enumerate(step))
        )
        yield from (ToolResult(str(n), f"Edited {c[1]} (+1 -1)\n" * 20, c[2]) for n, c in enumerate(step))


@given(steps, st.integers(0, 2000))
def test_no_cut_parts_a_call_from_its_result_or_makes_anything_longer(steps, tokens):
    whole = [*conversation(steps)]
    cuts = (
        pruning.pruned(whole),
        pruning.cleared(whole, tokens),
        pruning.digested(whole)[1],
        _tail(whole, tokens),
    )
    for messages in cuts:
        waiting = []
        for message in messages:
            if isinstance(message, ToolResult):
                assert waiting.pop(0) == message.call_id
            else:
                assert not waiting
                waiting = [call.id for call in message.calls] if isinstance(message, Reply) else []
        assert not waiting
        assert pruning.weights(messages).total() <= pruning.weights(whole).total()
