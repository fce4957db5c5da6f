/** Each hunk as a comment thread under the lines that it replaces. The buffer is never touched. */
import * as vscode from "vscode";
import { Problem } from "../notifications";
import { Owner } from "../owner";
import { hunkBody } from "./hunkBody";
import { hunkKey, type PendingHunk, type Reviews, verdictOn } from "./store";

export class InlinePreviews extends Owner {
  private readonly controller = this.own(vscode.comments.createCommentController("lsp-agent", "LSP Agent"));
  private readonly threads = new Map<string, vscode.CommentThread>();

  constructor(private readonly reviews: Reviews) {
    super();
    this.own(reviews.onDidChange(() => this.draw()));
  }

  /** The hunk that a command's argument stands for: a thread's button gives the thread, a code lens a key. */
  hunkOf(argument: unknown): PendingHunk | undefined {
    if (!argument) return undefined;
    const found = this.reviews.hunks.find((pending) => {
      const key = hunkKey(pending);
      return argument === key || argument === this.threads.get(key);
    });
    // A second click must not fall through to the hunk at the cursor.
    if (!found) throw new Problem("That hunk has been decided already.");
    return found;
  }

  private draw(): void {
    const drawable = this.reviews.hunks.filter(({ file }) => file.action !== "create");
    const keys = new Set(drawable.map(hunkKey));
    for (const [key, thread] of this.threads) {
      if (keys.has(key)) continue;
      thread.dispose();
      this.threads.delete(key);
    }
    for (const pending of drawable) this.drawThread(pending);
  }

  private drawThread(pending: PendingHunk): void {
    const { review, file, hunk } = pending;
    const line = file.action === "edit" ? hunk.line + hunk.oldLines.length - 1 : 0;
    const range = new vscode.Range(Math.max(line, 0), 0, Math.max(line, 0), 0);
    const thread = this.threads.get(hunkKey(pending)) ?? this.open(pending, range);
    const all = review.files.flatMap(({ hunks }) => hunks);
    thread.range = range;
    thread.label = `Hunk ${all.indexOf(hunk) + 1} of ${all.length}${line < 0 ? ", above line 1" : ""}`;
    thread.contextValue = hunk.conflict ? "conflict" : hunk.untestedLines.length > 0 ? "untested" : "pending";
    thread.comments = [
      {
        author: { name: "Agent" },
        label: verdictOn(pending),
        body: hunkBody(file, hunk),
        mode: vscode.CommentMode.Preview,
      },
    ];
  }

  private open(pending: PendingHunk, range: vscode.Range): vscode.CommentThread {
    const thread = this.controller.createCommentThread(vscode.Uri.parse(pending.file.uri), range, []);
    thread.canReply = false;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    this.threads.set(hunkKey(pending), thread);
    return thread;
  }
}
