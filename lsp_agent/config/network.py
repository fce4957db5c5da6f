"""How to reach an address from this machine: through which proxy, and trusting whom. These calls block."""

import os
import ssl
import urllib.request
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import TypedDict
from urllib.parse import urlsplit

# Where a company has set up its certificate authority for other tools.
_MORE_CERTIFICATES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Route(TypedDict):
    """Options for an HTTP client."""

    proxy: str | None
    verify: ssl.SSLContext
    trust_env: bool


def route_to(url: str) -> Route:
    return {"proxy": proxy_for(url), "verify": trusted_certificates(), "trust_env": False}


def trusted_certificates() -> ssl.SSLContext:
    """The system's trust store, or SSL_CERT_FILE and SSL_CERT_DIR. Raises `OSError`."""
    return _certificates(*map(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR", *_MORE_CERTIFICATES)))


@lru_cache(maxsize=1)  # loading them takes a fifth of a second
def _certificates(*_variables: str | None) -> ssl.SSLContext:
    import httpx2

    context = httpx2.create_ssl_context()
    for file in filter(None, map(os.environ.get, _MORE_CERTIFICATES)):
        with suppress(OSError):  # it was set for another tool, and may be long gone
            context.load_verify_locations(file)
    return context


def proxy_for(url: str) -> str | None:
    """By the proxy variables, or else the system's settings. Loopback never has one."""
    parts = urlsplit(url)
    host, proxies = parts.hostname or "", urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_loopback(host) or urllib.request.proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    if any(_names(entry.strip(), host) for entry in proxies.get("no", "").split(",")):
        return None
    return proxy.replace("socks://", "socks5://") if "://" in proxy else f"http://{proxy}"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified
    return f".{host.lower().rstrip('.')}".endswith(".localhost")


def _names(entry: str, host: str) -> bool:
    """The forms of NO_PROXY that curl knows, and Python's library does not."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    return entry == "*" or (entry.startswith("*.") and host.endswith(entry[1:].lower()))
