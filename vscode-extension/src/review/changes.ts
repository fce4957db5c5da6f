/** All of a review's files in VS Code's multi-file diff. */
import * as vscode from "vscode";
import { Owner } from "../owner";
import type { ReviewView } from "../protocol";
import { type Reviews, virtualUri } from "./store";

/** The stable API tells this kind of tab from others only by its label. */
const TITLE = "Agent's Edit";

export class Changes extends Owner {
  private shown: ReviewView | undefined;

  constructor(private readonly reviews: Reviews) {
    super();
    const tellMenus = () =>
      vscode.commands.executeCommand("setContext", "lspAgent.changesAreActive", Boolean(this.active));
    this.own(vscode.window.tabGroups.onDidChangeTabs(tellMenus));
    this.own(vscode.window.tabGroups.onDidChangeTabGroups(tellMenus));
    this.own(reviews.onDidChange(() => this.dropDecidedFiles()));
  }

  /** The review in the active tab, if that is ours. */
  get active(): ReviewView | undefined {
    const isActive = vscode.window.tabGroups.activeTabGroup.activeTab?.label.startsWith(TITLE);
    return isActive && this.shown ? this.reviews.of(this.shown.session) : undefined;
  }

  async open(review: ReviewView): Promise<void> {
    this.shown = review;
    await closeTabs();
    const entries = review.files.map((file) => [
      vscode.Uri.parse(file.uri),
      file.action === "create" ? undefined : virtualUri("before", { review, file }),
      file.action === "delete" ? undefined : virtualUri("after", { review, file }),
    ]);
    await vscode.commands.executeCommand("vscode.changes", TITLE, entries);
  }

  /** An open diff cannot lose a file, so it is opened again. */
  private async dropDecidedFiles(): Promise<void> {
    if (!this.shown || this.reviews.of(this.shown.session)?.files.length === this.shown.files.length) return;
    const rest = this.active;
    this.shown = undefined;
    await (rest ? this.open(rest) : closeTabs());
  }
}

async function closeTabs(): Promise<void> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  const isOurs = ({ label, input }: vscode.Tab) =>
    label.startsWith(TITLE) && !(input instanceof vscode.TabInputText);
  await vscode.window.tabGroups.close(tabs.filter(isOurs), true);
}
