/** Red and green lines, in the user's documents and in review documents. */
import * as vscode from "vscode";
import { Owner } from "../owner";
import type { Span } from "../protocol";
import { UNTESTED } from "./hunkBody";
import { type PlacedHunk, type Reviews, SCHEMES, verdictOn } from "./store";

const colour = (id: string) => new vscode.ThemeColor(id);

export class Colours extends Owner {
  private readonly removed = this.lines(
    "diffEditor.removedLineBackground",
    "editorOverviewRuler.deletedForeground",
  );
  private readonly added = this.lines(
    "diffEditor.insertedLineBackground",
    "editorOverviewRuler.addedForeground",
  );
  private readonly conflicted = this.lines(
    "merge.commonContentBackground",
    "editorOverviewRuler.warningForeground",
  );
  private readonly removedWords = this.style({ backgroundColor: colour("diffEditor.removedTextBackground") });
  private readonly addedWords = this.style({ backgroundColor: colour("diffEditor.insertedTextBackground") });
  private readonly verdict = this.style({
    after: { color: colour("editorCodeLens.foreground"), fontStyle: "italic", margin: "0 0 0 3ch" },
  });
  private readonly untested = this.style({
    after: { contentText: UNTESTED, color: colour("editorWarning.foreground"), margin: "0 0 0 2ch" },
  });

  constructor(private readonly reviews: Reviews) {
    super();
    const paintAll = () => vscode.window.visibleTextEditors.forEach((editor) => this.paint(editor));
    this.own(reviews.onDidChange(paintAll));
    this.own(vscode.window.onDidChangeVisibleTextEditors(paintAll));
    // Our documents get their text after the review has changed. In the user's, decorations follow typing.
    this.own(
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (Object.values<string>(SCHEMES).includes(document.uri.scheme)) paintAll();
      }),
    );
  }

  private paint(editor: vscode.TextEditor): void {
    const { uri } = editor.document;
    const hunks = this.reviews.hunksAt(uri);
    if (uri.scheme === SCHEMES.after) {
      editor.setDecorations(
        this.verdict,
        hunks.map((placed) => verdictBeside(placed, editor.document)),
      );
      this.paintUntested(editor, hunks);
    } else if (uri.scheme === "file" || uri.scheme === SCHEMES.review) {
      this.paintOld(editor, hunks);
      if (uri.scheme === SCHEMES.review) this.paintNew(editor, hunks);
    }
  }

  private paintOld(editor: vscode.TextEditor, hunks: PlacedHunk[]): void {
    const oldLines = ({ line, hunk }: PlacedHunk) => wholeLines(line, hunk.oldLines.length);
    const going = hunks.filter(({ hunk, file }) => !hunk.conflict && file.action !== "rename");
    editor.setDecorations(this.removed, going.flatMap(oldLines));
    editor.setDecorations(
      this.removedWords,
      going.flatMap(({ line, hunk }) => words(line, hunk.oldSpans)),
    );
    editor.setDecorations(this.conflicted, hunks.filter(({ hunk }) => hunk.conflict).flatMap(oldLines));
  }

  private paintNew(editor: vscode.TextEditor, hunks: PlacedHunk[]): void {
    const below = hunks.map(({ line, hunk }) => ({ line: line + hunk.oldLines.length, hunk }));
    editor.setDecorations(
      this.added,
      below.flatMap(({ line, hunk }) => wholeLines(line, hunk.newLines.length)),
    );
    editor.setDecorations(
      this.addedWords,
      below.flatMap(({ line, hunk }) => words(line, hunk.newSpans)),
    );
    this.paintUntested(editor, below);
  }

  /** `line` is where a hunk's new lines start. */
  private paintUntested(editor: vscode.TextEditor, hunks: Pick<PlacedHunk, "line" | "hunk">[]): void {
    const { document } = editor;
    const lines = hunks.flatMap(({ line, hunk }) => hunk.untestedLines.map((index) => line + index));
    editor.setDecorations(
      this.untested,
      lines.filter((line) => line < document.lineCount).map((line) => document.lineAt(line).range),
    );
  }

  private lines(background: string, ruler: string): vscode.TextEditorDecorationType {
    return this.style({
      isWholeLine: true,
      backgroundColor: colour(background),
      overviewRulerColor: colour(ruler),
    });
  }

  private style(options: vscode.DecorationRenderOptions): vscode.TextEditorDecorationType {
    const rangeBehavior = vscode.DecorationRangeBehavior.ClosedClosed;
    return this.own(vscode.window.createTextEditorDecorationType({ rangeBehavior, ...options }));
  }
}

function wholeLines(first: number, count: number): vscode.Range[] {
  return count === 0 ? [] : [new vscode.Range(first, 0, first + count - 1, 0)];
}

function words(first: number, spans: Span[]): vscode.Range[] {
  return spans.map(({ line, start, end }) => new vscode.Range(first + line, start, first + line, end));
}

function verdictBeside(placed: PlacedHunk, document: vscode.TextDocument): vscode.DecorationOptions {
  const { end } = document.lineAt(Math.min(placed.line, document.lineCount - 1)).range;
  return { range: new vscode.Range(end, end), renderOptions: { after: { contentText: verdictOn(placed) } } };
}
