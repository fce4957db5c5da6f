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

const MODIFIERS = ["Shift", "Alt", "Control", "Meta"];
const CHORD_MILLISECONDS = 5000; // for which VS Code waits

/** Watches the whole page: for the focus, for double clicks, and for the second key of our shortcuts. */
export function watchPage(): void {
  const tellFocus = (hasFocus: boolean) => post({ type: "focusChanged", hasFocus });
  let chordEnds = 0;
  window.addEventListener("focus", () => tellFocus(true));
  window.addEventListener("input", () => tellFocus(true));
  window.addEventListener("blur", () => {
    chordEnds = 0;
    tellFocus(false);
  });
  // By a second click, another button may stand where the first was.
  const ignoreSecond = (event: MouseEvent) => {
    if (event.detail > 1 && event.target instanceof Element && event.target.closest("button"))
      event.stopPropagation();
  };
  window.addEventListener("click", ignoreSecond, { capture: true });
  // The key after Alt+A is VS Code's. It hears of it as the event bubbles, and the page must not act on it.
  const leaveToVsCode = (event: KeyboardEvent) => {
    if (MODIFIERS.includes(event.key)) return;
    const isSecond = Date.now() < chordEnds;
    const isFirst = event.altKey && event.code === "KeyA" && !event.ctrlKey && event.metaKey === isMac();
    chordEnds = isFirst && !isSecond ? Date.now() + CHORD_MILLISECONDS : 0;
    if (isFirst || isSecond) event.preventDefault();
  };
  window.addEventListener("keydown", leaveToVsCode, { capture: true });
}

function isMac(): boolean {
  return navigator.userAgent.includes("Macintosh");
}
