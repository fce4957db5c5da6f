/** Red and green lines, changed words, and the marks of a bad edit, in the user's documents and in ours. */
import * as vscode from "vscode";
import { Owner } from "../owner";
import type { Span } from "../protocol";
import { hunksAt, type PlacedHunk } from "./layout";
import { verdictOn } from "./lenses";
import { LOOKS } from "./standing";
import { type Reviews, SCHEMES } from "./store";

const colour = (id: string) => new vscode.ThemeColor(id);
const MAX_NOTE_CHARACTERS = 160;

export class Colours extends Owner {
  private readonly removed = this.lines("removed", "editorOverviewRuler.deletedForeground", "dashed");
  private readonly added = this.lines("inserted", "editorOverviewRuler.addedForeground", "solid");
  private readonly conflicted = this.style({
    isWholeLine: true,
    backgroundColor: colour("merge.commonContentBackground"),
    overviewRulerColor: colour("editorOverviewRuler.warningForeground"),
  });
  private readonly removedWords = this.words("removed", "dashed");
  private readonly addedWords = this.words("inserted", "solid");
  /** High-contrast themes have no backgrounds for a diff, so old lines are struck out in all. */
  private readonly struck = this.style({ textDecoration: "line-through", opacity: "0.75" });
  private readonly bars = Object.entries(LOOKS)
    .filter(([, { isBad }]) => isBad)
    .map(([standing, look]) => ({
      standing,
      type: this.style({
        isWholeLine: true,
        borderColor: colour(look.colour),
        borderStyle: "solid",
        borderWidth: "0 0 0 4px",
      }),
    }));
  private readonly notes = this.style({ after: { fontStyle: "italic", margin: "0 0 0 3ch" } });
  private readonly errors = this.own(vscode.languages.createDiagnosticCollection("lsp-agent proposals"));

  constructor(private readonly reviews: Reviews) {
    super();
    const paintAll = () => {
      this.errors.clear();
      vscode.window.visibleTextEditors.forEach((editor) => this.paint(editor));
    };
    this.own(reviews.onDidChange(paintAll));
    this.own(vscode.window.onDidChangeActiveColorTheme(paintAll));
    this.own(vscode.window.onDidChangeVisibleTextEditors(paintAll));
    // Our documents get their text after the review has changed. Where the user types, decorations follow.
    this.own(
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (Object.values<string>(SCHEMES).includes(document.uri.scheme) && !document.isDirty) paintAll();
      }),
    );
  }

  private paint(editor: vscode.TextEditor): void {
    const { uri, isDirty } = editor.document;
    if (uri.scheme === SCHEMES.before || (uri.scheme === SCHEMES.proposal && isDirty)) return;
    const hunks = hunksAt(this.reviews, uri);
    const notes = hunks.flatMap((placed) => notesOn(placed, editor.document));
    editor.setDecorations(this.notes, notes);
    if (uri.scheme !== "file") this.errors.set(uri, hunks.flatMap(errorsIn));
    if (uri.scheme !== SCHEMES.after) this.paintDiff(editor, hunks);
  }

  private paintDiff(editor: vscode.TextEditor, hunks: PlacedHunk[]): void {
    const { document } = editor;
    const ranges = (rows: number[]) =>
      [...new Set(rows)].filter((row) => row < document.lineCount).map((row) => document.lineAt(row).range);
    const going = hunks.filter(({ hunk, file }) => !hunk.conflict && file.action !== "rename");
    const old = ranges(going.flatMap(({ oldRows }) => oldRows));
    const conflicts = hunks.filter(({ hunk }) => hunk.conflict);
    editor.setDecorations(this.removed, old);
    editor.setDecorations(this.struck, isHighContrast() ? old : []);
    editor.setDecorations(this.added, ranges(going.flatMap(({ newRows }) => newRows)));
    editor.setDecorations(this.conflicted, ranges(conflicts.flatMap(allRows)));
    editor.setDecorations(
      this.removedWords,
      going.flatMap(({ oldRows, hunk }) => hunk.oldSpans.flatMap((span) => rangeOf(span, oldRows))),
    );
    editor.setDecorations(
      this.addedWords,
      going.flatMap(({ newRows, hunk }) => hunk.newSpans.flatMap((span) => rangeOf(span, newRows))),
    );
    for (const { standing, type } of this.bars) {
      const own = hunks.filter(({ review }) => review.standing === standing);
      editor.setDecorations(type, ranges(own.flatMap(allRows)));
    }
  }

  private lines(side: string, ruler: string, border: string): vscode.TextEditorDecorationType {
    return this.style({
      isWholeLine: true,
      backgroundColor: colour(`diffEditor.${side}LineBackground`),
      overviewRulerColor: colour(ruler),
      borderColor: colour(`diffEditor.${side}TextBorder`),
      borderStyle: border,
      borderWidth: "0 0 0 2px",
    });
  }

  private words(side: string, border: string): vscode.TextEditorDecorationType {
    return this.style({
      backgroundColor: colour(`diffEditor.${side}TextBackground`),
      borderColor: colour(`diffEditor.${side}TextBorder`),
      borderStyle: border,
      borderWidth: "1px",
    });
  }

  private style(options: vscode.DecorationRenderOptions): vscode.TextEditorDecorationType {
    const rangeBehavior = vscode.DecorationRangeBehavior.ClosedClosed;
    return this.own(vscode.window.createTextEditorDecorationType({ rangeBehavior, ...options }));
  }
}

