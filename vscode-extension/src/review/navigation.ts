/** Which view a review opens in, and moving between its hunks. */
import * as vscode from "vscode";
import { notify, Problem } from "../notifications";
import { Owner } from "../owner";
import type { FileView, ReviewView } from "../protocol";
import type { Changes } from "./changes";
import { MAX_LINES_IN_PLACE } from "./hunkBody";
import {
  hunkKey,
  type PendingFile,
  type PendingHunk,
  type PlacedHunk,
  type Reviews,
  SCHEMES,
  virtualUri,
} from "./store";

const TYPING_PAUSE_MILLISECONDS = 2000;

export class Navigation extends Owner {
  private lastTypedAt = 0;

  constructor(
    private readonly reviews: Reviews,
    private readonly changes: Changes,
  ) {
    super();
    this.own(reviews.onDidChange(() => this.tellMenus()));
    this.own(
      vscode.window.onDidChangeActiveTextEditor(() => {
        this.lastTypedAt = 0;
        this.tellMenus();
      }),
    );
    this.own(
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        const isUsers = document === vscode.window.activeTextEditor?.document && document.isDirty;
        if (isUsers && contentChanges.length > 0) this.lastTypedAt = Date.now();
      }),
    );
  }

  /** Shows a review that has just arrived. It never moves the cursor in the file that the user is editing. */
  async present(session: string): Promise<void> {
    const review = this.reviews.of(session);
    if (!review) return;
    const editor = vscode.window.activeTextEditor;
    const here = [this.hunkAtCursor(), ...this.hunksHere()].find((placed) => placed?.review === review);
    if (Date.now() - this.lastTypedAt < TYPING_PAUSE_MILLISECONDS) {
      const step = { title: "Review", command: "lsp-agent.reviewAll" };
      if (!here) await notify("normal", `The agent's edit is ready (${review.label}).`, [step]);
    } else if (editor && here && review.files.length === 1 && fitsInPlace(here.file)) {
      scrollTo(editor, here);
    } else {
      await this.open(review, review.files, { preserveFocus: true });
    }
  }

  async open(
    review: ReviewView,
    files: FileView[],
    options: vscode.TextDocumentShowOptions = {},
  ): Promise<void> {
    const [file] = files;
    if (!file) return;
    if (files.length > 1 || file.action === "rename") await this.changes.open(review);
    else await this.reveal(homeOf({ review, file }), file.hunks[0]?.id, options);
  }

  async openDocument(chosen: PendingHunk | undefined): Promise<void> {
    const pending = chosen ?? this.hunkAtCursor() ?? this.hunksHere()[0] ?? this.reviews.hunks[0];
    if (!pending) throw nothingToReview();
    if (pending.file.action === "rename") await this.changes.open(pending.review);
    else await this.reveal(virtualUri("review", pending), pending.hunk.id);
  }

  /** Goes to the next or the previous hunk, on into other files, and round at the end. */
  async step(direction: 1 | -1): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const cursor = editor?.selection.active.line ?? 0;
    const inOrder = <T>(items: T[]) => (direction === 1 ? items : items.toReversed());
    const here = inOrder(this.hunksHere());
    const ahead = editor && here.find((placed) => (lineIn(editor, placed) - cursor) * direction > 0);
    if (ahead) return this.reveal(editor.document.uri, ahead.hunk.id);

    const all = inOrder(this.reviews.hunks);
    const keysHere = here.map(hunkKey);
    const next = all[(all.findLastIndex((pending) => keysHere.includes(hunkKey(pending))) + 1) % all.length];
    if (!next) throw nothingToReview();
    const staysHere = editor && keysHere.includes(hunkKey(next));
    await this.reveal(staysHere ? editor.document.uri : homeOf(next), next.hunk.id);
  }

  hunkAtCursor(): PlacedHunk | undefined {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return undefined;
    const here = this.hunksHere();
    const cursor = editor.selection.active.line;
    const holdsCursor = (placed: PlacedHunk) => {
      const offset = cursor - lineIn(editor, placed);
      return offset >= 0 && offset < Math.max(placed.length, 1);
    };
    return here.length === 1 ? here[0] : here.find(holdsCursor);
  }

  /** The review that the user is looking at, or else the latest. */
  currentReview(): ReviewView {
    const review =
      this.changes.active ?? (this.hunkAtCursor() ?? this.hunksHere()[0])?.review ?? this.reviews.all.at(-1);
    if (!review) throw nothingToReview();
    return review;
  }

  private hunksHere(): PlacedHunk[] {
    const editor = vscode.window.activeTextEditor;
    return editor ? this.reviews.hunksAt(editor.document.uri) : [];
  }

  private async reveal(
    uri: vscode.Uri,
    hunkId: string | undefined,
    options: vscode.TextDocumentShowOptions = {},
  ): Promise<void> {
    const active = vscode.window.activeTextEditor;
    // Showing one side of a diff by its name would open it as a tab of its own.
    const isInDiff = uri.scheme === SCHEMES.before || uri.scheme === SCHEMES.after;
    const editor = isInDiff && active ? active : await vscode.window.showTextDocument(uri, options);
    const placed = this.reviews.hunksAt(uri).find(({ hunk }) => hunk.id === hunkId);
    if (!placed) return;
    const start = new vscode.Position(lineIn(editor, placed), 0);
    editor.selection = new vscode.Selection(start, start);
    scrollTo(editor, placed);
  }

  private tellMenus(): void {
    void vscode.commands.executeCommand("setContext", "lspAgent.hasReview", this.reviews.all.length > 0);
    void vscode.commands.executeCommand("setContext", "lspAgent.fileHasReview", this.hunksHere().length > 0);
  }
}

function homeOf(pending: PendingFile): vscode.Uri {
  return fitsInPlace(pending.file) ? vscode.Uri.parse(pending.file.uri) : virtualUri("review", pending);
}

function fitsInPlace({ action, hunks }: FileView): boolean {
  return (
    action === "rename" ||
    (action === "edit" && hunks.every(({ newLines }) => newLines.length <= MAX_LINES_IN_PLACE))
  );
}

/** With the line below, as the new lines stand between the two. */
function scrollTo(editor: vscode.TextEditor, { line, length }: PlacedHunk): void {
  const lines = new vscode.Range(line, 0, line + Math.min(length, MAX_LINES_IN_PLACE), 0);
  editor.revealRange(lines, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}

/** Lines added at the very end have no line of their own yet. */
function lineIn(editor: vscode.TextEditor, { line }: PlacedHunk): number {
  return Math.min(line, editor.document.lineCount - 1);
}

function nothingToReview(): Problem {
  return new Problem("There is nothing to review.");
}
