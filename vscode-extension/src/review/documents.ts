/** The review document: a read-only copy of a file, with each hunk's new lines under its old ones. */
import * as vscode from "vscode";
import { Owner } from "../owner";
import type { Connection } from "../server/connection";
import { interleaved } from "./layout";
import { hunksOf, isByCell, type Reviews, SCHEMES } from "./store";

export class ReviewDocuments extends Owner {
  private readonly textChanged = this.own(new vscode.EventEmitter<vscode.Uri>());

  constructor(
    private readonly server: Connection,
    private readonly reviews: Reviews,
  ) {
    super();
    for (const scheme of [SCHEMES.review, SCHEMES.before, SCHEMES.after]) {
      this.own(
        vscode.workspace.registerTextDocumentContentProvider(scheme, {
          onDidChange: this.textChanged.event,
          provideTextDocumentContent: (uri) => this.text(uri),
        }),
      );
    }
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
    const files = this.reviews.filesAt(uri);
    const [pending] = files;
    if (!pending) return "";
    const { review, file } = pending;
    const { before, after } = await this.server.request("lspAgent/preview", {
      session: review.session,
      path: file.path,
      action: file.action,
      cells: isByCell(file),
    });
    if (uri.scheme !== SCHEMES.review) return uri.scheme === SCHEMES.before ? before : after;
    return interleaved(before, files.flatMap(hunksOf));
  }

  private async refresh(): Promise<void> {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme !== "file" && uri.scheme !== SCHEMES.proposal && this.reviews.filesAt(uri).length > 0)
        this.textChanged.fire(uri);
    }
    // The user may be typing in the active proposal, whose review a follow-up has only withdrawn.
    const active = vscode.window.activeTextEditor?.document.uri.toString();
    const isSpared = (uri: vscode.Uri) => uri.scheme === SCHEMES.proposal && uri.toString() === active;
    await closeTabs((uri) => this.reviews.filesAt(uri).length === 0 && !isSpared(uri));
  }
}

/** Closes review documents and proposals, unless they hold unsaved text. */
export async function closeTabs(isMeant: (uri: vscode.Uri) => boolean): Promise<void> {
  const isClosed = ({ input, isDirty }: vscode.Tab) =>
    input instanceof vscode.TabInputText &&
    (input.uri.scheme === SCHEMES.review || input.uri.scheme === SCHEMES.proposal) &&
    !isDirty &&
    isMeant(input.uri);
  await vscode.window.tabGroups.close(
    vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.filter(isClosed)),
    true,
  );
}
