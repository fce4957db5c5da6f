import * as vscode from "vscode";
import type { Connection } from "./connection";

const BATCH_MILLISECONDS = 200;
const MAX_PER_FILE = 200;
const TYPESCRIPT = ["vscode.typescript-language-features", "TypeScriptTeam.native-preview"];
const C_FAMILY = ["ms-vscode.cpptools", "llvm-vs-code-extensions.vscode-clangd"];
/** The extensions that check types, by language. Others are noticed by what they report. */
const SERVERS: Record<string, string[]> = {
  python: [
    "ms-pyright.pyright",
    "detachhead.basedpyright",
    "astral-sh.ty",
    "meta.pyrefly",
    "ms-python.mypy-type-checker",
  ],
  typescript: TYPESCRIPT,
  typescriptreact: TYPESCRIPT,
  javascript: TYPESCRIPT,
  javascriptreact: TYPESCRIPT,
  vue: ["Vue.volar"],
  svelte: ["svelte.svelte-vscode"],
  go: ["golang.go"],
  rust: ["rust-lang.rust-analyzer"],
  c: C_FAMILY,
  cpp: C_FAMILY,
};

function isServed(uri: vscode.Uri): boolean {
  const document = vscode.workspace.textDocuments.find((each) => each.uri.toString() === uri.toString());
  // Pylance reports no type errors unless it is told to.
  const mode = vscode.workspace
    .getConfiguration("python.analysis", uri)
    .get<string>("typeCheckingMode", "off");
  const pylance = document?.languageId === "python" && mode !== "off" ? ["ms-python.vscode-pylance"] : [];
  return [...(SERVERS[document?.languageId ?? ""] ?? []), ...pylance].some((id) =>
    vscode.extensions.getExtension(id),
  );
}

/** Tells the server what the editor's other servers and extensions report. */
export function forwardDiagnostics(server: Connection): vscode.Disposable {
  const changed = new Map<string, vscode.Uri>();
  let timer: NodeJS.Timeout | undefined;

  function flush(): void {
    for (const [name, uri] of changed) {
      const gravestFirst = vscode.languages.getDiagnostics(uri).toSorted((a, b) => a.severity - b.severity);
      void server.notify("lspAgent/diagnostics", (client) => ({
        uri: name,
        isServed: isServed(uri),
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
    vscode.workspace.onDidOpenTextDocument(({ uri }) => queue([uri])),
    server.onDidChangeState((state) => {
      if (state !== "running") return;
      queue(vscode.languages.getDiagnostics().map(([uri]) => uri));
      queue(vscode.workspace.textDocuments.map(({ uri }) => uri));
    }),
    { dispose: () => clearTimeout(timer) },
  );
}
