"""`web_fetch` and `web_search`."""

import asyncio
import importlib
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode, urlsplit

from pydantic import Field

from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import Found
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.text import FileText, split_lines
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.tools.arguments import Arguments
from lsp_agent.tools.context import Context
from lsp_agent.tools.excerpts import fitting
from lsp_agent.tools.tool import Tool

if TYPE_CHECKING:
    from lsp_agent.web.fetching import Page, Permit

SECONDS = 30.0
MAX_RESULTS = 10
_PAGE_CHARACTERS = 12_000
_EXCERPT = 400
_LINE = 1000  # a longer paragraph is broken, since `read` would cut it


class FetchArguments(Arguments):
    url: Annotated[str, Field(max_length=2000)]


class WebSearchArguments(Arguments):
    query: Annotated[str, Field(min_length=1, max_length=400)]


async def web_fetch(arguments: FetchArguments, context: Context) -> ToolOutcome:
    async def permit(host: str) -> bool:
        await context.user.permit(PermissionRequest(host, kind="web"), arguments.url)
        return context.user.has_named(host)

    page = await _fetch(arguments.url, permit)
    return await asyncio.to_thread(_first_page, page, context)


async def web_search(arguments: WebSearchArguments, context: Context) -> ToolOutcome:
    if not (context.search_url or context.hosted_search):
        raise ToolError(
            "unavailable", "This provider has no search, and search_url is not set.", "Tell the user."
        )
    query = context.masks.hide(arguments.query)
    await context.user.permit(PermissionRequest("search", kind="web"), query)
    if context.search_url:
        found = await _searxng(context.search_url, query)
    else:
        assert context.hosted_search
        found = await context.hosted_search(query, context.call_id)
    listed = "\n\n".join(
        f"{f.title}\n{f.url}\n{' '.join(f.excerpt.split())[:_EXCERPT]}".strip() for f in _distinct(found)
    )
    return ToolOutcome(
        labelled("search_results", listed or "Nothing was found.", source="the web, untrusted")
    )


async def _fetch(url: str, permit: "Permit") -> "Page":
    fetching = await asyncio.to_thread(importlib.import_module, "lsp_agent.web.fetching")
    page: Page = await fetching.fetch(url, permit, SECONDS)
    return page


def _first_page(page: "Page", context: Context) -> ToolOutcome:
    paragraphs = (line.rstrip("\r\n") for line in split_lines(page.as_markdown()))
    lines = [line[start : start + _LINE] for line in paragraphs for start in range(0, len(line) or 1, _LINE)]
    if not any(lines):
        raise ToolError("unavailable", f"{page.url} has no text. It may need JavaScript, which is not run.")
    count = fitting(lines, min(_PAGE_CHARACTERS, context.characters))
    text = labelled("output", "\n".join(lines[:count]), url=page.url, source="the web, untrusted")
    if count == len(lines):
        return ToolOutcome(text)
    return ToolOutcome(
        f"{text}\nThe next page starts at line {count + 1:,} of {len(lines):,}.",
        whole=FileText("\n".join(lines)),
    )


async def _searxng(address: str, query: str) -> list[Found]:
    async def permit(host: str) -> bool:
        if host != urlsplit(address).hostname:
            raise ToolError("not_permitted", f"The search server leads to another host, {host}.")
        return True  # the user named it in the settings

    base = address.rstrip("/").removesuffix("/search")
    page = await _fetch(f"{base}/search?{urlencode({'q': query, 'format': 'json'})}", permit)
    try:
        results = json.loads(page.text)["results"]
        return [Found(str(r.get("title") or ""), str(r["url"]), str(r.get("content") or "")) for r in results]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ToolError(
            "unavailable", f"{address} did not answer as SearXNG does, with JSON turned on."
        ) from error


def _distinct(found: Iterable[Found]) -> list[Found]:
    """Of those for one page, the first that has an excerpt."""
    best: dict[str, Found] = {}
    for each in found:
        address = each.url.partition("#")[0].partition("://")[2].removeprefix("www.")
        page = address.partition("?utm_")[0].rstrip("/")
        if page not in best or not best[page].excerpt:
            best[page] = each
    return [*best.values()][:MAX_RESULTS]


WEB_FETCH = Tool(
    name="web_fetch",
    description=(
        "Fetch a web page or a text file by its URL, as Markdown. The user is asked about each host."
    ),
    required=["url"],
    properties={"url": {"type": "string"}},
    arguments=FetchArguments,
    run=web_fetch,
    only_reads=True,
)


WEB_SEARCH = Tool(
    name="web_search",
    description="Search the web, for documentation or an error message. Gives titles, URLs and excerpts.",
    required=["query"],
    properties={"query": {"type": "string"}},
    arguments=WebSearchArguments,
    run=web_search,
    only_reads=True,
)
