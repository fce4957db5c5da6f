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
    memory: vscode.Memento,
  ) {
    super();
    let hadReview = false;
    let fromLastWindow = memory.get<string | null>("session");
    this.own(
      server.on("lspAgent/panel", (update) => {
        if (update.session !== this.shown.session) void memory.update("session", update.session);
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
        if (state !== "running") return;
        if (session && !hadReview) this.open(session).catch(reportFailure);
        else if (fromLastWindow) this.open(fromLastWindow).catch(() => undefined); // it may have been deleted
        fromLastWindow = null;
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

  /** The server finds it again, since the text is the model's word and may not lead out of the project. */
  async openPlace(text: string): Promise<void> {
    const { places } = await this.server.request("lspAgent/places", { text: `[](${text})` });
    const place = places.find((each) => each.text === text);
    if (!place) throw new Problem(`There is no ${text} in this project.`);
    const selection = new vscode.Range(place.line, 0, place.line, 0);
    await vscode.window.showTextDocument(vscode.Uri.parse(place.uri), { selection });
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
