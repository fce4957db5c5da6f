/** The questions that wait for the user, as the server last sent them. */
import * as vscode from "vscode";
import { Owner } from "./owner";
import type { QuestionView } from "./protocol";
import type { Connection } from "./server/connection";

export class Questions extends Owner {
  open: QuestionView[] = [];
  private readonly changed = this.own(new vscode.EventEmitter<{ hasNew: boolean }>());
  readonly onDidChange = this.changed.event;

  constructor(private readonly server: Connection) {
    super();
    this.own(server.on("lspAgent/questions", ({ questions }) => this.keep(questions)));
    this.own(
      server.onDidChangeState((state) => {
        if (state !== "running") this.keep([]);
      }),
    );
  }

  async answer(question: string, text: string | null): Promise<void> {
    await this.server.request("lspAgent/answer", { question, text });
  }

  private keep(questions: QuestionView[]): void {
    const known = new Set(this.open.map(({ id }) => id));
    this.open = questions;
    this.changed.fire({ hasNew: questions.some(({ id }) => !known.has(id)) });
  }
}
