/** The Pending Changes view: the files and hunks of every task. */
import * as vscode from "vscode";
import { Owner } from "../owner";
import type { FileView, ReviewView } from "../protocol";
import { counted } from "../text";
import { verdictOn } from "./lenses";
import { LOOKS } from "./standing";
import { filesOf, hunkKey, hunksOf, type PendingFile, type PendingHunk, type Reviews } from "./store";

export type Row = { review: ReviewView } | PendingFile | PendingHunk;

const FILE_ICONS: Record<FileView["action"], string> = {
  edit: "diff-modified",
  create: "diff-added",
  delete: "diff-removed",
  rename: "diff-renamed",
};
const { Expanded, None } = vscode.TreeItemCollapsibleState;

export class PendingTree extends Owner implements vscode.TreeDataProvider<Row> {
  readonly onDidChangeTreeData = this.reviews.onDidChange;

  constructor(private readonly reviews: Reviews) {
    super();
    const view = this.own(vscode.window.createTreeView("lsp-agent.changes", { treeDataProvider: this }));
    this.own(
      reviews.onDidChange(() => {
        const value = reviews.hunks.length;
        view.badge = { value, tooltip: `${counted(value, "hunk")} to review` };
      }),
    );
  }

  getChildren(row?: Row): Row[] {
    if (!row) return this.reviews.all.map((review) => ({ review }));
    return "file" in row ? hunksOf(row) : filesOf(row.review);
  }

  getTreeItem(row: Row): vscode.TreeItem {
    const [first] = hunksIn(row);
    const item = "hunk" in row ? hunkItem(row) : "file" in row ? fileItem(row) : taskItem(row.review);
    if ("file" in row)
      item.command = { title: "Show", command: "lsp-agent.reviewFile", arguments: [first && hunkKey(first)] };
    return item;
  }
}

export function hunksIn(row: Row): PendingHunk[] {
  if ("hunk" in row) return [row];
  return "file" in row ? hunksOf(row) : filesOf(row.review).flatMap(hunksOf);
}

function taskItem({ session, title, label, standing }: ReviewView): vscode.TreeItem {
  const { icon, colour } = LOOKS[standing];
  return treeItem({
    id: session,
    label,
    description: title,
    tooltip: `${title}: ${label}`,
    iconPath: new vscode.ThemeIcon(icon, new vscode.ThemeColor(colour)),
    collapsibleState: Expanded,
    contextValue: "task",
  });
}

function fileItem({ review, file }: PendingFile): vscode.TreeItem {
  const count = (side: "oldLines" | "newLines") =>
    file.hunks.reduce((sum, hunk) => sum + hunk[side].length, 0);
  return treeItem({
    id: JSON.stringify([review.session, file.title]),
    label: file.path,
    description: `+${count("newLines")} −${count("oldLines")}`,
    tooltip: file.title,
    accessibilityInformation: { label: file.title },
    iconPath: new vscode.ThemeIcon(FILE_ICONS[file.action]),
    collapsibleState: file.action === "edit" ? Expanded : None,
    contextValue: file.action === "delete" ? "deletion" : "file",
  });
}

function hunkItem(pending: PendingHunk): vscode.TreeItem {
  const { line, oldLines, newLines, conflict, errors, untestedLines } = pending.hunk;
  const icon = conflict ? "warning" : errors.length > 0 ? "error" : untestedLines.length > 0 ? "beaker" : "";
  return treeItem({
    id: hunkKey(pending),
    label: `Line ${line + 1}`,
    description: conflict ? "conflict" : [...newLines, ...oldLines].find((text) => text.trim())?.trim(),
    tooltip: verdictOn(pending),
    iconPath: icon ? new vscode.ThemeIcon(icon) : undefined,
    contextValue: conflict ? "conflict" : "hunk",
  });
}

function treeItem(fields: Partial<vscode.TreeItem>): vscode.TreeItem {
  return Object.assign(new vscode.TreeItem(""), fields);
}
