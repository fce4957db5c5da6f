"""The provider's search of the web, put on the session's bill."""

from lsp_agent.app.worker import Worker
from lsp_agent.core.billing import Charge
from lsp_agent.core.entries import Delegated
from lsp_agent.core.errors import Refusal
from lsp_agent.core.messages import Fault, Found
from lsp_agent.core.models import Endpoint


async def search(worker: Worker, endpoint: Endpoint, query: str, call_id: str) -> list[Found]:
    model, journal = await worker.project.models.get(endpoint), worker.journal
    began = journal.clock()
    attempt, found = await model.search(endpoint.id, query)
    if tokens := (usage := attempt.usage).whole_input:
        charge = Charge(
            turn=journal.ledger.turn,
            model=endpoint.id,
            usage=usage,
            segments={"tool_results": tokens},
            cost=model.price(usage),
            saved=None,
            cache_miss=None,
            seconds=journal.clock() - began,
            first_token_seconds=None,
        )
        journal.record(Delegated(call_id, "web search", "", charge))
    if isinstance(attempt.result, Fault):
        raise Refusal("unavailable", f"The search failed: {attempt.result.message}", "Go on without it.")
    return found
