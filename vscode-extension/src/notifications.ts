/** One message for each problem, with its next step as a button. */
import * as vscode from "vscode";
import type { Ended } from "./protocol";
import { withoutLinks } from "./text";

/** A button, and the command that it runs. */
export interface NextStep {
  title: string;
  command: string;
  argument?: unknown;
}

export class Problem extends Error {
  constructor(
    message: string,
    readonly steps: NextStep[] = [],
    /** It is only a step of the first run, and nothing has gone wrong. */
    readonly isWelcome = false,
  ) {
    super(message);
  }
}

export function keySteps(variables: string[]): NextStep[] {
  if (variables.length === 0) return [];
  return [
    { title: "Set API Key", command: "lsp-agent.setKey", argument: variables },
    { title: "Choose Model", command: "lsp-agent.chooseModel" },
  ];
}

export async function notify(tone: Ended["tone"], message: string, steps: NextStep[] = []): Promise<void> {
  const { showErrorMessage, showWarningMessage, showInformationMessage } = vscode.window;
  const show =
    tone === "error" ? showErrorMessage : tone === "warning" ? showWarningMessage : showInformationMessage;
  const step = await show(withoutLinks(message), ...steps);
  if (step) await vscode.commands.executeCommand(step.command, step.argument);
}

export function reportFailure(error: unknown): void {
  const message = error instanceof Error ? error.message : String(error);
  const problem = error instanceof Problem ? error : new Problem(message);
  void notify(problem.isWelcome ? "normal" : "error", message, problem.steps);
}

export function reportingFailure<T>(action: (argument: T) => unknown): (argument: T) => Promise<void> {
  return async (argument) => {
    try {
      await action(argument);
    } catch (error) {
      reportFailure(error);
    }
  };
}
