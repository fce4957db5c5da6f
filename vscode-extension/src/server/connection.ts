/** The server's life, and typed messages to and from it. Listeners outlive restarts. */
import * as vscode from "vscode";
import { State } from "vscode-languageclient/node";
import { type NextStep, Problem, reportFailure, reportingFailure } from "../notifications";
import { Owner } from "../owner";
import type { EditorNotifications, EditorRequests, ServerNotifications, ServerRequests } from "../protocol";
import { AgentClient } from "./client";
import { InterpreterWatcher } from "./interpreter";
import type { Keys } from "./keys";
import { locateServer } from "./locate";
import { serverSettings } from "./settings";

export type ServerState = "starting" | "running" | Problem;
type Notification = keyof ServerNotifications;
type Handler<Params, Result> = (params: Params, token: vscode.CancellationToken) => Promise<Result>;

const NOTIFICATIONS: Notification[] = [
  "lspAgent/status",
  "lspAgent/panel",
  "lspAgent/review",
  "lspAgent/ended",
  "lspAgent/questions",
  "lspAgent/save",
];
const RECOVERY: NextStep[] = [
  { title: "Restart Server", command: "lsp-agent.restartServer" },
  { title: "Show Log", command: "lsp-agent.showLog" },
];

export class Connection extends Owner {
  state: ServerState = "starting";
  private client: AgentClient | undefined;
  private keysInUse = "";
  private restarts = Promise.resolve();
  private readonly handlers = new Map<string, Handler<never, unknown>>();
  private readonly received = this.own(new vscode.EventEmitter<{ method: Notification; params: unknown }>());
  private readonly stateChanged = this.own(new vscode.EventEmitter<ServerState>());
  private readonly settingsSent = this.own(new vscode.EventEmitter<void>());
  readonly onDidChangeState = this.stateChanged.event;
  readonly onDidSendSettings = this.settingsSent.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly keys: Keys,
    private readonly log: vscode.LogOutputChannel,
  ) {
    super();
    this.own(keys.onDidChange(() => this.useKeys()));
    this.own(new InterpreterWatcher(() => this.sendSettings(), log));
    this.own(
      vscode.workspace.onDidChangeConfiguration(async (change) => {
        if (change.affectsConfiguration("lspAgent.serverPath")) await this.restart();
        else if (change.affectsConfiguration("lspAgent")) await this.sendSettings();
      }),
    );
  }

  on<M extends Notification>(
    method: M,
    listener: (params: ServerNotifications[M]) => unknown,
  ): vscode.Disposable {
    const listen = reportingFailure(listener);
    return this.received.event((message) => {
      if (message.method === method) void listen(message.params as ServerNotifications[M]);
    });
  }

  /** Answers one of the server's requests, from its next start on. */
  answer<M extends keyof ServerRequests>(
    method: M,
    handler: Handler<ServerRequests[M]["params"], ServerRequests[M]["result"]>,
  ): void {
    this.handlers.set(method, handler);
  }

  async request<M extends keyof EditorRequests>(
    method: M,
    params: EditorRequests[M]["params"],
  ): Promise<EditorRequests[M]["result"]> {
    return (await this.ready()).sendRequest(method, params);
  }

  /** Runs one of the server's `lspAgent.*` commands. */
  async execute(command: string, argument: object): Promise<void> {
    await (await this.ready()).sendRequest("workspace/executeCommand", { command, arguments: [argument] });
  }

  /** Dropped while no server runs. A new one has to be told everything anyway. */
  async notify<M extends keyof EditorNotifications>(
    method: M,
    params: (client: AgentClient) => EditorNotifications[M],
  ): Promise<void> {
    if (this.client?.isRunning()) await this.client.sendNotification(method, params(this.client));
  }

  /** Resolves once the server has the keys that are stored now. It reads them only at its start. */
  async useKeys(): Promise<void> {
    const keys = JSON.stringify(await this.keys.variables());
    if (keys === this.keysInUse) return this.restarts;
    this.keysInUse = keys;
    return this.restart();
  }

  /** Restarts take turns, so that two servers never run at once. */
  restart(): Promise<void> {
    this.restarts = this.restarts.then(async () => {
      this.enter("starting");
      await this.stop();
      await this.start().catch((error: unknown) => {
        this.log.error(String(error));
        this.enter(
          error instanceof Problem ? error : new Problem("The LSP Agent server did not start.", RECOVERY),
        );
      });
    });
    return this.restarts;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => this.log.warn(String(error)));
  }

  private async start(): Promise<void> {
    const program = await locateServer(this.context);
    this.log.info(`Starting ${program}`);
    const client = new AgentClient(program, await this.keys.variables(), this.log);
    for (const method of NOTIFICATIONS) {
      client.onNotification(method, (params: unknown) => {
        if (client === this.client) this.received.fire({ method, params });
      });
    }
    for (const [method, handler] of this.handlers) client.onRequest(method, handler);
    this.client = client;
    await client.start();
    if (!client.speaksPluginProtocol) {
      await this.stop();
      throw new Problem(`${program} is too old for this extension. Upgrade it, and restart it.`, RECOVERY);
    }
    client.onDidChangeState(() => setImmediate(() => this.follow(client)));
    this.enter("running");
    await this.sendSettings(); // the interpreter may have been found while the server started
  }

  /** Called a moment after each change, by when a crashed client that means to restart is starting. */
  private follow(client: AgentClient): void {
    if (client !== this.client) return;
    if (client.state === State.Running) this.enter("running");
    else if (client.state === State.Starting) this.enter("starting");
    else if (!(this.state instanceof Problem))
      this.enter(new Problem("The LSP Agent server keeps stopping.", RECOVERY));
  }

  private enter(state: ServerState): void {
    if (state === this.state) return;
    this.state = state;
    this.stateChanged.fire(state);
    if (state instanceof Problem) reportFailure(state);
  }

  private async ready(): Promise<AgentClient> {
    await this.restarts;
    if (this.state instanceof Problem) throw this.state;
    if (!this.client) throw new Problem("The LSP Agent server is not running.", RECOVERY);
    return this.client;
  }

  private async sendSettings(): Promise<void> {
    if (!this.client?.isRunning()) return;
    await this.client.sendNotification("workspace/didChangeConfiguration", {
      settings: { lspAgent: serverSettings() },
    });
    this.settingsSent.fire();
  }
}
