/** Takes the steps that lead past a failure, such as setting the key and retrying. */
import type { Models } from "./models";
import { currentPlace } from "./place";
import type { Connection } from "./server/connection";
import type { Keys } from "./server/keys";
import type { Sessions } from "./sessions";
import type { Tasks } from "./tasks";

export class Recovery {
  constructor(
    private readonly server: Connection,
    private readonly keys: Keys,
    private readonly models: Models,
    private readonly sessions: Sessions,
    private readonly tasks: Tasks,
  ) {}

  async take(index: number): Promise<void> {
    const { session, steps } = this.sessions.shown;
    const step = steps[index];
    if (!step) return;
    if (step.action === "choose_model" && !(await this.models.pickModel())) return;
    if (this.sessions.shown.activity) await this.stop(session);
    // The model may have answered while another was being chosen.
    else if (this.sessions.shown.session === session && this.sessions.shown.steps.length === 0) return;
    if (step.action === "set_key") {
      if (!(await this.keys.ask(step.keyVariables))) return;
      await this.server.useKeys();
    }
    await this.tasks.send({ session, text: step.message, uri: currentPlace().uri });
  }

  private async stop(session: string | null): Promise<void> {
    const stopped = new Promise<void>((resolve) => {
      const listener = this.server.on("lspAgent/ended", (ended) => {
        if (ended.session !== session) return;
        listener.dispose();
        resolve();
      });
    });
    await this.server.request("lspAgent/cancel", { session });
    await stopped;
  }
}
