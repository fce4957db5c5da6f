/** The pending reviews, as the server last sent them. */
import * as vscode from "vscode";
import { Owner } from "../owner";
import type { FileView, HunkView, ReviewView } from "../protocol";
import type { Connection } from "../server/connection";

/** Our documents: both sides of a file interleaved, each side alone, and the proposal for the user to edit. */
export const SCHEMES = {
  review: "lsp-agent-review",
  before: "lsp-agent-before",
  after: "lsp-agent-after",
  proposal: "lsp-agent-proposal",
} as const;

export interface PendingFile {
  review: ReviewView;
  file: FileView;
}

export interface PendingHunk extends PendingFile {
  hunk: HunkView;
}

export class Reviews extends Owner {
  private readonly bySession = new Map<string, ReviewView>();
  private readonly changed = this.own(new vscode.EventEmitter<void>());
  readonly onDidChange = this.changed.event;

  constructor(server: Connection) {
    super();
    this.own(
      server.on("lspAgent/review", (review) => {
        if (review.files.length > 0) this.bySession.set(review.session, byCell(review));
        else this.bySession.delete(review.session);
        this.changed.fire();
      }),
    );
    this.own(
      server.onDidChangeState((state) => {
        if (state === "running") return;
        this.bySession.clear();
        this.changed.fire();
      }),
    );
  }

  get all(): ReviewView[] {
    return [...this.bySession.values()];
  }

  get files(): PendingFile[] {
    return this.all.flatMap(filesOf);
  }

  get hunks(): PendingHunk[] {
    return this.files.flatMap(hunksOf);
  }

  of(session: string): ReviewView | undefined {
    return this.bySession.get(session);
  }

  /** What is pending in the user's own document, or in one of ours. */
  filesAt(uri: vscode.Uri): PendingFile[] {
    return this.files.filter((pending) => {
      if (uri.scheme === "file")
        return !isByCell(pending.file) && vscode.Uri.parse(pending.file.uri).fsPath === uri.fsPath;
      return uri.query === identity(uri.scheme, pending);
    });
  }
}

/** A notebook is reviewed as the text of its cells. */
function byCell(review: ReviewView): ReviewView {
  const files = review.files.map((file) => (isByCell(file) ? { ...file, hunks: file.cellHunks } : file));
  return { ...review, files };
}

export function isByCell(file: FileView): boolean {
  return file.cellHunks.length > 0;
}

export function filesOf(review: ReviewView): PendingFile[] {
  return review.files.map((file) => ({ review, file }));
}

export function hunksOf(pending: PendingFile): PendingHunk[] {
  return pending.file.hunks.map((hunk) => ({ ...pending, hunk }));
}

/** It keeps the file's name, so that the document has the file's language. Most notebooks are Python. */
export function virtualUri(side: keyof typeof SCHEMES, pending: PendingFile): vscode.Uri {
  const { action, uri, path } = pending.file;
  const name =
    side === "before" && action === "rename"
      ? vscode.workspace.asRelativePath(vscode.Uri.parse(uri), false)
      : path;
  return vscode.Uri.from({
    scheme: SCHEMES[side],
    path: `/${name.replace(/^\/+/, "")}${isByCell(pending.file) ? ".py" : ""}`,
    query: identity(SCHEMES[side], pending),
  });
}

export function hunkKey({ review, hunk }: PendingHunk): string {
  return `${review.session} ${hunk.id}`;
}

/** The edits of all tasks to one file share its review document. */
function identity(scheme: string, { review, file }: PendingFile): string {
  const isShared = scheme === SCHEMES.review && file.action === "edit";
  return JSON.stringify(
    isShared ? [file.uri, isByCell(file)] : [review.session, file.path, file.action === "delete"],
  );
}
