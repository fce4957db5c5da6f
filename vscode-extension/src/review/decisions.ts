/** Accepting, rejecting, commenting and undoing. The server makes the edits, as one workspace edit. */
import * as vscode from "vscode";
import { Problem } from "../notifications";
import type { Decision } from "../panel/messages";
import { currentPlace } from "../place";
import type { FileView, HunkView, TakeBack } from "../protocol";
import type { Connection } from "../server/connection";
import type { Tasks } from "../tasks";
import type { Navigation } from "./navigation";
import type { PendingHunk, Reviews } from "./store";

export class Decisions {
  constructor(
    private readonly server: Connection,
    private readonly reviews: Reviews,
    private readonly navigation: Navigation,
    private readonly tasks: Tasks,
  ) {}

  async onHunk(decision: Decision, clicked: PendingHunk | undefined): Promise<void> {
    const { review, hunk } = clicked ?? this.atCursor();
    await this.decide(decision, review.session, [hunk]);
  }

  /** A button in an editor's title passes that editor's document, which may not be the active one. */
  async onFile(decision: Decision, from: unknown): Promise<void> {
    const uri = from instanceof vscode.Uri ? from : vscode.window.activeTextEditor?.document.uri;
    const pending = uri && this.reviews.filesAt(uri).at(-1);
    if (!pending) throw new Problem("This file has nothing to review.");
    await this.onFiles(decision, pending.review.session, [pending.file]);
  }

  async onAll(decision: Decision): Promise<void> {
    const { session, files } = this.navigation.currentReview();
    await this.onFiles(decision, session, files);
  }

  onFiles(decision: Decision, session: string, files: FileView[]): Promise<void> {
    return this.decide(
      decision,
      session,
      files.flatMap(({ hunks }) => hunks),
    );
  }

  async comment(clicked: PendingHunk | undefined): Promise<void> {
    const { review, hunk } = clicked ?? this.atCursor();
    const text = await vscode.window.showInputBox({
      title: "Comment on Hunk",
      placeHolder: "What should the agent do differently?",
      ignoreFocusOut: true,
    });
    if (text?.trim()) await this.tasks.send({ text, session: review.session, hunk: hunk.id });
  }

  async addTest(clicked: PendingHunk | undefined): Promise<void> {
    const { review, hunk } = clicked ?? this.atCursor();
    await this.server.request("lspAgent/addTest", { session: review.session, hunks: [hunk.id] });
  }

  async undo(what: TakeBack): Promise<void> {
    await this.server.request("lspAgent/undo", { ...what, uri: currentPlace().uri });
  }

  private async decide(decision: Decision, session: string, chosen: HunkView[]): Promise<void> {
    const hunks = chosen.filter(({ conflict }) => decision === "reject" || !conflict).map(({ id }) => id);
    if (hunks.length === 0)
      throw new Problem("You changed these lines meanwhile. Reject the hunk, or comment on it.");
    await this.server.request(`lspAgent/${decision}`, { session, hunks });
  }

  private atCursor(): PendingHunk {
    const pending = this.navigation.hunkAtCursor();
    if (pending) return pending;
    throw new Problem("The cursor is not on a hunk.", [
      { title: "Next Hunk", command: "lsp-agent.nextHunk" },
    ]);
  }
}
