import * as vscode from "vscode";
import type { Save } from "../protocol";
import type { PendingFile } from "./store";

const SAVE_AND_ACCEPT = "Save and Accept";

/** The server knows a notebook only as it is saved, and writes it there. False if the user declines. */
export async function saveNotebooks(pending: PendingFile[]): Promise<boolean> {
  const paths = pending.map(({ file }) => vscode.Uri.parse(file.uri).fsPath);
  for (const notebook of vscode.workspace.notebookDocuments) {
    if (!(notebook.isDirty && paths.includes(notebook.uri.fsPath))) continue;
    const message = `${vscode.workspace.asRelativePath(notebook.uri)} has unsaved changes.`;
    const options = { modal: true, detail: "The edit is merged with them once they are saved." };
    const isWanted = await vscode.window.showWarningMessage(message, options, SAVE_AND_ACCEPT);
    if (!(isWanted && (await notebook.save()))) return false;
  }
  return true;
}

/** A document that reads differently by now holds the user's typing, which is theirs to save. */
export async function saveAccepted({ files }: Save): Promise<void> {
  for (const { uri, text } of files) {
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    if (document.isDirty && normalised(document.getText()) === normalised(text)) await document.save();
  }
}

function normalised(text: string): string {
  return text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
}
