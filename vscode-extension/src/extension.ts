/** Wires the parts together. The server words and counts everything; this client forwards and draws. */
import * as vscode from "vscode";
import { registerCommands } from "./commands";
import { Models } from "./models";
import { announce } from "./notifications";
import { PanelView } from "./panel/view";
import { Questions } from "./questions";
import { Changes } from "./review/changes";
import { Colours } from "./review/colours";
import { Decisions } from "./review/decisions";
import { ReviewDocuments } from "./review/documents";
import { InlinePreviews } from "./review/inline";
import { Navigation } from "./review/navigation";
import { saveAccepted } from "./review/save";
import { Reviews } from "./review/store";
import { Connection } from "./server/connection";
import { forwardDiagnostics } from "./server/diagnostics";
import { installServer } from "./server/install";
import { Keys } from "./server/keys";
import { reportOrphans } from "./server/orphans";
import { Sessions } from "./sessions";
import { StatusBar } from "./statusBar";
import { Tasks } from "./tasks";
import { SessionCommands } from "./sessionCommands";
import { TerminalOutput } from "./terminal";

let running: Connection | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("LSP Agent", { log: true });
  const keys = new Keys(context.secrets);
  const server = new Connection(context, keys, log);
  const reviews = new Reviews(server);
  const changes = new Changes(reviews);
  const navigation = new Navigation(reviews, changes);
  const sessions = new Sessions(server, reviews);
  const models = new Models(server);
  const terminal = new TerminalOutput();
  const tasks = new Tasks(server, sessions);
  const sessionCommands = new SessionCommands(server, sessions, tasks);
  const questions = new Questions(server);
  const inline = new InlinePreviews(reviews);
  const decisions = new Decisions(server, reviews, navigation, tasks);
  const panel = new PanelView(context.extensionUri, {
    server,
    sessions,
    models,
    reviews,
    tasks,
    sessionCommands,
    questions,
    decisions,
    navigation,
  });

  context.subscriptions.push(
    log,
    server,
    reviews,
    changes,
    navigation,
    sessions,
    models,
    terminal,
    questions,
    inline,
    panel,
    new ReviewDocuments(server, reviews),
    new Colours(reviews),
    new StatusBar(server),
    forwardDiagnostics(server),
    reportOrphans(server),
    server.on("lspAgent/save", saveAccepted),
    server.on("lspAgent/ended", async (ended) => {
      if (ended.show === "review" && ended.session) await navigation.present(ended.session);
      if (ended.show === "panel") await panel.reveal();
      if (ended.show === "message" || ended.keyVariables.length > 0) await announce(ended);
    }),
    registerCommands({
      showPanel: () => panel.focus(),
      fix: () => tasks.fixAtCursor(),
      fixFile: () => tasks.fixFile(),
      fixProject: () => tasks.fixProject(),
      edit: () => tasks.instruct("edit"),
      ask: () => tasks.instruct("ask"),
      explain: () => tasks.startHere("explain"),
      generateTests: () => tasks.startHere("test"),
      document: () => tasks.startHere("document"),
      init: () => tasks.writeGuidance(),
      attachTerminal: async () => panel.attach(await terminal.last()),
      cancel: () => server.request("lspAgent/cancel", {}),
      continue: () => tasks.carryOn(),
      goToQuestion: () => panel.focusQuestion(),
      plan: () => tasks.instruct("plan"),
      approvePlan: () => sessionCommands.type("/approve"),
      rejectPlan: () => sessionCommands.type("/reject"),
      editPlan: () => sessionCommands.editPlan(),
      compact: () => sessionCommands.type("/compact"),
      rewind: () => sessionCommands.pickRewind(),
      newSession: () => sessions.open(null).then(() => panel.focus()),
      pastSessions: () => sessions.pickPast(),
      chooseModel: () => models.pickModel(),
      chooseEffort: () => models.pickEffort(),
      acceptHunk: (from) => decisions.onHunk("accept", inline.hunkOf(from)),
      rejectHunk: (from) => decisions.onHunk("reject", inline.hunkOf(from)),
      commentOnHunk: (from) => decisions.comment(inline.hunkOf(from)),
      addTest: (from) => decisions.addTest(inline.hunkOf(from)),
      acceptFile: (from) => decisions.onFile("accept", from),
      rejectFile: (from) => decisions.onFile("reject", from),
      acceptAll: () => decisions.onAll("accept"),
      rejectAll: () => decisions.onAll("reject"),
      undoAccept: () => decisions.undo({ wholeTurn: false }),
      undoTurn: () => decisions.undo({ wholeTurn: true }),
      nextHunk: () => navigation.step(1),
      previousHunk: () => navigation.step(-1),
      reviewFile: (from) => navigation.openDocument(inline.hunkOf(from)),
      reviewAll: () => changes.open(navigation.currentReview()),
      setKey: (variables) => keys.ask(Array.isArray(variables) ? variables.map(String) : []),
      removeKey: () => keys.remove(),
      installServer: () => installServer(context, log).then(() => server.restart()),
      restartServer: () => server.restart(),
      showLog: () => log.show(),
    }),
  );
  running = server;
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
