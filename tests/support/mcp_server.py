"""A small MCP server that can misbehave, on standard I/O or behind OAuth on loopback.

python mcp_server.py [QUIRK ...]
"""

import json
import os
import subprocess
import sys
import time
from urllib.parse import parse_qs, urlsplit

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOLS = [
    *(
        {"name": f"tool{n}", "description": f"Does chore number {n}.", "inputSchema": SCHEMA}
        for n in range(196)
    ),
    *({"name": name, "inputSchema": {"type": "object"}} for name in ("crash", "hang", "flood")),
    {"name": "getTicket", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}},
]


def respond(message, quirks=()):
    params = message.get("params") or {}
    match message["method"], params.get("name"):
        case "initialize", _:
            about = {"name": "test", "version": "1"}
            offered = {"tools": {}, "resources": {}}
            result = {"protocolVersion": "2025-06-18", "capabilities": offered, "serverInfo": about}
            result["instructions"] = "Ticket ids start with T."
        case "tools/list", _ if "unlisted" not in quirks:
            start = int(params.get("cursor") or 0)
            result = {"tools": TOOLS[start : start + 50]} | (
                {"nextCursor": str(start + 50)} if start < 150 else {}
            )
        case "tools/call", "crash":
            os._exit(1)
        case "tools/call", "hang":
            return None
        case "tools/call", "tool195":  # it answers with the result that it is given
            result = json.loads(params["arguments"]["text"])
        case "tools/call", name:
            said = (
                "line\n" * 100_000
                if name == "flood"
                else f"{params['arguments']['text']} {os.environ.get('GREETING')}"
            )
            result = {"content": [{"type": "text", "text": said}]}
        case "tools/list" | "resources/list", _:
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32603, "message": "It broke"}}
        case _:
            return {
                "jsonrpc": "2.0",
                "id": message["id"],
                "error": {"code": -32601, "message": "No such method"},
            }
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def behind_oauth(request):
    """For `web_server`."""
    base, url = f"http://{request.headers['Host']}", urlsplit(request.path)
    if url.path.startswith("/.well-known/oauth-protected-resource"):
        return {"resource": f"{base}/mcp", "authorization_servers": [base]}
    if url.path == "/.well-known/oauth-authorization-server":
        endpoints = {
            f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token", "registration")
        }
        ways = {
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"],
        }
        return {"issuer": base, "response_types_supported": ["code"], **endpoints, **ways}
    if url.path == "/registration":
        return (
            201,
            {"Content-Type": "application/json"},
            json.dumps({**json.loads(request.body), "client_id": "us"}),
        )
    if url.path == "/authorization":
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        return 302, {"Location": f"{query['redirect_uri']}?code=granted&state={query['state']}"}, ""
    if url.path == "/token":
        return {"access_token": "let-me-in", "token_type": "Bearer", "expires_in": 3600}
    if request.headers.get("Authorization") != "Bearer let-me-in":
        return (
            401,
            {"WWW-Authenticate": f'Bearer resource_metadata="{base}/.well-known/oauth-protected-resource"'},
            "",
        )
    if request.command != "POST":
        return 405, {}, ""
    return respond(message) if "id" in (message := json.loads(request.body)) else (202, {}, "")


def serve_the_latest_protocol():
    """By the SDK's own server. Calling its one tool brings another."""
    import anyio
    from mcp.server import MCPServer
    from mcp.server.mcpserver import Context

    server = MCPServer("test")

    @server.tool()
    async def unlock(context: Context) -> str:
        server.add_tool(lambda: "Unlocked.", name="later")
        await context.notify_tools_changed()
        await anyio.wait_all_tasks_blocked()  # so that the news goes out before the result
        return "Done."

    server.run()


if __name__ == "__main__" and "latest" in sys.argv:
    serve_the_latest_protocol()
elif __name__ == "__main__":
    print("A banner that is no JSON.", flush=True)
    if file := os.environ.get("PIDS"):
        with open(file, "a") as pids:  # noqa: PTH123
            print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid, file=pids)
    while (gate := os.environ.get("GATE")) and not os.path.exists(gate):  # noqa: PTH110
        time.sleep(0.02)
    for line in sys.stdin:
        if "id" in (asked := json.loads(line)) and (answer := respond(asked, sys.argv)):
            print(json.dumps(answer), flush=True)
    if "PIDS" in os.environ:
        time.sleep(600)  # it does not take the hint of a closed input
