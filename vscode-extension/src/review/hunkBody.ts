/** A hunk's new lines as the body of a comment. Only HTML spans can give them a green background there. */
import * as vscode from "vscode";
import type { FileView, HunkView, Span } from "../protocol";
import { asEntities, counted } from "../text";

/** A longer comment scrolls inside itself. */
export const MAX_LINES_IN_PLACE = 12;

export const UNTESTED = "◌ not tested";
const UNTESTED_HTML = `  <span style="color:var(--vscode-editorWarning-foreground);">${UNTESTED}</span>`;

export function hunkBody(file: FileView, hunk: HunkView): vscode.MarkdownString {
  const body = new vscode.MarkdownString();
  body.supportHtml = true;
  if (file.action !== "edit") return body.appendMarkdown(`<p>${asEntities(file.title)}</p>`);
  if (hunk.newLines.length === 0) return body.appendText(`Remove ${counted(hunk.oldLines.length, "line")}.`);

  const shown =
    hunk.newLines.length > MAX_LINES_IN_PLACE
      ? hunk.newLines.slice(0, MAX_LINES_IN_PLACE - 3)
      : hunk.newLines;
  const width = Math.max(1, ...shown.map((text) => text.length));
  const rows = shown.map(
    (text, index) =>
      tinted(
        "insertedLineBackground",
        markWords(
          text.padEnd(width),
          hunk.newSpans.filter(({ line }) => line === index),
        ),
      ) + (hunk.untestedLines.includes(index) ? UNTESTED_HTML : ""),
  );
  body.appendMarkdown(`<pre>${rows.join("\n")}</pre>\n\n`);
  const hidden = hunk.newLines.length - shown.length;
  return hidden > 0 ? body.appendText(`${hidden} more lines are in the review document.`) : body;
}

function markWords(text: string, spans: Span[]): string {
  let [html, done] = ["", 0];
  for (const { start, end } of spans) {
    html +=
      asEntities(text.slice(done, start)) +
      tinted("insertedTextBackground", asEntities(text.slice(start, end)));
    done = end;
  }
  return html + asEntities(text.slice(done));
}

function tinted(colour: string, html: string): string {
  return `<span style="background-color:var(--vscode-diffEditor-${colour});">${html}</span>`;
}
