"""A language server that first repeats what it said of a file's earlier text, as real ones can under load.

No real checker does so on demand. It reports each line that holds "wrong".
"""

from lsprotocol import types
from pygls.lsp.server import LanguageServer

server, said = LanguageServer("late", "1"), {}


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def publish(params):
    document = params.text_document
    lines = (number for number, line in enumerate(document.text.splitlines()) if "wrong" in line)
    found = [
        types.Diagnostic(types.Range(types.Position(n, 0), types.Position(n, 1)), "Wrong") for n in lines
    ]
    fresh = types.PublishDiagnosticsParams(document.uri, found, document.version)
    server.text_document_publish_diagnostics(said.get(document.uri, fresh))
    said[document.uri] = fresh
    server.text_document_publish_diagnostics(fresh)


server.start_io()
