/** The choice of model and effort. It is kept for the workspace. */
import * as vscode from "vscode";
import { ModelPicker } from "./modelPicker";
import { reportFailure } from "./notifications";
import { Owner } from "./owner";
import { currentPlace } from "./place";
import type { Choices, Choose } from "./protocol";
import type { Connection } from "./server/connection";
import { withoutIcons } from "./text";

export class Models extends Owner {
  choices: Choices | null = null;
  private chosen = this.memory.get<Choose>("chosen", {});
  private readonly changed = this.own(new vscode.EventEmitter<void>());
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly server: Connection,
    private readonly memory: vscode.Memento,
  ) {
    super();
    const refresh = () => {
      if (server.state === "running" && vscode.workspace.workspaceFolders)
        this.choose({}).catch(reportFailure);
    };
    this.own(server.onDidChangeState(refresh));
    this.own(server.onDidSendSettings(refresh));
  }

  /** From one provider's models, if one is named. Gives whether one was chosen. */
  async pickModel(provider?: string): Promise<boolean> {
    const choices = await this.choose({});
    const only = choices.sources.find((source) => source.provider === provider);
    const model = await new ModelPicker(this.server, choices, only).pick();
    if (model?.trim()) await this.choose({ model: model.trim() });
    return Boolean(model?.trim());
  }

  async pickEffort(): Promise<void> {
    const { effort, efforts } = await this.choose({});
    const picked = await vscode.window.showQuickPick(items(efforts, effort), { title: "Choose Effort" });
    if (picked) await this.choose({ effort: picked.value as Choices["effort"] });
  }

  /** Sends earlier choices too, as a restarted server has forgotten them. */
  private async choose(choice: Choose): Promise<Choices> {
    this.chosen = { ...this.chosen, ...choice };
    this.choices = await this.server.request("lspAgent/choose", { ...this.chosen, uri: currentPlace().uri });
    this.changed.fire();
    void this.memory.update("chosen", this.chosen);
    return this.choices;
  }
}

function items(values: string[], current: string | null) {
  return values.map((value) => ({
    value,
    label: withoutIcons(value),
    description: value === current ? "in use" : "",
  }));
}
