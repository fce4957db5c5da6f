/** Where the user is, in the protocol's terms. */
import * as vscode from "vscode";
import type { Range } from "vscode-languageclient";

export interface Place {
  uri?: string;
  range?: Range;
}

export function currentPlace(): Place {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") return {};
  const { start, end } = editor.selection;
  return {
    uri: editor.document.uri.toString(),
    range: {
      start: { line: start.line, character: start.character },
      end: { line: end.line, character: end.character },
    },
  };
}
