/** The commands that work on the session that is shown. Most are messages that could be typed. */
import * as vscode from "vscode";
import { Problem } from "./notifications";
import { currentPlace } from "./place";
import type { Connection } from "./server/connection";
import type { Sessions } from "./sessions";
import type { Tasks } from "./tasks";
import { withoutIcons, withoutLinks } from "./text";

const REWINDING =
  "The conversation and the draft go back to before it. What you accepted stays in your files.";

export class SessionCommands {
  constructor(
    private readonly server: Connection,
    private readonly sessions: Sessions,
    private readonly tasks: Tasks,
  ) {}

  async type(command: string): Promise<void> {
    await this.tasks.send({ text: command, session: this.sessions.shown.session, uri: currentPlace().uri });
  }

  async editPlan(): Promise<void> {
    const { uri } = await this.server.request("lspAgent/editPlan", {});
    await vscode.window.showTextDocument(vscode.Uri.parse(uri), { preview: false });
  }

  async pickRewind(): Promise<void> {
    const turns = this.sessions.shown.items.flatMap(({ turn, title, text }) =>
      turn === null ? [] : [{ turn, label: withoutIcons(`${turn}. ${title || text.replace(/\s+/g, " ")}`) }],
    );
    if (turns.length === 0) throw new Problem("This session has no turn to rewind.");
    const picked = await vscode.window.showQuickPick(turns.reverse(), {
      title: "Rewind to Turn",
      placeHolder: REWINDING,
    });
    if (picked) await this.type(`/rewind ${picked.turn}`);
  }

  async rename(): Promise<void> {
    const title = await vscode.window.showInputBox({
      title: "Rename Session",
      value: this.sessions.shown.title,
    });
    if (title?.trim()) await this.type(`/rename ${title}`);
  }

  async delete(): Promise<void> {
    const options = {
      modal: true,
      detail: "Its conversation is lost, and its accepted edits can no longer be undone.",
    };
    const question = withoutLinks(`Delete the session "${this.sessions.shown.title}"?`);
    if (await vscode.window.showWarningMessage(question, options, "Delete")) await this.type("/delete");
  }

  /** It asks first, if later turns would go too. */
  async retry(turn: number): Promise<void> {
    const isLast = !this.sessions.shown.items.some((item) => item.kind === "user" && (item.turn ?? 0) > turn);
    const options = { modal: true, detail: REWINDING };
    if (isLast || (await vscode.window.showWarningMessage(`Retry turn ${turn}?`, options, "Retry")))
      await this.type(`/retry ${turn}`);
  }

  /** It asks first: one stray click would drop the draft of the later turns. */
  async rewind(turn: number): Promise<void> {
    const options = { modal: true, detail: REWINDING };
    if (await vscode.window.showWarningMessage(`Rewind turn ${turn}?`, options, "Rewind"))
      await this.type(`/rewind ${turn}`);
  }
}
