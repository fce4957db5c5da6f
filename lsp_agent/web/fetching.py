"""One GET, with limits on its size, its time and where it may lead. Importing this loads the HTTP client."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import html_to_markdown
import httpx2

from lsp_agent import __version__
from lsp_agent.config.network import Route, route_to
from lsp_agent.core.errors import ToolError
from lsp_agent.web.addresses import is_public

MAX_BYTES = 5 * 2**20
MAX_REDIRECTS = 5
_INTRANET = (".corp", ".home.arpa", ".internal", ".intranet", ".lan", ".local", ".localdomain", ".private")
_HEADERS = {"User-Agent": f"lsp-agent/{__version__}", "Accept": "text/markdown, text/html, */*;q=0.5"}
_AROUND_THE_TEXT = [
    "nav",
    "footer",
    "aside",
    "[role=navigation]",
    "[role=banner]",
    "[role=contentinfo]",
]
Permit = Callable[[str], Awaitable[bool]]
"""Given a host, raises `ToolError` or says whether it may have a private address."""


@dataclass(frozen=True)
class Page:
    url: str
    kind: str
    text: str

    def as_markdown(self) -> str:
        """This takes a while for a long page."""
        if "html" not in self.kind:
            return self.text
        options = html_to_markdown.ConversionOptions(
            preprocessing=html_to_markdown.PreprocessingOptions(remove_forms=False),  # some hold all the page
            base_url=self.url,
            skip_images=True,
            extract_metadata=False,
            exclude_selectors=_AROUND_THE_TEXT,
        )
        return (html_to_markdown.convert(self.text, options).content or "").strip()


async def fetch(address: str, permit: Permit, seconds: float) -> Page:
    try:
        url = httpx2.URL(address)
        for _ in range(MAX_REDIRECTS + 1):
            if url.scheme not in ("http", "https") or not url.host or url.userinfo:
                raise ToolError("invalid_arguments", f"{url} is not a plain http or https address.")
            host = url.raw_host.decode().rstrip(".")
            may_be_private = await permit(host)  # before its name is even looked up
            async with asyncio.timeout(seconds):
                route = await asyncio.to_thread(route_to, str(url))
                addresses = await _resolved(
                    host, may_be_private=may_be_private, has_proxy=bool(route["proxy"])
                )
                found = await _get(url, addresses, route)
            if isinstance(found, Page):
                return found
            url = url.join(found)
    except TimeoutError as error:
        raise ToolError("timeout", f"{address} took over {seconds:g} seconds.") from error
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, OverflowError) as error:
        why = str(error) or type(error).__name__
        raise ToolError("unavailable", f"{address} could not be fetched: {why}.") from error
    raise ToolError("unavailable", f"{address} redirects more than {MAX_REDIRECTS} times.")


async def _resolved(host: str, *, may_be_private: bool, has_proxy: bool) -> list[str]:
    """Where to connect. A proxy is given the name, which it may be alone in resolving."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        addresses = [*dict.fromkeys(str(entry[4][0]) for entry in found)]
        is_private = not all(map(is_public, addresses))
    except socket.gaierror:
        if not has_proxy:
            raise
        is_private = "." not in host or host.endswith(_INTRANET)
    if is_private and not may_be_private:
        raise ToolError(
            "not_permitted", f"{host} is a private address.", f"Only a rule allow web({host}) opens it."
        )
    return [host] if has_proxy else addresses


async def _get(url: httpx2.URL, addresses: list[str], route: Route) -> Page | str:
    """The page, or where it has moved. It goes to the address that was checked, not to a second look-up."""
    headers = {**_HEADERS, "Host": url.netloc.decode()}
    extensions = {"sni_hostname": url.raw_host.decode()}
    async with await asyncio.to_thread(httpx2.AsyncClient, **route, timeout=None) as client:
        try:
            async with client.stream(
                "GET", url.copy_with(host=addresses[0]), headers=headers, extensions=extensions
            ) as response:
                return (
                    response.headers["location"]
                    if response.has_redirect_location
                    else await _read(url, response)
                )
        except httpx2.ConnectError:
            if not addresses[1:]:
                raise
    return await _get(url, addresses[1:], route)


async def _read(url: httpx2.URL, response: httpx2.Response) -> Page:
    kind = response.headers.get("content-type", "text/plain").partition(";")[0].strip().lower()
    if not response.is_success:
        raise ToolError("unavailable", f"{url} answered {response.status_code} {response.reason_phrase}.")
    if not (kind.startswith("text/") or kind.endswith(("json", "xml", "yaml", "javascript", "toml"))):
        raise ToolError("binary", f"{url} is {kind}, not text.")
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > MAX_BYTES:
            raise ToolError("too_large", f"{url} is over the limit of {MAX_BYTES:,} bytes.")
    try:
        return Page(str(url), kind, data.decode(response.encoding or "utf-8", "replace"))
    except LookupError:  # a codec that is no character set
        return Page(str(url), kind, data.decode("utf-8", "replace"))
