/** Lends VS Code's models to the server, and knows whether there are any to offer. */
import * as vscode from "vscode";
import type { Models } from "../models";
import { Owner } from "../owner";
import type { Chat, ChatReply, LentModels } from "../protocol";
import type { Connection } from "../server/connection";
import { api, chatModels } from "./api";
import { chat } from "./chat";

export class EditorModels extends Owner {
  /** Kept up only while the user has no usable model, as looking starts the providers' extensions. */
  areThere = false;
  private isLooking = false;
  private readonly changed = this.own(new vscode.EventEmitter<void>());
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly server: Connection,
    private readonly models: Models,
  ) {
    super();
    server.answer("lspAgent/lentModels", lentModels);
    server.answer("lspAgent/chat", (request, token) => this.chat(request, token));
    this.own(models.onDidChange(() => this.look()));
    this.own(vscode.lm.onDidChangeChatModels(() => this.look()));
  }

  private async look(): Promise<void> {
    // Looking can itself make VS Code announce a change.
    if (this.isLooking || !this.models.choices?.problem) return;
    this.isLooking = true;
    this.areThere = (await chatModels().catch(() => [])).length > 0;
    this.isLooking = false;
    this.changed.fire();
  }

  /** A server that has stopped cancels nothing, and its request would go on using the quota. */
  private async chat(request: Chat, token: vscode.CancellationToken): Promise<ChatReply> {
    const source = new vscode.CancellationTokenSource();
    const listeners = vscode.Disposable.from(
      token.onCancellationRequested(() => source.cancel()),
      this.server.onDidChangeState(() => source.cancel()),
      source,
    );
    try {
      return await chat(request, source.token, (text) => {
        this.server
          .notify("lspAgent/chatText", () => ({ chat: request.id, text }))
          .catch(() => source.cancel());
      });
    } finally {
      listeners.dispose();
    }
  }
}

async function lentModels(): Promise<LentModels> {
  const models = (await chatModels()).map(({ vendor, id, maxInputTokens, capabilities }) => ({
    vendor,
    id,
    window: Math.floor(maxInputTokens) || 0,
    vision: api.LanguageModelDataPart !== undefined && capabilities?.supportsImageToText === true,
  }));
  return { models };
}
