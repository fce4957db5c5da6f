/** The review document: a read-only copy of a file, with each hunk's new lines under its old ones. */
import * as vscode from "vscode";
import { Owner } from "../owner";
import type { Connection } from "../server/connection";
import { withoutIcons } from "../text";
import { hunkKey, type PlacedHunk, type Reviews, SCHEMES, verdictOn } from "./store";

export class ReviewDocuments extends Owner {
  private readonly textChanged = this.own(new vscode.EventEmitter<vscode.Uri>());

  constructor(
    private readonly server: Connection,
    private readonly reviews: Reviews,
  ) {
    super();
    for (const scheme of Object.values(SCHEMES)) {
      this.own(
        vscode.workspace.registerTextDocumentContentProvider(scheme, {
          onDidChange: this.textChanged.event,
          provideTextDocumentContent: (uri) => this.text(uri),
        }),
      );
    }
    this.own(
      vscode.languages.registerCodeLensProvider(
        { scheme: SCHEMES.review },
        {
          onDidChangeCodeLenses: reviews.onDidChange,
          provideCodeLenses: ({ uri }) => reviews.hunksAt(uri).flatMap(lenses),
        },
      ),
    );
    // Its tab would otherwise look like the file's own.
    this.own(
      vscode.window.registerFileDecorationProvider({
        provideFileDecoration: ({ scheme }) =>
          scheme === SCHEMES.review ? new vscode.FileDecoration("±", "Agent's edit") : undefined,
      }),
    );
    this.own(reviews.onDidChange(() => this.refresh()));
  }

  private async text(uri: vscode.Uri): Promise<string> {
    const [pending] = this.reviews.filesAt(uri);
    if (!pending) return "";
    const { review, file } = pending;
    const { before, after } = await this.server.request("lspAgent/preview", {
      session: review.session,
      path: file.path,
      action: file.action,
    });
    if (uri.scheme !== SCHEMES.review) return uri.scheme === SCHEMES.before ? before : after;
    const lines = before.split(/\r\n|\r|\n/);
    return file.hunks
      .reduceRight((text, { line, oldLines, newLines }) => {
        const end = line + oldLines.length;
        return text.slice(0, end).concat(newLines, text.slice(end));
      }, lines)
      .join("\n");
  }

  private async refresh(): Promise<void> {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme !== "file" && this.reviews.filesAt(uri).length > 0) this.textChanged.fire(uri);
    }
    const isDecided = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputText &&
      input.uri.scheme === SCHEMES.review &&
      this.reviews.filesAt(input.uri).length === 0;
    await vscode.window.tabGroups.close(
      vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.filter(isDecided)),
      true,
    );
  }
}

function lenses(placed: PlacedHunk): vscode.CodeLens[] {
  const range = new vscode.Range(placed.line, 0, placed.line, 0);
  const lens = (title: string, command: string) =>
    new vscode.CodeLens(range, { title, command, arguments: [hunkKey(placed)] });
  const subject = placed.file.action === "edit" ? "" : `${placed.file.title} · `;
  return [
    ...(placed.hunk.conflict ? [] : [lens("$(check) Accept", "lsp-agent.acceptHunk")]),
    lens("$(close) Reject", "lsp-agent.rejectHunk"),
    lens("$(comment) Comment", "lsp-agent.commentOnHunk"),
    ...(placed.hunk.untestedLines.length > 0
      ? [lens("$(beaker) Add a test for this", "lsp-agent.addTest")]
      : []),
    lens(withoutIcons(subject + verdictOn(placed)), ""),
  ];
}
