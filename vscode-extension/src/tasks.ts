/** The ways to give the agent work. The light bulb's actions are the server's own. */
import * as vscode from "vscode";
import { keySteps, Problem } from "./notifications";
import { currentPlace, type Place } from "./place";
import type { Send } from "./protocol";
import type { Connection } from "./server/connection";
import type { Sessions } from "./sessions";

const SEND_ANYWAY = "Send Anyway";
const NEW_SESSION = "Send in a New Session";
const INSTRUCTIONS = {
  ask: { title: "Ask Agent", placeHolder: "A question or a task" },
  edit: { title: "Edit with Agent", placeHolder: "What should change here?" },
  plan: { title: "Plan with Agent", placeHolder: "What to plan. Nothing is edited until you approve." },
};

export class Tasks {
  constructor(
    private readonly server: Connection,
    private readonly sessions: Sessions,
  ) {}

  fixAtCursor(): Promise<void> {
    return this.server.execute("lspAgent.fix", placeInFile());
  }

  fixFile(): Promise<void> {
    return this.server.execute("lspAgent.fix", { uri: placeInFile().uri });
  }

  /** With no file in a folder of the workspace, the server takes the first folder. */
  fixProject(): Promise<void> {
    const file = vscode.window.activeTextEditor?.document.uri;
    const folder = file && vscode.workspace.getWorkspaceFolder(file);
    return this.server.execute("lspAgent.fix", { uri: folder?.uri.toString() });
  }

  writeGuidance(): Promise<void> {
    return this.server.execute("lspAgent.init", { uri: currentPlace().uri });
  }

  startHere(intent: "explain" | "test" | "document"): Promise<boolean> {
    return this.send({ intent, ...placeInFile() });
  }

  async instruct(intent: keyof typeof INSTRUCTIONS): Promise<void> {
    const place = intent === "edit" ? placeInFile() : currentPlace();
    const text = await vscode.window.showInputBox(INSTRUCTIONS[intent]);
    if (text?.trim()) await this.send({ intent, text, ...place });
  }

  async carryOn(): Promise<void> {
    const { session, canContinue } = this.sessions.shown;
    if (!canContinue) throw new Problem("There is nothing to continue.");
    await this.send({ session });
  }

  /** Whether it was sent: the user may back out at the server's warning. */
  async send(message: Send): Promise<boolean> {
    const { warning } = await this.server.request("lspAgent/send", message).catch(async (error: unknown) => {
      const { model, problem, keyVariables } = await this.server.request("lspAgent/choose", {
        uri: message.uri,
      });
      throw problem ? new Problem(problem, keySteps(keyVariables), model === null) : error;
    });
    if (!warning) return true;

    const standsAlone =
      message.text && !message.hunk && !message.replacesTurn && !message.text.startsWith("/");
    const choices = standsAlone ? [SEND_ANYWAY, NEW_SESSION] : [SEND_ANYWAY];
    const choice = await vscode.window.showWarningMessage(
      "Send this message?",
      { modal: true, detail: warning },
      ...choices,
    );
    if (!choice) return false;
    return this.send(
      choice === SEND_ANYWAY ? { ...message, confirmed: true } : { ...message, session: null },
    );
  }
}

function placeInFile(): Place {
  const place = currentPlace();
  if (!place.uri) throw new Problem("Put the cursor in a file of the project first.");
  return place;
}
