/** The session that the panel shows, past ones, and what each request held. */
import * as vscode from "vscode";
import { notify, Problem, reportFailure } from "./notifications";
import { Owner } from "./owner";
import { NO_SESSION, updated } from "./panel/messages";
import { currentPlace } from "./place";
import type { Panel } from "./protocol";
import type { Reviews } from "./review/store";
import type { Connection } from "./server/connection";
import { withoutIcons } from "./text";

const REQUEST_SCHEME = "lsp-agent-request";

export class Sessions extends Owner {
  shown: Panel = NO_SESSION;

  constructor(
    private readonly server: Connection,
    reviews: Reviews,
  ) {
    super();
    let hadReview = false;
    this.own(
      server.on("lspAgent/panel", (update) => {
        this.shown = updated(this.shown, update);
      }),
    );
    this.own(
      reviews.onDidChange(() => {
        if (server.state === "running") hadReview = reviews.all.length > 0;
      }),
    );
    // A new server brings back a session with a pending review by itself, but no other.
    this.own(
      server.onDidChangeState((state) => {
        const { session } = this.shown;
        if (state === "running" && session && !hadReview) this.open(session).catch(reportFailure);
      }),
    );
    this.own(
      vscode.workspace.registerTextDocumentContentProvider(REQUEST_SCHEME, {
        provideTextDocumentContent: async ({ query, fragment }) =>
          (await server.request("lspAgent/request", { session: query, number: Number(fragment) })).text,
      }),
    );
  }

  async open(session: string | null): Promise<void> {
    await this.server.request("lspAgent/open", { session, uri: currentPlace().uri });
  }

  async pickPast(): Promise<void> {
    const { sessions } = await this.server.request("lspAgent/sessions", { uri: currentPlace().uri });
    if (sessions.length === 0) return notify("normal", "This project has no past sessions.");
    const picked = await vscode.window.showQuickPick(
      sessions.map(({ session, title, detail }) => ({
        session,
        label: withoutIcons(title),
        detail: withoutIcons(detail),
      })),
      { title: "Past Sessions", matchOnDetail: true },
    );
    if (!picked) return;
    await this.open(picked.session);
    await vscode.commands.executeCommand("lsp-agent.showPanel");
  }

  /** The path is the model's word, so it may not leave the project. */
  async openPlace(path: string, line: number): Promise<void> {
    const missing = new Problem(`There is no ${path} in this project.`);
    if (!this.shown.folder || path.split(/[/\\]/).includes("..")) throw missing;
    const uri = vscode.Uri.joinPath(vscode.Uri.parse(this.shown.folder), path);
    const document = await vscode.workspace.openTextDocument(uri).then(undefined, () => undefined);
    if (!document) throw missing;
    const start = new vscode.Position(Math.max(line - 1, 0), 0);
    await vscode.window.showTextDocument(document, { selection: new vscode.Range(start, start) });
  }

  async openRequest(number: number): Promise<void> {
    const parts = {
      path: `Request ${number}.txt`,
      query: this.shown.session ?? "",
      fragment: String(number),
    };
    await vscode.window.showTextDocument(vscode.Uri.from({ scheme: REQUEST_SCHEME, ...parts }));
  }
}
