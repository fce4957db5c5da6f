/** Remembers each terminal's last command and its output. It is sent only when the user attaches it. */
import * as vscode from "vscode";
import { Problem } from "./notifications";
import { Owner } from "./owner";
import type { Attached } from "./protocol";

const MAX_CHARACTERS = 100_000;
const COPY = "Copy and Attach";

export class TerminalOutput extends Owner {
  private readonly runs = new WeakMap<
    vscode.Terminal,
    { execution: vscode.TerminalShellExecution; output: string }
  >();

  constructor() {
    super();
    this.own(
      vscode.window.onDidStartTerminalShellExecution(async ({ terminal, execution }) => {
        const run = { execution, output: "" };
        this.runs.set(terminal, run);
        for await (const chunk of execution.read()) run.output = (run.output + chunk).slice(-MAX_CHARACTERS);
      }),
    );
  }

  /** Nothing, if the output would have to be copied and the user declines. */
  async last(): Promise<Attached | undefined> {
    const terminal = vscode.window.activeTerminal;
    const run = terminal && this.runs.get(terminal);
    if (!run)
      throw new Problem("Run a command in the terminal first. Its output is read through shell integration.");
    const isStreamed = run.output.includes("\n");
    if (!isStreamed && !(await mayCopy())) return undefined;
    const output = isStreamed ? run.output : await copyLastOutput();
    return { name: "terminal", text: `$ ${run.execution.commandLine.value}\n${output}`, image: null };
  }
}

/** An extension can read and restore only the clipboard's text, and cannot tell whether it holds more. */
async function mayCopy(): Promise<boolean> {
  const detail =
    "VS Code gives the output of such a short command only through the clipboard. " +
    "If you have copied a picture or formatted text, paste it first. Plain text is put back.";
  const options = { modal: true, detail };
  return (await vscode.window.showInformationMessage("Copy the command's output?", options, COPY)) === COPY;
}

/** VS Code does not stream the output of a command that ends at once. The clipboard is the only other way to it. */
async function copyLastOutput(): Promise<string> {
  const { clipboard } = vscode.env;
  const users = await clipboard.readText();
  try {
    await clipboard.writeText("");
    await vscode.commands.executeCommand("workbench.action.terminal.copyLastCommandOutput");
    return await clipboard.readText();
  } finally {
    await clipboard.writeText(users);
  }
}
