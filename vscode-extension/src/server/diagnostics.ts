import * as vscode from "vscode";
import type { Connection } from "./connection";

const BATCH_MILLISECONDS = 200;
const MAX_PER_FILE = 200;

/** Tells the server what the editor's other servers and extensions report. */
export function forwardDiagnostics(server: Connection): vscode.Disposable {
  const changed = new Map<string, vscode.Uri>();
  let timer: NodeJS.Timeout | undefined;

  function flush(): void {
    for (const [name, uri] of changed) {
      const gravestFirst = vscode.languages.getDiagnostics(uri).toSorted((a, b) => a.severity - b.severity);
      void server.notify("lspAgent/diagnostics", (client) => ({
        uri: name,
        diagnostics: client.code2ProtocolConverter.asDiagnosticsSync(gravestFirst.slice(0, MAX_PER_FILE)),
      }));
    }
    changed.clear();
    timer = undefined;
  }

  function queue(uris: readonly vscode.Uri[]): void {
    for (const uri of uris) if (uri.scheme === "file") changed.set(uri.toString(), uri);
    timer ??= setTimeout(flush, BATCH_MILLISECONDS);
  }

  return vscode.Disposable.from(
    vscode.languages.onDidChangeDiagnostics(({ uris }) => queue(uris)),
    server.onDidChangeState((state) => {
      if (state === "running") queue(vscode.languages.getDiagnostics().map(([uri]) => uri));
    }),
    { dispose: () => clearTimeout(timer) },
  );
}
