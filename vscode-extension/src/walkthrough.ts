/** Opens the walkthrough, and ticks off its steps. */
import * as vscode from "vscode";
import type { Models } from "./models";
import { Owner } from "./owner";
import type { Connection } from "./server/connection";

export class Walkthrough extends Owner {
  constructor(
    private readonly extensionId: string,
    private readonly server: Connection,
    private readonly models: Models,
  ) {
    super();
    this.own(server.onDidChangeState(() => this.tick()));
    this.own(models.onDidChange(() => this.tick()));
  }

  /** VS Code learns of walkthroughs as it opens its first, and then shows another. So it is asked twice. */
  async open(): Promise<void> {
    const ask = () =>
      vscode.commands.executeCommand("workbench.action.openWalkthrough", `${this.extensionId}#start`);
    await ask();
    await setContexts(false, false); // it notices only changes
    await this.tick();
    await ask();
  }

  private tick(): Promise<void> {
    return setContexts(this.server.state === "running", this.models.choices?.problem === null);
  }
}

async function setContexts(hasServer: boolean, hasModel: boolean): Promise<void> {
  await vscode.commands.executeCommand("setContext", "lspAgent.hasServer", hasServer);
  await vscode.commands.executeCommand("setContext", "lspAgent.hasModel", hasModel);
}
