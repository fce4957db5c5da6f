// Builds the server's wheel into wheel/, for the .vsix to carry.
import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { resolve } from "node:path";

const isWindows = process.platform === "win32";
const ofTheClone = resolve("../.venv", isWindows ? "Scripts/python.exe" : "bin/python");
const python = existsSync(ofTheClone) ? ofTheClone : isWindows ? "python" : "python3";

rmSync("wheel", { recursive: true, force: true });
execFileSync(python, ["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "wheel", ".."], {
  stdio: "inherit",
});
