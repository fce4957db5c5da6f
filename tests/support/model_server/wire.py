"""HTTP and server-sent events, on loopback."""

import contextlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

from tests.support.model_server import anthropic_api, chat_api, responses_api
from tests.support.model_server.steps import HttpError, RawStream

DIALECTS = {"/v1/messages": anthropic_api, "/v1/responses": responses_api, "/v1/chat/completions": chat_api}
POLL_SECONDS = 0.01


class Listener(ThreadingHTTPServer):
    def __init__(self, respond, routes):
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond = respond
        self.routes = routes
        self.closing = threading.Event()
        self.connections = []
        threading.Thread(target=self.serve_forever, args=(POLL_SECONDS,), daemon=True).start()

    def server_bind(self):
        # HTTPServer would look up its own host name, which takes seconds on some machines.
        TCPServer.server_bind(self)

    def process_request(self, request, client_address):
        self.connections.append(request)
        super().process_request(request, client_address)

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format, *args):
        """Tests read `requests` instead."""

    def handle(self):
        with contextlib.suppress(ConnectionError):  # a client may leave at any time
            super().handle()

    def do_GET(self):
        self._send_error(chat_api, HttpError(404))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        dialect = DIALECTS.get(self.server.routes.get(self.path, self.path))
        if dialect is None:
            self._send_error(chat_api, HttpError(404))
            return
        headers = {name.lower(): value for name, value in self.headers.items()} | {":path": self.path}
        step, events = self.server.respond(dialect, body, headers)
        if isinstance(step, HttpError):
            self._send_error(dialect, step)
        elif isinstance(step, RawStream):
            self._send_stream(step.events, step.content_type)
        else:
            self._send_stream(events, "text/event-stream", step.gate, cut=step.ending == "connection_cut")

    def _send_error(self, dialect, error):
        message = error.message or self.responses.get(error.status, ("Overloaded",))[0]
        data = json.dumps(dialect.error(error.status, message, error.code)).encode()
        self._start(
            error.status, {"Content-Type": "application/json", "Content-Length": len(data), **error.headers}
        )
        self.wfile.write(data)

    def _send_stream(self, events, content_type, gate=None, cut=False):
        self._start(200, {"Content-Type": content_type, "Transfer-Encoding": "chunked"})
        events = list(events) if gate else events
        for index, event in enumerate(events):
            data = _frame(event).encode()
            middle = len(data) // 2  # a network splits events anywhere, even inside a character
            for half in (data[:middle], data[middle:]):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(half), half))
            while gate and index == len(events) // 2 and not gate.wait(POLL_SECONDS):
                if self.server.closing.is_set():
                    self.close_connection = True
                    return
        if cut:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


def _frame(event):
    if isinstance(event, str):
        return event
    name = f"event: {event['type']}\n" if "type" in event else ""
    data = json.dumps(event, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()
    return f"{name}data: {data}\n\n"
