/** Whether the user still waits for a task, or has gone on to other work. Only then may its result open. */
import * as vscode from "vscode";
import { Owner } from "./owner";
import type { Connection } from "./server/connection";

export class Attention extends Owner {
  isInPanel = false;
  private lastWorkedAt = 0;
  private readonly began = new Map<string, number>();

  constructor(server: Connection) {
    super();
    const worked = () => (this.lastWorkedAt = Date.now());
    let file = vscode.window.activeTextEditor?.document.uri.toString();
    this.own(
      server.on("lspAgent/panel", ({ session, seconds }) => {
        if (session && seconds !== null) this.began.set(session, Date.now() - seconds * 1000);
      }),
    );
    this.own(
      vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
        const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;
        if (kind === Keyboard || kind === Mouse) worked();
      }),
    );
    this.own(
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document.isDirty && document === vscode.window.activeTextEditor?.document) worked();
      }),
    );
    this.own(vscode.window.onDidChangeActiveTerminal(worked));
    this.own(vscode.window.onDidStartTerminalShellExecution(worked));
    this.own(
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        if (editor?.document.uri.scheme !== "file" || editor.document.uri.toString() === file) return;
        file = editor.document.uri.toString();
        worked();
      }),
    );
  }

  waitsFor(session: string | null): boolean {
    if (this.isInPanel) return true;
    // A question about the project comes before its task begins.
    return session === null || (this.began.get(session) ?? -1) > this.lastWorkedAt;
  }
}
