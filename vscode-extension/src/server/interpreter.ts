/** The Python interpreter that is selected in the editor. */
import { resolve } from "node:path";
import * as vscode from "vscode";
import { Owner } from "../owner";

/** The part of the Python extension's API that is used here. */
interface PythonApi {
  environments?: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
  };
}

const UNSELECTED = "python"; // what the Python extension says when nothing is selected

export function selectedInterpreter(): string | undefined {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
  const own = vscode.workspace.getConfiguration("lspAgent").get<string>("python");
  if (own) return inFolder(own, folder);
  const extension = pythonExtension();
  const active = extension?.isActive ? extension.exports?.environments : undefined;
  const path = active?.getActiveEnvironmentPath(folder).path ?? defaultInterpreter(folder);
  return path && path !== UNSELECTED ? path : undefined;
}

/** Calls back when the selection may have changed. */
export class InterpreterWatcher extends Owner {
  private isFollowing = false;

  constructor(
    private readonly changed: () => unknown,
    private readonly log: vscode.LogOutputChannel,
  ) {
    super();
    this.own(vscode.workspace.onDidGrantWorkspaceTrust(changed));
    this.own(
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("python.defaultInterpreterPath")) changed();
      }),
    );
    this.own(vscode.extensions.onDidChange(() => this.follow()));
    this.own(vscode.workspace.onDidOpenTextDocument(() => this.follow()));
    void this.follow();
  }

  /** Waits for a Python file, so that the Python extension is not started in other projects. */
  private async follow(): Promise<void> {
    const extension = pythonExtension();
    if (this.isFollowing || !extension) return;
    const hasPython = vscode.workspace.textDocuments.some((document) => document.languageId === "python");
    if (!extension.isActive && !hasPython) return;
    this.isFollowing = true;
    try {
      const environments = (await extension.activate())?.environments;
      if (environments) this.own(environments.onDidChangeActiveEnvironmentPath(this.changed));
      this.changed();
    } catch (error) {
      this.log.warn(`The Python extension did not start: ${String(error)}`);
    }
  }
}

function pythonExtension(): vscode.Extension<PythonApi | undefined> | undefined {
  return vscode.extensions.getExtension("ms-python.python");
}

/** Without the Python extension nothing declares this setting, so Restricted Mode does not guard it. */
function defaultInterpreter(folder: vscode.Uri | undefined): string | undefined {
  const configuration = vscode.workspace.getConfiguration("python", folder);
  const path = vscode.workspace.isTrusted
    ? configuration.get("defaultInterpreterPath")
    : configuration.inspect("defaultInterpreterPath")?.globalValue;
  return typeof path === "string" ? inFolder(path, folder) : undefined;
}

/** The server would read a relative path from the project's root, which may lie above the folder. */
function inFolder(path: string, folder: vscode.Uri | undefined): string {
  if (!folder) return path;
  const filled = path.replace("${workspaceFolder}", () => folder.fsPath);
  const isRelative = /[\\/]/.test(filled) && !filled.startsWith("~");
  return isRelative ? resolve(folder.fsPath, filled) : filled;
}
