"""A proxy on loopback that speaks HTTP and SOCKS 5. Whatever host it is asked for, it leads to one port."""

import re
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def proxy_to(port):
    """`hosts` lists what it was asked for."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            client, first = self.request, self.request.recv(2**16)
            if first[0] == 5:
                client.sendall(b"\5\0")
                wanted = client.recv(300)
                server.hosts.append(wanted[5:-2].decode())
                client.sendall(b"\5\0\0\1" + bytes(6))
                first = b""
            elif first.startswith(b"CONNECT "):
                server.hosts.append(first.split()[1].decode().rpartition(":")[0])
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                first = b""
            else:
                address = re.search(rb"http://([^/:]+)[:\d]*", first)
                server.hosts.append(address[1].decode())
                first = first.replace(address[0], b"", 1)
            with socket.create_connection(("127.0.0.1", port)) as target, suppress(ConnectionError):
                target.sendall(first)
                while True:
                    ready = select.select([client, target], [], [])[0][0]
                    if not (data := ready.recv(2**16)):
                        return
                    (target if ready is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.hosts = True, []
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()
