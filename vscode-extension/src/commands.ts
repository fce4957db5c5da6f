import * as vscode from "vscode";
import { reportingFailure } from "./notifications";

/** `lspAgent.*` is taken: the language client registers the server's commands under those names. */
export function registerCommands(
  handlers: Record<string, (argument: unknown) => unknown>,
): vscode.Disposable {
  return vscode.Disposable.from(
    ...Object.entries(handlers).map(([name, handler]) =>
      vscode.commands.registerCommand(`lsp-agent.${name}`, reportingFailure(handler)),
    ),
  );
}
