/** Accepting, rejecting, editing, commenting and undoing. The server makes the edits, as one workspace edit. */
import * as vscode from "vscode";
import { Problem, reportFailure } from "../notifications";
import type { Decision } from "../panel/messages";
import { currentPlace } from "../place";
import type { ReviewView, TakeBack } from "../protocol";
import type { Connection } from "../server/connection";
import type { Tasks } from "../tasks";
import type { Changes } from "./changes";
import { closeTabs } from "./documents";
import type { Navigation } from "./navigation";
import type { Proposals } from "./proposals";
import { saveNotebooks } from "./save";
import { filesOf, hunkKey, hunksOf, type PendingHunk, type Reviews } from "./store";
import { hunksIn, type Row } from "./tree";
import type { UndoKey } from "./undoKey";

const ACCEPT_ANYWAY = "Accept Anyway";
const DOUBLE_CLICK_MILLISECONDS = 400;

interface Parts {
  server: Connection;
  reviews: Reviews;
  changes: Changes;
  navigation: Navigation;
  proposals: Proposals;
  tasks: Tasks;
  undoKey: UndoKey;
}

/** A command's argument, `from`, is a code lens's key, a row of the tree, a document, or nothing. */
export class Decisions {
  private lastClickAt = 0;
  private readonly underWay = new Set<string>();

  constructor(private readonly parts: Parts) {}

  /** Nothing for a hunk that is gone: a second click must not fall through to the one at the cursor. */
  clicked(from: unknown): PendingHunk[] | undefined {
    const all = this.parts.reviews.hunks;
    if (typeof from === "string") return all.filter((pending) => hunkKey(pending) === from);
    if (!(from instanceof Object && "review" in from)) return undefined;
    const keys = hunksIn(from as Row).map(hunkKey);
    return all.filter((pending) => keys.includes(hunkKey(pending)));
  }

  async onHunk(decision: Decision, from: unknown): Promise<void> {
    // The next hunk's button may have moved under the pointer.
    if (from && Date.now() - this.lastClickAt < DOUBLE_CLICK_MILLISECONDS) return;
    if (from) this.lastClickAt = Date.now();
    await this.decide(decision, this.meant(from));
  }

  /** A button in an editor's title passes that editor's document, which may not be the active one. */
  async onFile(decision: Decision, from: unknown): Promise<void> {
    const { reviews } = this.parts;
    const uri = from instanceof vscode.Uri ? from : vscode.window.activeTextEditor?.document.uri;
    const hunks = uri ? reviews.filesAt(uri).flatMap(hunksOf) : [];
    if (hunks.length === 0 && !from) throw new Problem("This file has nothing to review.");
    await this.decide(decision, hunks);
  }

  onAll(decision: Decision): Promise<void> {
    return this.decide(decision, this.parts.reviews.hunks);
  }

  /** The multi-file diff shows one task's edit. */
  onShownTask(decision: Decision): Promise<void> {
    const review = this.parts.changes.active;
    return this.decide(decision, review ? filesOf(review).flatMap(hunksOf) : []);
  }

  async edit(from: unknown): Promise<void> {
    const [pending] = this.meant(from);
    if (pending) await this.parts.navigation.openProposal(pending);
  }

  async comment(from: unknown): Promise<void> {
    const [pending] = this.meant(from);
    if (!pending) return;
    const text = await vscode.window.showInputBox({
      title: "Comment on Hunk",
      placeHolder: "What should the agent do differently?",
      ignoreFocusOut: true,
    });
    if (text?.trim())
      await this.parts.tasks.send({ text, session: pending.review.session, hunk: pending.hunk.id });
  }

  async addTest(from: unknown): Promise<void> {
    for (const { review, hunk } of this.meant(from))
      await this.parts.server.request("lspAgent/addTest", { session: review.session, hunks: [hunk.id] });
  }

  async runTests(from: unknown): Promise<void> {
    const { session } = this.clicked(from)?.[0]?.review ?? this.parts.navigation.currentReview();
    await this.parts.server.request("lspAgent/runTests", { session });
  }

  async undo(what: TakeBack): Promise<void> {
    this.parts.undoKey.take();
    await this.parts.server.request("lspAgent/undo", { ...what, uri: currentPlace().uri });
  }

  private async decide(decision: Decision, chosen: PendingHunk[]): Promise<void> {
    const hunks = chosen.filter((pending) => !this.underWay.has(hunkKey(pending)));
    for (const pending of hunks) this.underWay.add(hunkKey(pending));
    try {
      if (decision === "accept" && !(await this.mayAccept(hunks))) return;
      // One task after another, as each accept changes what the next is merged with.
      for (const review of new Set(hunks.map((pending) => pending.review))) {
        const ids = hunks.filter((pending) => pending.review === review).map(({ hunk }) => hunk.id);
        await this.decideTask(decision, review, ids).catch(reportFailure);
      }
      await closeTabs((uri) => this.parts.reviews.filesAt(uri).length === 0);
    } finally {
      for (const pending of hunks) this.underWay.delete(hunkKey(pending));
    }
  }

  private async decideTask(decision: Decision, seen: ReviewView, hunks: string[]): Promise<void> {
    const now = this.parts.reviews.of(seen.session);
    if (!now) throw new Problem(`Left out "${seen.title}". It is no longer under review.`);
    if (decision === "accept" && now.caution && !seen.caution)
      throw new Problem(`Left out "${now.title}". ${now.caution}`);
    await this.parts.server.request(`lspAgent/${decision}`, { session: seen.session, hunks });
    const left = this.parts.reviews.hunks
      .filter(({ review }) => review.session === seen.session)
      .map(({ hunk }) => hunk.id);
    const files = now.files.filter((file) =>
      file.hunks.some(({ id }) => hunks.includes(id) && !left.includes(id)),
    );
    if (decision === "accept" && files.length > 0) this.parts.undoKey.accepted(seen.session, files);
  }

  private async mayAccept(hunks: PendingHunk[]): Promise<boolean> {
    const unsaved = hunks.find((pending) => this.parts.proposals.hasUnsavedEdit(pending));
    if (unsaved) {
      const step = { title: "Show It", command: "lsp-agent.editProposal", argument: hunkKey(unsaved) };
      throw new Problem(`Your edit of the proposal for ${unsaved.file.path} is not saved yet.`, [step]);
    }
    if (!(await saveNotebooks(hunks))) return false;
    const cautions = new Set(hunks.flatMap(({ review }) => review.caution ?? []));
    if (cautions.size === 0) return true;
    const options = { modal: true, detail: [...cautions].join("\n\n") };
    return Boolean(await vscode.window.showWarningMessage("This edit did not pass.", options, ACCEPT_ANYWAY));
  }

  private meant(from: unknown): PendingHunk[] {
    const atCursor = this.parts.navigation.hunkAtCursor();
    const hunks = this.clicked(from) ?? (atCursor && [atCursor]);
    if (hunks) return hunks;
    throw new Problem("The cursor is not on a hunk.", [
      { title: "Next Hunk", command: "lsp-agent.nextHunk" },
    ]);
  }
}