function isHighContrast(): boolean {
  const { HighContrast, HighContrastLight } = vscode.ColorThemeKind;
  return [HighContrast, HighContrastLight].includes(vscode.window.activeColorTheme.kind);
}

function allRows({ oldRows, newRows }: PlacedHunk): number[] {
  return [...oldRows, ...newRows];
}

function rangeOf({ line, start, end }: Span, rows: number[]): vscode.Range[] {
  const row = rows[line];
  return row === undefined ? [] : [new vscode.Range(row, start, row, end)];
}

function errorsIn({ hunk, newRows }: PlacedHunk): vscode.Diagnostic[] {
  return hunk.errors.flatMap(({ span, message }) =>
    rangeOf(span, newRows).map((range) => new vscode.Diagnostic(range, message)),
  );
}

/** The words at the ends of a hunk's lines. */
function notesOn(placed: PlacedHunk, document: vscode.TextDocument): vscode.DecorationOptions[] {
  const { hunk, file, line, oldRows, newRows } = placed;
  const note = (row: number | undefined, text: string, colourId: string) => {
    if (row === undefined || row >= document.lineCount) return [];
    const { end } = document.lineAt(row).range;
    const after = { contentText: text.slice(0, MAX_NOTE_CHARACTERS), color: colour(colourId) };
    return [{ range: new vscode.Range(end, end), renderOptions: { after } }];
  };
  if (document.uri.scheme === "file") {
    // The user's own file has no room for new lines, but a single one fits beside the old.
    const [only, ...more] = file.action === "edit" && oldRows.length === 1 ? hunk.newLines : [];
    const fits = only !== undefined && more.length === 0 && !hunk.conflict;
    return fits ? note(line, `→ ${only.trim()}`, "gitDecoration.addedResourceForeground") : [];
  }
  const erring = new Map(hunk.errors.toReversed().map(({ span, message }) => [span.line, message]));
  return [
    ...[...erring].flatMap(([index, message]) => note(newRows[index], message, "editorError.foreground")),
    ...hunk.untestedLines.flatMap((index) =>
      note(newRows[index], "◌ not tested", "editorWarning.foreground"),
    ),
    // A diff shows no code lenses.
    ...(document.uri.scheme === SCHEMES.after
      ? note(line, verdictOn(placed), "editorCodeLens.foreground")
      : []),
  ];
}
