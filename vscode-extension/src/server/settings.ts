import * as vscode from "vscode";
import { selectedInterpreter } from "./interpreter";

const FORWARDED = [
  "model",
  "effort",
  "saveOnAccept",
  "diagnostics",
  "notify",
  "mode",
  "maxSteps",
  "maxCost",
  "contextTokens",
  "providers",
  "models",
  "checkers",
  "packages",
];

/** Only what the user has set: a default sent from here would override their config.toml. */
export function serverSettings(): Record<string, unknown> {
  const configuration = vscode.workspace.getConfiguration("lspAgent");
  const isSet = (name: string) => {
    const values = configuration.inspect(name);
    return (values?.workspaceValue ?? values?.globalValue ?? "") !== "";
  };
  const settings = Object.fromEntries(
    FORWARDED.filter(isSet).map((name) => [snakeCase(name), configuration.get(name)]),
  );
  const python = selectedInterpreter();
  return python ? { ...settings, python } : settings;
}

function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}
