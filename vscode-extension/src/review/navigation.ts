/** Which view a review opens in, and moving between its hunks. */
import * as vscode from "vscode";
import type { Attention } from "../attention";
import { notify, Problem } from "../notifications";
import { Owner } from "../owner";
import type { ReviewView } from "../protocol";
import type { Changes } from "./changes";
import { closeTabs } from "./documents";
import { hunksAt, type PlacedHunk, rowOf } from "./layout";
import type { Proposals } from "./proposals";
import { filesOf, hunkKey, hunksOf, type PendingHunk, type Reviews, SCHEMES, virtualUri } from "./store";

const MAX_LINES_IN_SIGHT = 12;

export class Navigation extends Owner {
  constructor(
    private readonly reviews: Reviews,
    private readonly changes: Changes,
    private readonly proposals: Proposals,
    private readonly attention: Attention,
  ) {
    super();
    this.own(reviews.onDidChange(() => this.tellMenus()));
    this.own(vscode.window.onDidChangeActiveTextEditor(() => this.tellMenus()));
  }

  /** Shows a review that has just arrived, if the user waits for it. Otherwise it is only a notice. */
  async present(session: string): Promise<void> {
    const review = this.reviews.of(session);
    if (!review) return;
    const all = filesOf(review).flatMap(hunksOf);
    const here = [this.hunkAtCursor(), ...this.hunksHere()].find((placed) => placed?.review === review);
    const { isInPanel } = this.attention;
    const mayLeave = isInPanel || !vscode.window.activeTextEditor;
    const first = [here, ...(mayLeave ? all : [])].find((each) => each && each.file.action !== "rename");
    if (first && this.attention.waitsFor(session)) await this.show(first, { preserveFocus: true });
    else if (!isInPanel) {
      const step = { title: "Review", command: "lsp-agent.reviewFile", argument: all[0] && hunkKey(all[0]) };
      const message = `The agent's edit is ready (${review.label}).`;
      await notify(review.caution ? "warning" : "normal", message, [step]);
    }
  }

  async openDocument(chosen: PendingHunk | undefined): Promise<void> {
    const pending = chosen ?? this.hunkAtCursor() ?? this.hunksHere()[0] ?? this.reviews.hunks[0];
    if (!pending) throw nothingToReview();
    await this.show(pending);
  }

  async openProposal(pending: PendingHunk): Promise<void> {
    if (pending.file.action === "delete") throw new Problem("A deletion has no text to edit.");
    const uri = virtualUri("proposal", pending);
    await this.proposals.reload(uri);
    const line = pending.hunk.draftedLine;
    await this.reveal(uri, pending, { selection: new vscode.Range(line, 0, line, 0) });
  }

  /** Saves the proposal that is being edited, and goes back to its review. */
  async finishProposal(): Promise<void> {
    const document = vscode.window.activeTextEditor?.document;
    if (document?.uri.scheme !== SCHEMES.proposal || (document.isDirty && !(await document.save()))) return;
    const [first] = this.reviews.filesAt(document.uri).flatMap(hunksOf);
    const isStillHere = vscode.window.activeTextEditor?.document === document;
    await closeTabs((uri) => uri.toString() === document.uri.toString());
    if (first && isStillHere) await this.show(first);
  }

