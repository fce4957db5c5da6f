/** API keys live in SecretStorage, and reach the server as environment variables. */
import * as vscode from "vscode";
import { notify } from "../notifications";

const SECRET = "keys";
const USUAL_VARIABLES = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"];
const OTHER = "Another variable…";

export class Keys {
  readonly onDidChange = this.secrets.onDidChange;

  constructor(private readonly secrets: vscode.SecretStorage) {}

  async variables(): Promise<Record<string, string>> {
    return JSON.parse((await this.secrets.get(SECRET)) ?? "{}") as Record<string, string>;
  }

  /** `wanted` are the variables that the server has asked for, if it has. Gives whether one was set. */
  async ask(wanted: string[]): Promise<boolean> {
    const variable = wanted.length === 1 ? wanted[0] : await pickVariable(wanted);
    if (!variable) return false;
    const key = await vscode.window.showInputBox({
      title: variable,
      prompt: "Paste the key. It is kept in VS Code's secret storage.",
      password: true,
      ignoreFocusOut: true,
    });
    if (key?.trim()) await this.store({ ...(await this.variables()), [variable]: key.trim() });
    return Boolean(key?.trim());
  }

  async remove(): Promise<void> {
    const stored = await this.variables();
    if (Object.keys(stored).length === 0) return notify("normal", "No API key is stored.");
    const removed = await vscode.window.showQuickPick(Object.keys(stored), { title: "Remove API Key" });
    if (removed)
      await this.store(Object.fromEntries(Object.entries(stored).filter(([name]) => name !== removed)));
  }

  private async store(variables: Record<string, string>): Promise<void> {
    await this.secrets.store(SECRET, JSON.stringify(variables));
  }
}

async function pickVariable(wanted: string[]): Promise<string | undefined> {
  const offered = [...new Set([...wanted, ...USUAL_VARIABLES]), OTHER];
  const picked = await vscode.window.showQuickPick(offered, {
    title: "Set API Key",
    placeHolder: "Which key?",
  });
  if (picked !== OTHER) return picked;
  return vscode.window.showInputBox({
    title: "Set API Key",
    prompt: "The variable that your provider's api_key_env names.",
    validateInput: (name) =>
      /^[A-Za-z_]\w*$/.test(name) ? undefined : "Use letters, digits and underscores.",
  });
}
