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
