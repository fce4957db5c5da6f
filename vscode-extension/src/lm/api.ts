/** The parts of the language-model API that are newer than the oldest VS Code that we support. */
import * as vscode from "vscode";

export interface Message {
  role: vscode.LanguageModelChatMessageRole;
}

export interface ChatModel extends Omit<vscode.LanguageModelChat, "sendRequest"> {
  /** Not in the stable API, so it may be missing. */
  capabilities?: { supportsImageToText?: boolean; supportsToolCalling?: boolean };
  sendRequest(
    messages: Message[],
    options: { justification: string; tools: { name: string; description: string; inputSchema: object }[] },
    token: vscode.CancellationToken,
  ): Thenable<{ stream: AsyncIterable<unknown> }>;
}

interface Api {
  lm: { selectChatModels(selector?: vscode.LanguageModelChatSelector): Thenable<ChatModel[]> };
  LanguageModelChatMessage: Record<"User" | "Assistant", (content: object[]) => Message>;
  LanguageModelTextPart: new (value: string) => { value: string };
  LanguageModelToolCallPart: new (
    callId: string,
    name: string,
    input: object,
  ) => { callId: string; name: string; input?: object };
  LanguageModelToolResultPart: new (callId: string, content: object[]) => object;
  LanguageModelDataPart?: new (data: Uint8Array, mimeType: string) => object;
}

export const api = vscode as unknown as Api;

/** Those that can call tools. In a VS Code whose API has no tools, none can. */
export async function chatModels(selector?: vscode.LanguageModelChatSelector): Promise<ChatModel[]> {
  if (!("invokeTool" in vscode.lm)) return [];
  const models = await api.lm.selectChatModels(selector);
  return models.filter(({ capabilities }) => capabilities?.supportsToolCalling !== false);
}
