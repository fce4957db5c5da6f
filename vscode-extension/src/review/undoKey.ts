/**
 * Right after an accept of several files, Ctrl+Z in one of them undoes all of it. VS Code's own undo would take
 * one step of it at each press.
 */
import * as vscode from "vscode";
import { Owner } from "../owner";
import type { FileView } from "../protocol";

export class UndoKey extends Owner {
  private latest: { session: string; files: FileView[] } | undefined;

  constructor() {
    super();
    this.own(vscode.window.onDidChangeActiveTextEditor(() => this.tellKeybinding()));
    this.own(
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length > 0 && this.holds(document)) this.take();
      }),
    );
  }

  accepted(session: string, files: FileView[]): void {
    const isOneStep = files.length === 1 && files[0]?.action === "edit";
    this.latest = isOneStep ? undefined : { session, files };
    this.tellKeybinding();
  }

  /** Gives the key back to VS Code, and returns the session of the accept. */
  take(): string | undefined {
    const session = this.latest?.session;
    this.latest = undefined;
    this.tellKeybinding();
    return session;
  }

  private holds({ uri }: vscode.TextDocument): boolean {
    return (
      uri.scheme === "file" && Boolean(this.latest?.files.some(({ path }) => uri.path.endsWith(`/${path}`)))
    );
  }

  private tellKeybinding(): void {
    const document = vscode.window.activeTextEditor?.document;
    void vscode.commands.executeCommand(
      "setContext",
      "lspAgent.justAccepted",
      document && this.holds(document),
    );
  }
}
