import { homedir } from "node:os";
import type * as vscode from "vscode";
import {
  ErrorAction,
  type ErrorHandler,
  type InitializeParams,
  LanguageClient,
  RevealOutputChannelOn,
} from "vscode-languageclient/node";
import { VERSION } from "../protocol";
import { serverSettings } from "./settings";

/** A language client that announces the plugin protocol. It restarts a crashed server by itself. */
export class AgentClient extends LanguageClient {
  constructor(program: string, keys: Record<string, string>, log: vscode.LogOutputChannel) {
    super(
      "lspAgent",
      "LSP Agent",
      // Not started in the workspace, where Windows would look first for programs and libraries.
      { command: program, args: ["serve"], options: { cwd: homedir(), env: { ...process.env, ...keys } } },
      {
        documentSelector: [{ scheme: "file" }],
        initializationOptions: () => ({ settings: serverSettings() }),
        outputChannel: log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
      },
    );
  }

  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = {
      lspAgent: {
        version: VERSION,
        storesKeys: true,
        showsQuestions: true,
        takesDeltas: true,
        lendsModels: true,
      },
    };
  }

  /** A write to a server that has just died fails. The library would then stop for good, and not restart it. */
  override createDefaultErrorHandler(maxRestartCount?: number): ErrorHandler {
    const usual = super.createDefaultErrorHandler(maxRestartCount);
    return {
      // Only a stream's errors have a code. They close the connection, and `closed` decides.
      error: (error, message, count) =>
        "code" in error ? { action: ErrorAction.Continue } : usual.error(error, message, count),
      closed: () => usual.closed(),
    };
  }

  /** Its own notifications come several at once and name no next step, so they only go to the log. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  get speaksPluginProtocol(): boolean {
    const experimental = this.initializeResult?.capabilities.experimental as
      { lspAgent?: { version: number } } | undefined;
    return (experimental?.lspAgent?.version ?? 0) >= VERSION;
  }
}
