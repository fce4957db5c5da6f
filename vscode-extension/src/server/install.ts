/** Installs the wheel that the extension carries into an environment of its own. */
import { execFile } from "node:child_process";
import { mkdir, readdir, rm } from "node:fs/promises";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { Problem } from "../notifications";
import { onPath, ownEnvironment, ownProgram } from "./locate";

const PYTHONS = ["python3", "py", "python", "python3.14", "python3.13", "python3.12", "python3.11"];
const IS_NEW_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 11))";
const run = promisify(execFile);

export async function installServer(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
): Promise<void> {
  const python = await findPython();
  const environment = ownEnvironment(context);
  const wheels = context.asAbsolutePath("wheel");
  const requirements = (await readdir(wheels)).map((name) => path.join(wheels, name));
  const options = {
    location: vscode.ProgressLocation.Notification,
    title: "Installing the LSP Agent server",
    cancellable: true,
  };

  await vscode.window.withProgress(options, async (_, cancellation) => {
    const abort = new AbortController();
    cancellation.onCancellationRequested(() => abort.abort());
    const runModule = async (interpreter: string, ...command: string[]) => {
      const { stdout } = await run(interpreter, ["-m", ...command], {
        cwd: environment,
        signal: abort.signal,
      });
      log.info(stdout);
    };
    try {
      await mkdir(environment, { recursive: true });
      await runModule(python, "venv", environment);
      // Otherwise pip builds a dependency's newest release where that has no wheel for this system.
      const flags = ["--no-input", "--prefer-binary"];
      await runModule(ownProgram(context, "python"), "pip", "install", ...flags, ...requirements);
    } catch (error) {
      await rm(environment, { recursive: true, force: true });
      if (abort.signal.aborted) return;
      log.error(String(error), (error as { stdout?: string }).stdout ?? "");
      throw new Problem("The server could not be installed.", [
        { title: "Show Log", command: "lsp-agent.showLog" },
      ]);
    }
  });
}

async function findPython(): Promise<string> {
  for (const name of PYTHONS) {
    const python = await onPath(name);
    if (python && (await run(python, ["-I", "-c", IS_NEW_ENOUGH]).catch(() => false))) return python;
  }
  throw new Problem(
    "The server needs Python 3.11 or later on PATH. Install it, restart VS Code, and try again.",
  );
}
