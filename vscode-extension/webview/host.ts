/** The webview's line to the extension. */
import { useLayoutEffect } from "preact/hooks";
import type { FromWebview, ToWebview } from "../src/panel/messages";

const api = acquireVsCodeApi();

export function post(message: FromWebview): void {
  api.postMessage(message);
}

export function useMessages(listener: (message: ToWebview) => void): void {
  useLayoutEffect(() => {
    const receive = (event: MessageEvent<ToWebview>) => listener(event.data);
    window.addEventListener("message", receive);
    return () => window.removeEventListener("message", receive);
  }, [listener]);
}
