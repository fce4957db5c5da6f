/** Where pending hunks stand in each kind of document. */
import type * as vscode from "vscode";
import { hunksOf, type PendingHunk, type Reviews, SCHEMES } from "./store";

export interface PlacedHunk extends PendingHunk {
  /** Its first row. */
  line: number;
  /** The rows of its old lines and of its new ones, as far as the document has them. */
  oldRows: number[];
  newRows: number[];
}

/** From the top. */
export function hunksAt(reviews: Reviews, uri: vscode.Uri): PlacedHunk[] {
  const hunks = reviews.filesAt(uri).flatMap(hunksOf);
  return place(hunks, uri.scheme).sort((a, b) => a.line - b.line);
}

/** The review document's text: each hunk's new lines stand under its old ones. */
export function interleaved(before: string, hunks: PendingHunk[]): string {
  const lines = before.split(/\r\n|\r|\n/);
  return byEnd(hunks)
    .reduceRight(
      (text, pending) => text.slice(0, end(pending)).concat(pending.hunk.newLines, text.slice(end(pending))),
      lines,
    )
    .join("\n");
}

/** The row of the review document that shows a line of the user's file. */
export function rowOf(line: number, hunks: PendingHunk[]): number {
  return line + countNew(hunks.filter((pending) => end(pending) <= line));
}

function place(hunks: PendingHunk[], scheme: string): PlacedHunk[] {
  return byEnd(hunks).map((pending, index, sorted) => {
    const { line, draftedLine, oldLines, newLines, conflict } = pending.hunk;
    if (scheme === SCHEMES.review) {
      const firstNew = end(pending) + countNew(sorted.slice(0, index));
      const oldRows = rows(line, oldLines).map((each) => rowOf(each, hunks));
      // Where two tasks change the same lines, the second's controls stand at its own new lines.
      const isShared = sorted
        .slice(0, index)
        .some((other) => end(other) > line && other.hunk.newLines.length > 0);
      return {
        ...pending,
        line: isShared ? firstNew : (oldRows[0] ?? firstNew),
        oldRows,
        newRows: rows(firstNew, newLines),
      };
    }
    if (scheme === SCHEMES.after || scheme === SCHEMES.proposal) {
      const newRows = conflict ? [] : rows(draftedLine, newLines);
      return { ...pending, line: conflict ? line : draftedLine, oldRows: [], newRows };
    }
    return { ...pending, line, oldRows: rows(line, oldLines), newRows: [] };
  });
}

function rows(first: number, lines: string[]): number[] {
  return lines.map((_, index) => first + index);
}

function end({ hunk }: PendingHunk): number {
  return hunk.line + hunk.oldLines.length;
}

function byEnd(hunks: PendingHunk[]): PendingHunk[] {
  return hunks.toSorted((a, b) => end(a) - end(b));
}

function countNew(hunks: PendingHunk[]): number {
  return hunks.reduce((sum, { hunk }) => sum + hunk.newLines.length, 0);
}
