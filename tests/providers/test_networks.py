"""Company networks: proxies, and a private certificate authority. Every server here is the test's own."""

import socket
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest

from lsp_agent.config.network import proxy_for
from lsp_agent.core.errors import ToolError
from lsp_agent.web.fetching import fetch
from tests.support.environment import program
from tests.support.model_server import say
from tests.support.proxies import proxy_to
from tests.support.web_server import web_server


@pytest.fixture(autouse=True)
def only_the_proxy_knows_names(monkeypatch):
    look_up = socket.getaddrinfo

    def numbers_only(host, port, family=0, type=0, proto=0, flags=0):
        return look_up(host, port, family, type, proto, flags | socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", numbers_only)


async def public_only(host):
    return False


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5")])
async def test_a_model_is_reached_through_the_proxy_unless_it_is_on_loopback(
    converse, server, api, monkeypatch, variable, scheme
):
    server.script(say("Far."), say("Near."))
    with proxy_to(urlsplit(server.url).port) as proxy:
        monkeypatch.setenv(variable, f"{scheme}://{proxy.address}")
        monkeypatch.setenv("NO_PROXY", "fd00::/8,[::1],,.corp")
        far = await converse(api, base_url=server.base_url(api).replace("127.0.0.1", "models.test"))
        near = await converse(api)

        assert [(await chat.send("Go")).result.text for chat in (far, near)] == ["Far.", "Near."]
    assert proxy.hosts == ["models.test"]


@pytest.mark.parametrize(
    ("listed", "url"),
    [
        ("", "https://[::1]:8/"),
        ("", "https://api.localhost/"),
        ("10.0.0.0/8", "https://10.1.2.3/"),
        ("fd00::/8", "https://[fd00::5]/"),
        ("a.test, *.corp.test", "https://llm.corp.test:8443/"),
        ("corp.test", "https://llm.corp.test/"),
        ("a.test,*", "https://b.test/"),
    ],
)
def test_no_proxy_holds_in_the_forms_that_people_write(monkeypatch, listed, url):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", listed)

    assert proxy_for(url) is None
    assert proxy_for("https://notcorp.test/") == (None if listed.endswith("*") else "http://proxy.test:3128")


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
async def test_a_page_is_fetched_behind_a_proxy_with_a_private_authority(tmp_path, monkeypatch, variable):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=docs.test"
    names = ["-addext", "subjectAltName=DNS:docs.test", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    def page(request):
        moved = {"/in": "https://wiki.corp/", "/here": "http://127.0.0.1:1/"}.get(request.path)
        return (302, {"Location": moved}, "") if moved else (200, {}, "The manual.")

    with web_server(page, tls) as site, proxy_to(site.server_port) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://{proxy.address}")
        with pytest.raises(ToolError, match="certificate"):
            await fetch("https://docs.test/", public_only, 30)
        monkeypatch.setenv(variable, str(certificate))

        assert (await fetch("https://docs.test/", public_only, 30)).text == "The manual."
        for path in ("in", "here"):
            with pytest.raises(ToolError, match="is a private address"):
                await fetch(f"https://docs.test/{path}", public_only, 30)
    assert set(proxy.hosts) == {"docs.test"}
