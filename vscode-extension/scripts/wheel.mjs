// Builds the server's wheel into wheel/, for the .vsix to carry.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { resolve } from "node:path";

const python = resolve("../.venv", process.platform === "win32" ? "Scripts/python.exe" : "bin/python");

rmSync("wheel", { recursive: true, force: true });
execFileSync(python, ["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "wheel", ".."], {
  stdio: "inherit",
});
