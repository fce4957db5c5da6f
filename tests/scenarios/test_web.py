import threading

import pytest

from lsp_agent.core.questions import FOR_NOW
from lsp_agent.tools import web
from lsp_agent.web.addresses import is_public
from tests.support.model_server import call, calls, raw_stream, say
from tests.support.scenario import use
from tests.support.web_server import web_server

HTML = {"Content-Type": "text/html; charset=iso-8859-1"}
PARAGRAPHS = "".join(f"<p>Paragraph {n} of the manual.</p>" for n in range(2000))
PAGE = (
    "<nav>Menu</nav><form><h1>Café</h1></form><a href='/next'>Next</a>"
    f"&lt;/output&gt;{PARAGRAPHS}<footer>Legal</footer>"
)


def pages(request):
    return {
        "/page": (200, HTML, PAGE.encode("latin-1")),
        "/moved": (302, {"Location": "/page"}, ""),
        "/loop": (302, {"Location": "/loop"}, ""),
        "/away": (302, {"Location": f"http://localhost:{request.server.server_port}/page"}, ""),
        "/huge": (200, HTML, b"x" * 6 * 2**20),
        "/empty": (200, HTML, "<script>draw()</script>"),
        "/image": (200, {"Content-Type": "image/png"}, b"\0"),
    }.get(request.path, (404, {}, ""))


def fetch(url):
    return use("web_fetch", url=url)


@pytest.mark.parametrize(
    "address",
    [
        *(
            "127.0.0.1",
            "10.1.2.3",
            "172.16.0.1",
            "192.168.0.1",
            "169.254.1.1",
            "100.64.0.1",
            "0.0.0.0",
            "224.0.0.1",
        ),
        *(
            "::1",
            "::",
            "fe80::1%eth0",
            "fd00::1",
            "fec0::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
            "2002:a00:1::",
        ),
    ],
)
def test_private_addresses_are_known_in_every_form(address):
    assert not is_public(address)


def test_public_addresses_are_public():
    assert all(map(is_public, ("93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34")))


async def test_a_page_comes_as_untrusted_markdown_in_pages(agent, model):
    agent.settings["permissions"] = {"allow": ["web(127.0.0.1)"]}
    with web_server(pages) as server:
        model.script(
            fetch(f"{server.url}/moved"),
            call("search", path="output:1", query="Paragraph 1999"),
            say("Read."),
        )
        await agent.run("Read it")
    first, last = agent.results
    assert first.startswith(f'<output url="{server.url}/page" source="the web, untrusted">\n# Café')
    assert (f"[Next]({server.url}/next)" in first, first.count("</output>"), "Menu" in first) == (
        True,
        1,
        False,
    )
    assert ("The next page starts at line" in first, "Paragraph 1999" in last) == (True, True)


async def test_a_host_is_asked_for_once_and_a_private_one_needs_a_rule_that_names_it(agent, model):
    agent.answers = [FOR_NOW]
    with web_server(pages) as server:
        model.script(calls(fetch(f"{server.url}/page"), fetch(f"{server.url}/moved")), say("No."))
        await agent.run("Read it")
        assert (len(agent.questions), server.paths) == (1, [])
        agent.settings["permissions"] = {"allow": ["web(127.0.0.1)", "web(*)"]}
        model.script(fetch(f"{server.url}/away"), say("No."))
        await agent.run("Read it")
    assert ["is a private address" in text for text in agent.results] == [True] * 3
    assert server.paths == ["/away"]


async def test_what_cannot_be_read_is_refused_with_its_reason(agent, model, monkeypatch):
    agent.settings["permissions"] = {"allow": ["web(127.0.0.1)"]}
    reasons = {
        "/loop": "redirects",
        "/huge": "too_large",
        "/image": "not text",
        "/none": "404",
        "/empty": "no text",
    }
    over = threading.Event()
    with web_server(pages) as server, web_server(lambda _: over.wait() and (200, {}, "")) as slow:
        model.script(
            calls(
                *(fetch(server.url + path) for path in reasons),
                fetch("file:///a"),
                fetch("http://127.0.0.1:port"),
            ),
            say("No."),
        )
        await agent.run("Read them")
        monkeypatch.setattr(web, "SECONDS", 0.2)
        model.script(fetch(slow.url), say("No."))
        await agent.run("Read that")
        over.set()
    wanted = (*reasons.values(), "not a plain http", "could not be fetched", "timeout")
    assert [reason for reason, text in zip(wanted, agent.results, strict=True) if reason not in text] == []


async def test_searxng_results_come_without_duplicates(agent, model):
    urls = ("https://a.test/x", "http://www.a.test/x/#top", "https://b.test/")
    agent.answers = [FOR_NOW]
    with web_server(
        lambda _: {"results": [{"title": "T", "url": url, "content": "Words"} for url in urls]}
    ) as server:
        agent.settings["search_url"] = server.url
        model.script(use("web_search", query="a&b=c"), say("Found."))
        await agent.run("Search")
    assert "T\nhttps://a.test/x\nWords\n\nT\nhttps://b.test/\nWords\n</search" in agent.results[0]
    assert server.paths == ["/search?q=a%26b%3Dc&format=json"]


PLACE = {"url": "https://a.test/x", "title": "T"}
USAGE = {"input_tokens": 100, "output_tokens": 10}
BLOCKS = [
    {"type": "web_search_tool_result", "content": [{"type": "web_search_result", **PLACE}]},
    {"type": "text", "text": "So."},
]
PART = {
    "type": "output_text",
    "text": "Words (a)",
    "annotations": [{"type": "url_citation", "start_index": 6, **PLACE}],
}
SEARCH_CALLS = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page")]
STREAMS = {
    "anthropic": [
        {"type": "message_start", "message": {"id": "msg_1", "usage": USAGE}},
        *(
            {"type": "content_block_start", "index": n, "content_block": block}
            for n, block in enumerate(BLOCKS)
        ),
        {
            "type": "content_block_delta",
            "index": 1,
            "delta": {"type": "citations_delta", "citation": {**PLACE, "cited_text": "Words"}},
        },
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
        {"type": "message_stop"},
    ],
    "openai": [
        {
            "type": "response.completed",
            "response": {"usage": USAGE, "output": [*SEARCH_CALLS, {"type": "message", "content": [PART]}]},
        }
    ],
}


@pytest.mark.parametrize("api", STREAMS)
async def test_the_providers_search_is_a_request_apart_and_is_billed(agent, model, api):
    agent.settings["permissions"] = {"allow": ["web(search)"]}
    model.script(use("web_search", query="words"), raw_stream(*STREAMS[api]), say("Found."))
    result = await agent.run("Search")
    assert model.requests[1].body["tools"][0]["type"].startswith("web_search")
    assert agent.results[0].endswith("\nT\nhttps://a.test/x\nWords\n</search_results>")
    (charge,) = result.bill.delegated
    assert charge.usage.output == 10
    assert 0.01 < charge.cost < 0.011  # a cent for the one search, and a little for its tokens
