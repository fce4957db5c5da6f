import * as vscode from "vscode";
import type { Save } from "../protocol";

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
