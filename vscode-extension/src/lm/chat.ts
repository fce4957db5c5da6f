/** Makes one of the server's requests to a model of VS Code's. */
import * as vscode from "vscode";
import type { Chat, ChatCall, ChatError, ChatMessage, ChatReply } from "../protocol";
import { api, chatModels, type Message } from "./api";

const JUSTIFICATION = "LSP Agent sends your task and the code that it needs to the model that you chose.";

/** A failure is part of the reply, so that the server can word it and decide on a retry. */
export async function chat(
  request: Chat,
  token: vscode.CancellationToken,
  onText: (text: string) => void,
): Promise<ChatReply> {
  let text = "";
  const calls: ChatCall[] = [];
  try {
    const [model] = await chatModels({ vendor: request.vendor, id: request.model });
    if (!model) throw vscode.LanguageModelError.NotFound();
    const tools = request.tools.map(({ name, description, schema }) => ({
      name,
      description,
      inputSchema: JSON.parse(schema) as object,
    }));
    const options = { justification: JUSTIFICATION, tools };
    const response = await model.sendRequest(request.messages.map(asMessage), options, token);
    for await (const part of response.stream) {
      // VS Code does not always pass a cancellation on, and the stream then goes on.
      if (token.isCancellationRequested) throw new vscode.CancellationError();
      if (part instanceof api.LanguageModelTextPart) {
        text += part.value;
        onText(part.value);
      } else if (part instanceof api.LanguageModelToolCallPart) {
        calls.push({ id: part.callId, name: part.name, arguments: JSON.stringify(part.input ?? {}) });
      }
    }
    return { text, calls, error: null };
  } catch (error) {
    return { text, calls, error: asChatError(error) };
  }
}

function asMessage({ role, text, calls, results, images }: ChatMessage): Message {
  const { LanguageModelTextPart: Text, LanguageModelDataPart: Data } = api;
  const parts = [
    ...(text ? [new Text(text)] : []),
    ...(Data ? images.map(({ data, mediaType }) => new Data(Buffer.from(data, "base64"), mediaType)) : []),
    ...calls.map(
      (call) => new api.LanguageModelToolCallPart(call.id, call.name, JSON.parse(call.arguments) as object),
    ),
    ...results.map((result) => new api.LanguageModelToolResultPart(result.call, [new Text(result.text)])),
  ];
  return api.LanguageModelChatMessage[role === "user" ? "User" : "Assistant"](parts);
}

function asChatError(error: unknown): ChatError {
  if (!(error instanceof Error)) return { code: "", message: String(error) };
  // A provider's own error may come wrapped, with the code "Unknown".
  const cause = error.cause instanceof Error ? error.cause : undefined;
  const code = error instanceof vscode.LanguageModelError ? error.code : "";
  return {
    code: code && code !== "Unknown" ? code : (cause ?? error).name,
    message: error.message || (cause?.message ?? ""),
  };
}
