/** How each standing of an edit looks. The webview imports this too, so it must not import `vscode`. */
import type { ReviewView } from "../protocol";

interface Look {
  icon: string;
  /** A colour of the theme. */
  colour: string;
  isBad: boolean;
}

export const LOOKS: Record<ReviewView["standing"], Look> = {
  checking: { icon: "sync", colour: "descriptionForeground", isBad: false },
  verified: { icon: "pass", colour: "testing.iconPassed", isBad: false },
  unchecked: { icon: "question", colour: "editorWarning.foreground", isBad: false },
  suppressed: { icon: "mute", colour: "lspAgent.suppressed", isBad: true },
  failing: { icon: "error", colour: "lspAgent.failing", isBad: true },
  tests_failed: { icon: "beaker-stop", colour: "lspAgent.testsFailed", isBad: true },
};
