/** Opens the walkthrough, and leaves out the steps that are done. */
import * as vscode from "vscode";
import type { EditorModels } from "./lm/editorModels";
import type { Models } from "./models";
import { Owner } from "./owner";
import type { Connection } from "./server/connection";

export class Walkthrough extends Owner {
  constructor(
    private readonly extensionId: string,
    private readonly server: Connection,
    private readonly models: Models,
    private readonly editorModels: EditorModels,
  ) {
    super();
    this.own(server.onDidChangeState(() => this.tellSteps()));
    this.own(editorModels.onDidChange(() => this.tellSteps()));
    this.own(models.onDidChange(() => this.tellSteps()));
  }

  /** VS Code learns of walkthroughs as it opens its first, and then shows another. So it is asked twice. */
  async open(): Promise<void> {
    const ask = () =>
      vscode.commands.executeCommand("workbench.action.openWalkthrough", `${this.extensionId}#start`);
    await ask();
    await ask();
  }

  private tellSteps(): void {
    void vscode.commands.executeCommand("setContext", "lspAgent.hasServer", this.server.state === "running");
    void vscode.commands.executeCommand(
      "setContext",
      "lspAgent.hasModel",
      this.models.choices?.problem === null,
    );
    void vscode.commands.executeCommand("setContext", "lspAgent.hasEditorModels", this.editorModels.areThere);
  }
}
