// Gives VS Code models that pass each request on to the scripted server, which judges and answers it.
const vscode = require("vscode");

const MODELS = [
  { id: "seeing", maxInputTokens: 90000, capabilities: { toolCalling: true, imageInput: true } },
  { id: "blind", maxInputTokens: 64000, capabilities: { toolCalling: true } },
  { id: "toolless", maxInputTokens: 8000, capabilities: {} },
].map((model) => ({ ...model, name: model.id, family: model.id, version: "1", maxOutputTokens: 4000 }));
const ERRORS = { 402: vscode.LanguageModelError.Blocked, 403: vscode.LanguageModelError.NoPermissions };

function asChatMessages({ role, content }) {
  const parts = (kind) => content.filter((part) => part instanceof kind);
  const text = parts(vscode.LanguageModelTextPart)
    .map(({ value }) => value)
    .join("");
  if (role === vscode.LanguageModelChatMessageRole.Assistant) {
    const calls = parts(vscode.LanguageModelToolCallPart).map(({ callId, name, input }) => ({
      id: callId,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    return [{ role: "assistant", content: text, ...(calls.length > 0 && { tool_calls: calls }) }];
  }
  const results = parts(vscode.LanguageModelToolResultPart).map((result) => ({
    role: "tool",
    tool_call_id: result.callId,
    content: result.content[0].value,
  }));
  const images = parts(vscode.LanguageModelDataPart).map(({ mimeType, data }) => ({
    type: "image_url",
    image_url: { url: `data:${mimeType};base64,${Buffer.from(data).toString("base64")}` },
  }));
  if (results.length > 0) return results;
  return [{ role: "user", content: images.length > 0 ? [{ type: "text", text }, ...images] : text }];
}

async function respond(model, messages, { tools }, progress) {
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { authorization: "Bearer dummy-key-for-tests" },
    body: JSON.stringify({
      model: model.id,
      stream: true,
      messages: messages.flatMap(asChatMessages),
      tools: tools.map(({ name, description, inputSchema }) => ({
        type: "function",
        function: { name, description, parameters: inputSchema },
      })),
    }),
  });
  if (!response.ok) throw (ERRORS[response.status] ?? Error)((await response.json()).error.message);
  const calls = [];
  for (const [, event] of (await response.text()).matchAll(/^data: (\{.*)$/gm)) {
    const delta = JSON.parse(event).choices[0]?.delta ?? {};
    if (delta.content) progress.report(new vscode.LanguageModelTextPart(delta.content));
    for (const { index, id, function: called } of delta.tool_calls ?? []) {
      calls[index] ??= { id, name: called.name, input: "" };
      calls[index].input += called.arguments ?? "";
    }
  }
  for (const { id, name, input } of calls)
    progress.report(new vscode.LanguageModelToolCallPart(id, name, JSON.parse(input)));
}

exports.activate = () =>
  vscode.lm.registerLanguageModelChatProvider("scripted", {
    provideLanguageModelChatInformation: () => MODELS,
    provideLanguageModelChatResponse: respond,
    provideTokenCount: async () => 1,
  });
