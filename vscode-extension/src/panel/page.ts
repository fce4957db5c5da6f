import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

/** The empty page that the webview's script draws into. It can load nothing but the files in `folder`, and inline images. */
export function page(webview: vscode.Webview, folder: vscode.Uri): string {
  const nonce = randomUUID();
  const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(folder, name)).toString();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data:", // an image with an address could carry text away
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
        <link rel="stylesheet" href="${address("panel.css")}">
        <title>LSP Agent</title>
      </head>
      <body><script nonce="${nonce}" src="${address("panel.js")}"></script></body>
    </html>`;
}
