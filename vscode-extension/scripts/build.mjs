// Bundles the extension and its panel into dist/.
import { rm } from "node:fs/promises";
import { build } from "esbuild";

const common = { bundle: true, minify: true, outdir: "dist", logLevel: "warning" };

await rm("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...common,
    entryPoints: ["src/extension.ts"],
    platform: "node",
    target: "node20",
    external: ["vscode"],
  }),
  build({
    ...common,
    entryPoints: [
      { in: "webview/main.tsx", out: "panel" },
      { in: "webview/styles/index.css", out: "panel" },
    ],
    target: "es2022",
    loader: { ".ttf": "file" },
  }),
]);
