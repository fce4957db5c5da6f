/** Finds the server: by the user's setting, then on PATH, in the extension's own environment, or where pipx puts it. */
import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { type NextStep, Problem } from "../notifications";

const IS_WINDOWS = process.platform === "win32";
const SET_PATH: NextStep = {
  title: "Open Settings",
  command: "workbench.action.openSettings",
  argument: "lspAgent.serverPath",
};

export async function locateServer(context: vscode.ExtensionContext): Promise<string> {
  const setting = vscode.workspace.getConfiguration("lspAgent").get<string>("serverPath");
  if (setting) {
    const program = setting.replace(/^~(?=[/\\])/, homedir);
    if (path.isAbsolute(program) && (await isProgram(program))) return program;
    throw new Problem(`lspAgent.serverPath is not the absolute path of a program: ${setting}`, [SET_PATH]);
  }
  // VS Code takes its PATH from a login shell, which often lacks the folder of pipx and uv.
  const fromPipx = path.join(homedir(), ".local", "bin", fileName("lsp-agent"));
  for (const program of [await onPath("lsp-agent"), ownProgram(context, "lsp-agent"), fromPipx]) {
    if (program && (await isProgram(program))) return program;
  }
  throw new Problem(
    "Welcome to LSP Agent. First install its server, into a private Python environment. That downloads its dependencies.",
    [
      { title: "Install Server", command: "lsp-agent.installServer" },
      { title: "Get Started", command: "lsp-agent.getStarted" },
    ],
    true,
  );
}

/** Named by the extension's version, so that an update never talks to an older server. */
export function ownEnvironment(context: vscode.ExtensionContext): string {
  const { version } = context.extension.packageJSON as { version: string };
  return path.join(context.globalStorageUri.fsPath, "servers", version);
}

export function ownProgram(context: vscode.ExtensionContext, name: string): string {
  return path.join(ownEnvironment(context), IS_WINDOWS ? "Scripts" : "bin", fileName(name));
}

/** Relative entries are skipped: through them a workspace could supply the program. */
export async function onPath(name: string): Promise<string | undefined> {
  for (const folder of (process.env.PATH ?? "").split(path.delimiter)) {
    const program = path.join(folder, fileName(name));
    if (path.isAbsolute(folder) && (await isProgram(program))) return program;
  }
  return undefined;
}

function fileName(program: string): string {
  return IS_WINDOWS ? `${program}.exe` : program;
}

async function isProgram(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}
