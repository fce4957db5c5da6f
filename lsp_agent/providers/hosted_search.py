"""A web search by the provider. It is a request apart, so that a session's own tools never change."""

from collections.abc import Iterator, Sequence

from lsp_agent.core.messages import Found, Json
from lsp_agent.core.models import Api

SEARCH_TOOLS: dict[Api, Json] = {
    "anthropic": {"type": "web_search_20250305", "name": "web_search", "max_uses": 2},
    "openai": {"type": "web_search"},
}
SEARCH_PROMPT = (
    "Search the web for what the user gives. Say in a sentence what each of the best pages has, and cite it."
)


def search_results(native: Sequence[Json]) -> Iterator[Found]:
    for block in native:
        yield from (
            Found(c.get("title") or "", c["url"], c.get("cited_text", ""))
            for c in block.get("citations") or ()
            if "url" in c
        )
        for part in block["content"] if isinstance(block.get("content"), list) else ():
            if part.get("type") == "web_search_result":
                yield Found(part.get("title") or "", part["url"], "")
            for note in (
                note for note in part.get("annotations") or () if note.get("type") == "url_citation"
            ):
                said = part["text"][: note["start_index"]].rstrip().rpartition("\n")[2]
                yield Found(note.get("title") or "", note["url"], said)


def billed_searches(native: Sequence[Json]) -> int:
    """Anthropic does not bill a search that failed, nor OpenAI the opening of a page."""
    count = 0
    for block in native:
        match block:
            case {"type": "web_search_tool_result", "content": list()}:
                count += 1
            case {"type": "web_search_call", "action": {"type": "open_page" | "find" | "find_in_page"}}:
                pass
            case {"type": "web_search_call"}:
                count += 1
    return count
