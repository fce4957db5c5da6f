/** The pending reviews, as the server last sent them, and where their hunks stand in each kind of document. */
import * as vscode from "vscode";
import { Owner } from "../owner";
import type { FileView, HunkView, ReviewView } from "../protocol";
import type { Connection } from "../server/connection";

/** Read-only documents: both sides of a file interleaved, and each side alone. */
export const SCHEMES = {
  review: "lsp-agent-review",
  before: "lsp-agent-before",
  after: "lsp-agent-after",
} as const;

export interface PendingFile {
  review: ReviewView;
  file: FileView;
}

export interface PendingHunk extends PendingFile {
  hunk: HunkView;
}

/** A hunk in one document, where it takes `length` lines from `line`. */
export interface PlacedHunk extends PendingHunk {
  line: number;
  length: number;
}

export class Reviews extends Owner {
  private readonly bySession = new Map<string, ReviewView>();
  private readonly changed = this.own(new vscode.EventEmitter<void>());
  readonly onDidChange = this.changed.event;

  constructor(server: Connection) {
    super();
    this.own(
      server.on("lspAgent/review", (review) => {
        if (review.files.length > 0) this.bySession.set(review.session, review);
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
    return this.all.flatMap((review) => review.files.map((file) => ({ review, file })));
  }

  get hunks(): PendingHunk[] {
    return this.files.flatMap((pending) => pending.file.hunks.map((hunk) => ({ ...pending, hunk })));
  }

  of(session: string): ReviewView | undefined {
    return this.bySession.get(session);
  }

  /** What is pending in the user's own document, or in one of ours. */
  filesAt(uri: vscode.Uri): PendingFile[] {
    return this.files.filter((pending) =>
      uri.scheme === "file"
        ? vscode.Uri.parse(pending.file.uri).fsPath === uri.fsPath
        : uri.query === identity(pending),
    );
  }

  hunksAt(uri: vscode.Uri): PlacedHunk[] {
    return this.filesAt(uri)
      .flatMap((pending) => place(pending, uri.scheme))
      .sort((a, b) => a.line - b.line);
  }
}

/** It keeps the file's name, so that the document has the file's language. */
export function virtualUri(side: keyof typeof SCHEMES, pending: PendingFile): vscode.Uri {
  const { action, uri, path } = pending.file;
  const name =
    side === "before" && action === "rename"
      ? vscode.workspace.asRelativePath(vscode.Uri.parse(uri), false)
      : path;
  return vscode.Uri.from({
    scheme: SCHEMES[side],
    path: `/${name.replace(/^\/+/, "")}`,
    query: identity(pending),
  });
}

export function hunkKey({ review, hunk }: PendingHunk): string {
  return `${review.session} ${hunk.id}`;
}

export function verdictOn({ review, hunk }: PendingHunk): string {
  if (hunk.conflict) return "conflict: you changed these lines, so it can only be rejected";
  return hunk.tested ? `${review.label} · ${hunk.tested}` : review.label;
}

function identity({ review, file }: PendingFile): string {
  return JSON.stringify([review.session, file.path, file.action === "delete"]);
}

function place(pending: PendingFile, scheme: string): PlacedHunk[] {
  let shift = 0;
  return pending.file.hunks.map((hunk) => {
    const [removed, added] = [hunk.oldLines.length, hunk.newLines.length];
    const length =
      scheme === SCHEMES.review
        ? removed + added
        : scheme === SCHEMES.after && !hunk.conflict
          ? added
          : removed;
    const line = hunk.line + shift;
    shift += length - removed;
    return { ...pending, hunk, line, length };
  });
}
