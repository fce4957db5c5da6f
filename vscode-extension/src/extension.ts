/** Wires the parts together. The server words and counts everything; this client forwards and draws. */
import * as vscode from "vscode";
import { Attention } from "./attention";
import { registerCommands } from "./commands";
import { EditorModels } from "./lm/editorModels";
import { Models } from "./models";
import { Attachments } from "./panel/attachments";
import { PanelView } from "./panel/view";
import { Questions } from "./questions";
import { Recovery } from "./recovery";
import { showResult } from "./results";
import { Changes } from "./review/changes";
import { Colours } from "./review/colours";
import { Decisions } from "./review/decisions";
import { ReviewDocuments } from "./review/documents";
import { Lenses } from "./review/lenses";
import { Navigation } from "./review/navigation";
import { Proposals } from "./review/proposals";
import { saveAccepted } from "./review/save";
import { Reviews } from "./review/store";
import { PendingTree } from "./review/tree";
import { UndoKey } from "./review/undoKey";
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
import { Walkthrough } from "./walkthrough";

let running: Connection | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("LSP Agent", { log: true });
  const keys = new Keys(context.secrets);
  const server = new Connection(context, keys, log);
  const reviews = new Reviews(server);
  const changes = new Changes(reviews);
  const attention = new Attention(server);
  const proposals = new Proposals(server, reviews, context.workspaceState);
  const navigation = new Navigation(reviews, changes, proposals, attention);
  const sessions = new Sessions(server, reviews, context.workspaceState);
  const models = new Models(server, context.workspaceState);
  const editorModels = new EditorModels(server, models);
  const walkthrough = new Walkthrough(context.extension.id, server, models, editorModels);
  const attachments = new Attachments(server);
  const terminal = new TerminalOutput();
  const tasks = new Tasks(server, sessions);
  const sessionCommands = new SessionCommands(server, sessions, tasks);
  const questions = new Questions(server);
  const recovery = new Recovery(server, keys, models, sessions, tasks);
  const undoKey = new UndoKey();
  const decisions = new Decisions({ server, reviews, changes, navigation, proposals, tasks, undoKey });
  const panel = new PanelView(context, {
    server,
    sessions,
    models,
    editorModels,
    attachments,
    reviews,
    tasks,
    sessionCommands,
    questions,
    attention,
    recovery,
  });

  /** From a code lens, a row of the tree, or a notice. */
  async function showTask(from: unknown): Promise<void> {
    const session = decisions.clicked(from)?.[0]?.review.session ?? (from as { session?: string }).session;
    if (session) await sessions.open(session);
    await panel.reveal();
  }

  context.subscriptions.push(
    log,
    server,
    reviews,
    changes,
    navigation,
    sessions,
    models,
    editorModels,
    attachments,
    walkthrough,
    terminal,
    questions,
    attention,
    proposals,
    undoKey,
    panel,
    new ReviewDocuments(server, reviews),
    new Colours(reviews),
    new Lenses(reviews),
    new PendingTree(reviews),
    new StatusBar(server),
    forwardDiagnostics(server),
    reportOrphans(server),
    server.on("lspAgent/save", saveAccepted),
    server.on("lspAgent/ended", (ended) => showResult(ended, { attention, navigation, panel, sessions })),
    registerCommands({
      showPanel: () => panel.focus(),
      showTask,
      getStarted: () => walkthrough.open(),
      fix: () => tasks.fixAtCursor(),
      fixFile: () => tasks.fixFile(),
      fixProject: () => tasks.fixProject(),
      edit: () => tasks.instruct("edit"),
      ask: () => tasks.instruct("ask"),
      explain: () => tasks.startHere("explain"),
      generateTests: () => tasks.startHere("test"),
      document: () => tasks.startHere("document"),
      init: () => tasks.writeGuidance(),
      attachTerminal: async () => {
        const output = await terminal.last();
        if (!output) return;
        attachments.add(output);
        await panel.focus();
      },
      attachImage: async (file) => {
        if (file instanceof vscode.Uri) attachments.addImageFiles([file]);
        else await attachments.pickImageFiles();
        await panel.focus();
      },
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
      checkChanges: () => sessionCommands.type("/check-changes"),
      fixChanges: () => sessionCommands.type("/fix-changes"),
      commitEdit: () => sessionCommands.type("/commit-edit"),
      pullRequestText: () => sessionCommands.type("/pr-text"),
      renameSession: () => sessionCommands.rename(),
      deleteSession: () => sessionCommands.delete(),
      chooseModel: () => models.pickModel(),
      chooseEditorModel: () => models.pickModel("vscode"),
      chooseEffort: () => models.pickEffort(),
      acceptHunk: (from) => decisions.onHunk("accept", from),
      rejectHunk: (from) => decisions.onHunk("reject", from),
      commentOnHunk: (from) => decisions.comment(from),
      addTest: (from) => decisions.addTest(from),
      runTests: (from) => decisions.runTests(from),
      editProposal: (from) => decisions.edit(from),
      finishProposal: () => navigation.finishProposal(),
      acceptRow: (from) => decisions.onHunk("accept", from),
      rejectRow: (from) => decisions.onHunk("reject", from),
      acceptTask: () => decisions.onShownTask("accept"),
      rejectTask: () => decisions.onShownTask("reject"),
      acceptFile: (from) => decisions.onFile("accept", from),
      rejectFile: (from) => decisions.onFile("reject", from),
      acceptAll: () => decisions.onAll("accept"),
      rejectAll: () => decisions.onAll("reject"),
      undoAccept: (from) => decisions.undo({ session: (from as { session?: string } | undefined)?.session }),
      undoKey: () => decisions.undo({ session: undoKey.take() }),
      undoTurn: () => decisions.undo({ wholeTurn: true }),
      nextHunk: () => navigation.step(1),
      previousHunk: () => navigation.step(-1),
      reviewFile: (from) => navigation.openDocument(decisions.clicked(from)?.[0]),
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
