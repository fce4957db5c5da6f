/** Choose Model. It opens at once with the suggestions, and each provider's list joins them as it arrives. */
import * as vscode from "vscode";
import { currentPlace } from "./place";
import type { Choices, ModelList, ModelSource } from "./protocol";
import type { Connection } from "./server/connection";
import { withoutIcons } from "./text";

const TITLE = "Choose Model";

interface Row extends vscode.QuickPickItem {
  model?: string;
  /** Picking the row asks this provider for its models. */
  source?: ModelSource;
}

const DEFAULT: Row = { label: "Default", description: "as your settings or key give", model: "default" };
const ANOTHER: Row = { label: "Another model…", alwaysShow: true };

export class ModelPicker {
  private readonly picker = vscode.window.createQuickPick<Row>();
  private readonly lists = new Map<ModelSource, ModelList | "waiting">();
  private isOpen = true;

  /** With `only`, it shows the models of that provider alone. */
  constructor(
    private readonly server: Connection,
    private readonly choices: Choices,
    private only?: ModelSource,
  ) {}

  async pick(): Promise<string | undefined> {
    const { picker } = this;
    picker.keepScrollPosition = true;
    const picked = new Promise<Row | undefined>((resolve) => {
      picker.onDidHide(() => resolve(undefined));
      picker.onDidAccept(() => {
        const [row] = picker.selectedItems;
        if (row?.source) this.narrowTo(row.source);
        else if (row) resolve(row);
      });
    });
    for (const source of this.only ? [this.only] : this.choices.sources.filter(({ isInUse }) => isInUse))
      void this.ask(source);
    this.draw();
    picker.show();
    const row = await picked;
    const value = picker.value || (this.only ? `${this.only.provider}:` : "");
    this.isOpen = false;
    picker.dispose();
    if (row !== ANOTHER) return row?.model;
    return vscode.window.showInputBox({
      title: TITLE,
      value,
      valueSelection: [value.length, value.length],
      placeHolder: "PROVIDER:NAME, such as ollama:qwen3-coder",
    });
  }

  private narrowTo(source: ModelSource): void {
    this.only = source;
    this.picker.value = "";
    if (this.lists.get(source) !== "waiting") void this.ask(source);
    this.draw();
  }

  private async ask(source: ModelSource): Promise<void> {
    this.lists.set(source, "waiting");
    const list = await this.server
      .request("lspAgent/models", { provider: source.provider, uri: currentPlace().uri })
      .catch((error: unknown) => ({ models: [], problem: error instanceof Error ? error.message : "" }));
    this.lists.set(source, list);
    if (this.isOpen) this.draw();
  }

  private draw(): void {
    const { picker, only } = this;
    const [active] = picker.activeItems;
    picker.title = only ? `${TITLE}: ${withoutIcons(only.title)}` : TITLE;
    picker.busy = (only ? [this.lists.get(only)] : [...this.lists.values()]).includes("waiting");
    picker.items = only ? this.rowsOf(only) : this.allRows();
    // A list that arrives late must not move the user off the row that they are about to pick.
    const same = picker.items.find((row) => row.label === active?.label && row.kind === undefined);
    if (same && !only && !(same === ANOTHER && picker.value)) picker.activeItems = [same];
  }

  private allRows(): Row[] {
    const { models: suggested, sources } = this.choices;
    const listed = sources.flatMap((source) => this.modelsOf(source));
    const suggestions = suggested.map((id) => listed.find((each) => each.id === id) ?? { id, detail: "" });
    const lists = sources.flatMap((source) => {
      const more = this.modelsOf(source).filter(({ id }) => !suggested.includes(id));
      return more.length > 0 ? [heading(source.title), ...more.map((each) => this.modelRow(each))] : [];
    });
    const unlisted = sources.filter((source) => !source.isInUse || this.problemOf(source));
    return [
      ...suggestions.map((each) => this.modelRow(each)),
      DEFAULT,
      ...lists,
      heading("More"),
      ANOTHER,
      ...unlisted.map((source) => this.sourceRow(source, `${source.title}…`)),
    ];
  }

  private rowsOf(source: ModelSource): Row[] {
    if (this.lists.get(source) === "waiting") return [{ label: "Asking for the list…", source }, ANOTHER];
    const rows = this.modelsOf(source).map((each) => this.modelRow(each));
    if (rows.length > 0) return [...rows, ANOTHER];
    return [{ ...this.sourceRow(source, "Try again"), description: "no models are listed" }, ANOTHER];
  }

  private modelRow({ id, detail }: ModelList["models"][number]): Row {
    const notes = [id === this.choices.model ? "in use" : "", detail];
    return { model: id, label: withoutIcons(id), description: notes.filter(Boolean).join(" · ") };
  }

  private sourceRow(source: ModelSource, label: string): Row {
    const problem = this.problemOf(source);
    return {
      source,
      label: withoutIcons(label),
      ...(problem ? { detail: withoutIcons(problem) } : { description: "list its models" }),
    };
  }

  private modelsOf(source: ModelSource): ModelList["models"] {
    const list = this.lists.get(source);
    return typeof list === "object" ? list.models : [];
  }

  private problemOf(source: ModelSource): string | null {
    const list = this.lists.get(source);
    return typeof list === "object" ? list.problem : null;
  }
}

function heading(title: string): Row {
  return { label: withoutIcons(title), kind: vscode.QuickPickItemKind.Separator };
}
