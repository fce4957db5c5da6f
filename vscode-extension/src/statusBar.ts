import * as vscode from "vscode";
import { Owner } from "./owner";
import type { Status } from "./protocol";
import { LOOKS } from "./review/standing";
import type { Connection, ServerState } from "./server/connection";
import { withoutIcons } from "./text";

const ICONS: Record<Status["phase"], string> = {
  idle: "sparkle",
  thinking: "loading~spin",
  checking: "loading~spin",
  working: "loading~spin",
  retrying: "sync~spin",
  review: "diff",
  needs_you: "bell-dot",
};

export class StatusBar extends Owner {
  private readonly item = this.own(
    vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left, -100),
  );

  constructor(server: Connection) {
    super();
    this.item.name = "LSP Agent";
    this.item.command = "lsp-agent.showPanel";
    this.own(server.on("lspAgent/status", (status) => this.draw(status)));
    this.own(server.onDidChangeState((state) => this.drawState(state)));
    this.drawState(server.state);
    this.item.show();
  }

  private drawState(state: ServerState): void {
    const blank = { figures: "", standing: null };
    if (state === "starting")
      this.draw({ ...blank, phase: "working", activity: "Agent starting", detail: "Starting the server." });
    else if (state !== "running" && state.isWelcome)
      this.draw({ ...blank, phase: "idle", activity: "Set up Agent", detail: state.message });
    else if (state !== "running")
      this.draw({ ...blank, phase: "needs_you", activity: "Agent has no server", detail: state.message });
  }

  private draw({ phase, activity, figures, detail, standing }: Status): void {
    const bad = standing && LOOKS[standing].isBad ? LOOKS[standing] : undefined;
    // VS Code cuts a long item short, so the name makes way for the activity.
    const words = [activity || "Agent", figures].filter(Boolean).join(" · ");
    this.item.text = `$(${bad?.icon ?? ICONS[phase]}) ${withoutIcons(words)}`;
    this.item.tooltip = withoutIcons(`LSP Agent: ${detail}\n${figures}`.trim());
    this.item.accessibilityInformation = { label: `LSP Agent: ${words}`, role: "button" };
    // The status bar allows only these two backgrounds.
    const isError = standing === "failing" || standing === "tests_failed";
    const background = isError ? "error" : bad || phase === "needs_you" ? "warning" : undefined;
    this.item.backgroundColor = background && new vscode.ThemeColor(`statusBarItem.${background}Background`);
  }
}
