/** The one row of controls above each hunk. */
import * as vscode from "vscode";
import { Owner } from "../owner";
import { withoutIcons } from "../text";
import { hunksAt, type PlacedHunk } from "./layout";
import { LOOKS } from "./standing";
import { hunkKey, type PendingHunk, type Reviews, SCHEMES } from "./store";

export class Lenses extends Owner {
  constructor(private readonly reviews: Reviews) {
    super();
    this.own(
      vscode.languages.registerCodeLensProvider(
        ["file", SCHEMES.review, SCHEMES.proposal].map((scheme) => ({ scheme })),
        {
          onDidChangeCodeLenses: reviews.onDidChange,
          provideCodeLenses: (document) => this.lensesIn(document),
        },
      ),
    );
  }

  private lensesIn({ uri, lineCount }: vscode.TextDocument): vscode.CodeLens[] {
    const keys = this.reviews.hunks.map(hunkKey);
    return hunksAt(this.reviews, uri).flatMap((placed) => {
      const line = Math.min(placed.line, lineCount - 1);
      const position = keys.length > 1 ? `${keys.indexOf(hunkKey(placed)) + 1} of ${keys.length}` : "";
      return controls(placed, uri.scheme, position).map(
        ([title, command]) =>
          new vscode.CodeLens(new vscode.Range(line, 0, line, 0), {
            title: title.replace(") ", ")\u00a0"), // a plain space after an icon is dropped
            command: `lsp-agent.${command}`,
            tooltip: command === "showTask" ? `${placed.review.title}: ${verdictOn(placed)}` : undefined,
            arguments: [hunkKey(placed)],
          }),
      );
    });
  }
}

export function verdictOn({ review, hunk }: PendingHunk): string {
  if (hunk.conflict) return "conflict: these lines have changed, so it can only be rejected";
  return hunk.tested ? `${review.label} · ${hunk.tested}` : review.label;
}

type Control = [title: string, command: string];

function controls(placed: PlacedHunk, scheme: string, position: string): Control[] {
  const { review, file, hunk } = placed;
  const icon = hunk.conflict ? "warning" : LOOKS[review.standing].icon;
  const words = [position, file.action === "edit" ? "" : file.title, verdictOn(placed)];
  const verdict: Control = [`$(${icon}) ${withoutIcons(words.filter(Boolean).join(" · "))}`, "showTask"];
  if (scheme === SCHEMES.proposal) return [["$(save) Save and Review", "finishProposal"], verdict];
  const offered: [boolean, Control][] = [
    [scheme === "file", ["$(diff-single) Show Diff", "reviewFile"]],
    [!hunk.conflict, [review.caution ? "$(check) Accept…" : "$(check) Accept", "acceptHunk"]],
    [true, ["$(close) Reject", "rejectHunk"]],
    [!hunk.conflict && file.action !== "delete", ["$(edit) Edit", "editProposal"]],
    [true, ["$(comment) Comment", "commentOnHunk"]],
    [true, verdict],
    [hunk.untestedLines.length > 0, ["$(beaker) Add a Test for This", "addTest"]],
    [review.canRunTests, ["$(play) Run Tests", "runTests"]],
  ];
  return offered.filter(([isOffered]) => isOffered).map(([, control]) => control);
}
