/** The side panel's half in the extension: it passes state in and the user's actions out. */
import * as path from "node:path";
import * as vscode from "vscode";
import type { Attention } from "../attention";
import type { EditorModels } from "../lm/editorModels";
import type { Models } from "../models";
import { keySteps, type NextStep, notify, Problem, reportingFailure } from "../notifications";
import { Owner } from "../owner";
import { currentPlace } from "../place";
import type { Attached, Panel } from "../protocol";
import type { Questions } from "../questions";
import type { Recovery } from "../recovery";
import type { Reviews } from "../review/store";
import type { Connection } from "../server/connection";
import type { Sessions } from "../sessions";
import type { Tasks } from "../tasks";
import type { SessionCommands } from "../sessionCommands";
import { counted } from "../text";
import type { Attachments } from "./attachments";
import { type FromWebview, PANEL_COMMANDS, type ToWebview } from "./messages";
import { page } from "./page";

const VIEW = "lsp-agent.panel";
const USE_EDITOR_MODEL: NextStep = { title: "Use a VS Code Model", command: "lsp-agent.chooseEditorModel" };

interface Parts {
  server: Connection;
  sessions: Sessions;
  models: Models;
  editorModels: EditorModels;
  attachments: Attachments;
  reviews: Reviews;
  tasks: Tasks;
  sessionCommands: SessionCommands;
  questions: Questions;
  attention: Attention;
  recovery: Recovery;
}