  /** Goes to the next or the previous hunk, on into other files, and round at the end. */
  async step(direction: 1 | -1): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const cursor = editor?.selection.active.line ?? 0;
    const inOrder = <T>(items: T[]) => (direction === 1 ? items : items.toReversed());
    const here = inOrder(this.hunksHere());
    const isAhead = (placed: PlacedHunk) =>
      editor && !holds(editor, placed, cursor) && (lineIn(editor, placed) - cursor) * direction > 0;
    const all = inOrder(this.reviews.hunks.toSorted((a, b) => a.file.uri.localeCompare(b.file.uri)));
    const keysHere = here.map(hunkKey);
    const following = all.findLastIndex((pending) => keysHere.includes(hunkKey(pending))) + 1;
    const next = here.find(isAhead) ?? all[following % all.length];
    if (!next) throw nothingToReview();
    if (editor && keysHere.includes(hunkKey(next))) await this.reveal(editor.document.uri, next);
    else await this.show(next);
  }

  hunkAtCursor(): PlacedHunk | undefined {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return undefined;
    const here = this.hunksHere();
    return here.length === 1
      ? here[0]
      : here.find((each) => holds(editor, each, editor.selection.active.line));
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
    return editor ? hunksAt(this.reviews, editor.document.uri) : [];
  }

  private async show(pending: PendingHunk, options: vscode.TextDocumentShowOptions = {}): Promise<void> {
    if (pending.file.action === "rename") await this.changes.open(pending.review);
    else await this.reveal(virtualUri("review", pending), pending, options);
  }

  private async reveal(
    uri: vscode.Uri,
    pending: PendingHunk,
    options: vscode.TextDocumentShowOptions = {},
  ): Promise<void> {
    const active = vscode.window.activeTextEditor;
    const isOwnFile = active?.document.uri.toString() === vscode.Uri.parse(pending.file.uri).toString();
    const top = active?.visibleRanges[0]?.start.line ?? 0;
    // Showing one side of a diff by its name would open it as a tab of its own.
    const isInDiff = uri.scheme === SCHEMES.before || uri.scheme === SCHEMES.after;
    // A preview would replace the user's file, if that is a preview too.
    const editor =
      isInDiff && active ? active : await vscode.window.showTextDocument(uri, { preview: false, ...options });
    const hunks = hunksAt(this.reviews, uri);
    if (active && isOwnFile && uri.scheme === SCHEMES.review)
      await lookAlike(editor, active, rowOf(top, hunks));
    const placed = hunks.find((each) => hunkKey(each) === hunkKey(pending));
    if (!placed) return;
    const line = lineIn(editor, placed);
    editor.selection = new vscode.Selection(line, 0, line, 0);
    const lines = new vscode.Range(line, 0, line + Math.min(lengthOf(placed), MAX_LINES_IN_SIGHT), 0);
    editor.revealRange(lines, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  private tellMenus(): void {
    void vscode.commands.executeCommand("setContext", "lspAgent.hasReview", this.reviews.all.length > 0);
    void vscode.commands.executeCommand("setContext", "lspAgent.fileHasReview", this.hunksHere().length > 0);
  }
}

/** Gives the review document the language, tab width and scroll position of the user's own. */
async function lookAlike(editor: vscode.TextEditor, own: vscode.TextEditor, top: number): Promise<void> {
  editor.options = { tabSize: own.options.tabSize };
  // VS Code leaves room above the line for sticky scroll and `cursorSurroundingLines`.
  const settings = vscode.workspace.getConfiguration("editor", own.document);
  const sticky = settings.get("stickyScroll.enabled") ? settings.get("stickyScroll.maxLineCount", 0) : 0;
  const line = top + (top > 0 ? Math.max(sticky, settings.get("cursorSurroundingLines", 0)) : 0);
  editor.revealRange(new vscode.Range(line, 0, line, 0), vscode.TextEditorRevealType.AtTop);
  if (editor.document.languageId !== own.document.languageId)
    await vscode.languages.setTextDocumentLanguage(editor.document, own.document.languageId);
}

function lengthOf({ oldRows, newRows }: PlacedHunk): number {
  return Math.max(oldRows.length + newRows.length, 1);
}

function holds(editor: vscode.TextEditor, placed: PlacedHunk, line: number): boolean {
  const offset = line - lineIn(editor, placed);
  return offset >= 0 && offset < lengthOf(placed);
}

/** Lines added at the very end have no line of their own yet. */
function lineIn(editor: vscode.TextEditor, { line }: PlacedHunk): number {
  return Math.min(line, editor.document.lineCount - 1);
}

function nothingToReview(): Problem {
  return new Problem("There is nothing to review.");
}
