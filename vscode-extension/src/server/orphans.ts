import * as vscode from "vscode";
import type { Connection } from "./connection";

/** VS Code keeps a document open for minutes after its file has gone, and the server would still see the file. */
export function reportOrphans(server: Connection): vscode.Disposable {
  async function report(document: vscode.TextDocument): Promise<void> {
    const isGone = await vscode.workspace.fs.stat(document.uri).then(
      () => false,
      () => true,
    );
    if (isGone && !document.isDirty)
      await server.notify("lspAgent/orphaned", () => ({ uri: document.uri.toString() }));
  }

  function lookUnder(places: readonly vscode.Uri[]): void {
    for (const document of vscode.workspace.textDocuments) {
      const { scheme, path } = document.uri;
      if (scheme === "file" && places.some((place) => path.startsWith(place.path))) void report(document);
    }
  }

  const watcher = vscode.workspace.createFileSystemWatcher("**/*", true, true, false);
  return vscode.Disposable.from(
    watcher,
    watcher.onDidDelete((uri) => lookUnder([uri])),
    vscode.workspace.onDidDeleteFiles(({ files }) => lookUnder(files)),
    vscode.workspace.onDidRenameFiles(({ files }) => lookUnder(files.map(({ oldUri }) => oldUri))),
    server.onDidChangeState((state) => {
      if (state === "running") lookUnder(vscode.workspace.textDocuments.map(({ uri }) => uri));
    }),
  );
}