export class PanelView extends Owner implements vscode.WebviewViewProvider {
  private view: vscode.WebviewView | undefined;
  private place = describePlace();
  private isPlaceDetached = false;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly parts: Parts,
  ) {
    super();
    const { server, models, editorModels, attachments, reviews, questions, attention } = parts;
    const webviewOptions = { retainContextWhenHidden: true };
    this.own(vscode.window.registerWebviewViewProvider(VIEW, this, { webviewOptions }));
    this.own(server.on("lspAgent/panel", (update) => this.showUpdate(update)));
    this.own(attachments.onDidChange(() => this.postAttachments()));
    for (const event of [
      server.onDidChangeState,
      models.onDidChange,
      editorModels.onDidChange,
      reviews.onDidChange,
    ]) {
      this.own(event(() => this.postSurroundings()));
    }
    this.own(
      questions.onDidChange(async ({ hasNew }) => {
        this.postSurroundings();
        if (!hasNew || this.isVisible) return;
        // The keyboard stays where it is, so that nothing typed can answer.
        if (attention.waitsFor(questions.open.at(-1)?.session ?? null)) await this.reveal();
        else
          await notify("normal", "The agent has a question.", [
            { title: "Show", command: "lsp-agent.goToQuestion" },
          ]);
      }),
    );
    for (const event of [
      vscode.window.onDidChangeActiveTextEditor,
      vscode.window.onDidChangeTextEditorSelection,
    ]) {
      this.own(event(() => this.followPlace()));
    }
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const folder = vscode.Uri.joinPath(this.context.extensionUri, "dist");
    this.view = view;
    view.onDidDispose(() => (this.view = undefined));
    view.onDidChangeVisibility(() => (this.parts.attention.isInPanel &&= view.visible));
    view.webview.onDidReceiveMessage(reportingFailure((message: FromWebview) => this.receive(message)));
    view.webview.options = { enableScripts: true, localResourceRoots: [folder] };
    view.webview.html = page(view.webview, folder);
  }

  get isVisible(): boolean {
    return this.view?.visible ?? false;
  }

  async reveal(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`, { preserveFocus: true });
  }

  async focus(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    this.post({ type: "focus" });
  }

  async focusQuestion(): Promise<void> {
    if (this.parts.questions.open.length === 0) throw new Problem("The agent has no question for you.");
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    this.post({ type: "focusQuestion" });
  }

  private async receive(message: FromWebview): Promise<unknown> {
    switch (message.type) {
      case "ready":
        this.post({ type: "panel", update: this.parts.sessions.shown });
        this.post({ type: "unsent", text: this.context.workspaceState.get("unsent", "") });
        this.postAttachments();
        this.postSurroundings();
        return;
      case "send":
        return this.send(message);
      case "typed":
        return this.context.workspaceState.update("unsent", message.text);
      case "focusChanged":
        this.parts.attention.isInPanel = message.hasFocus;
        return;
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "retry":
        return this.parts.sessionCommands.retry(message.turn);
      case "recover":
        return this.parts.recovery.take(message.index);
      case "runTests":
        return this.parts.server.request("lspAgent/runTests", { session: message.session });
      case "findPlaces":
        return this.findPlaces(message.id, message.text);
      case "detachPlace":
        this.isPlaceDetached = true;
        this.postSurroundings();
        return;
      case "answer":
        return this.parts.questions.answer(message.question, message.text);
      case "openSession":
        return this.parts.sessions.open(message.session);
      case "rewind":
        return this.parts.sessionCommands.rewind(message.turn);
      case "complete":
        return this.complete(message.text);
      case "command":
        return (
          PANEL_COMMANDS.includes(message.name) && vscode.commands.executeCommand(`lsp-agent.${message.name}`)
        );
      case "takeStep": {
        const step = this.problem()?.steps[message.index];
        return step && vscode.commands.executeCommand(step.command, step.argument);
      }
      case "attachImage":
        this.parts.attachments.addImages([message.source]);
        return;
      case "attachUris":
        this.parts.attachments.addImageFiles(message.uris.map((uri) => vscode.Uri.parse(uri)));
        return;
      case "detach":
        this.parts.attachments.removeAt(message.index);
        return;
      case "openRequest":
        return this.parts.sessions.openRequest(message.number);
      case "openPlace":
        return this.parts.sessions.openPlace(message.text);
    }
  }

  private async send(message: Extract<FromWebview, { type: "send" }>): Promise<void> {
    const { text, asPlan, replacesTurn, keptImages } = message;
    const { tasks, sessions, attachments } = this.parts;
    const attached = await attachments.all();
    let isSent = false;
    try {
      isSent = await tasks.send({
        text,
        intent: asPlan ? "plan" : "ask",
        session: sessions.shown.session,
        attachments: [...keptImages.map(keptImage), ...attached],
        replacesTurn,
        ...(this.isPlaceDetached ? { uri: currentPlace().uri } : currentPlace()),
      });
    } finally {
      if (isSent) attachments.remove(attached);
      this.post(isSent ? { type: "sent" } : { type: "unsent", text });
      this.postSurroundings();
    }
  }

  /** A failure is left for sending to report: a message at each key would be a nuisance. */
  private async complete(text: string): Promise<void> {
    const completions = await this.parts.server
      .request("lspAgent/complete", { text, uri: currentPlace().uri })
      .catch(() => undefined);
    if (completions) this.post({ type: "completions", text, completions });
  }

  /** With no answer, the text merely has no links. */
  private async findPlaces(id: number, text: string): Promise<void> {
    const found = await this.parts.server.request("lspAgent/places", { text }).catch(() => undefined);
    if (found) this.post({ type: "places", id, places: found.places.map((place) => place.text) });
  }

  private problem(): Problem | undefined {
    const {
      server: { state },
      models: { choices },
    } = this.parts;
    if (state instanceof Problem) return state;
    // A session that has failed for it has its own buttons, which also retry.
    if (!choices?.problem || this.parts.sessions.shown.steps.length > 0) return undefined;
    const steps = keySteps(choices.keyVariables);
    if (choices.model !== null || steps.length === 0) return new Problem(choices.problem, steps);
    if (!this.parts.editorModels.areThere)
      return new Problem("To begin, set an API key or choose a local model.", steps, true);
    const welcome = "To begin, use one of VS Code's models, set an API key or choose a local model.";
    return new Problem(welcome, [USE_EDITOR_MODEL, ...steps], true);
  }

  private showUpdate(update: Panel): void {
    this.post({ type: "panel", update });
    if (this.parts.models.choices?.problem) this.postSurroundings();
  }

  private followPlace(): void {
    const before = this.place;
    this.place = describePlace();
    if (this.place === before) return;
    this.isPlaceDetached = false;
    this.postSurroundings();
  }

  private postSurroundings(): void {
    const { server, models, reviews, questions } = this.parts;
    const [problem, value] = [this.problem(), questions.open.length];
    if (this.view)
      this.view.badge = { value, tooltip: value > 0 ? `${counted(value, "question")} for you` : "" };
    this.post({
      type: "surroundings",
      surroundings: {
        isRunning: server.state === "running",
        problem: problem
          ? {
              message: problem.message,
              steps: problem.steps.map(({ title }) => title),
              isWelcome: problem.isWelcome,
            }
          : null,
        choices: models.choices,
        reviews: reviews.all,
        questions: questions.open,
        place: this.isPlaceDetached ? null : this.place,
      },
    });
  }

  private postAttachments(): void {
    this.post({ type: "attachments", chips: this.parts.attachments.chips });
  }

  private post(message: ToWebview): void {
    void this.view?.webview.postMessage(message);
  }
}

function keptImage(url: string, index: number): Attached {
  return { name: `image ${index + 1}`, text: "", image: url.slice(url.indexOf(",") + 1) };
}

function describePlace(): string | null {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") return null;
  const { start, end, isEmpty, isSingleLine } = editor.selection;
  const lines = isEmpty ? "" : isSingleLine ? `:${start.line + 1}` : `:${start.line + 1}-${end.line + 1}`;
  return path.basename(editor.document.fileName) + lines;
}
