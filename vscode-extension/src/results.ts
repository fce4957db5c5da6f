/** Shows the end of a task where the user should look. A user who is at other work gets only a notice. */
import type { Attention } from "./attention";
import { keySteps, type NextStep, notify } from "./notifications";
import type { PanelView } from "./panel/view";
import type { Ended } from "./protocol";
import type { Navigation } from "./review/navigation";
import type { Sessions } from "./sessions";

interface Parts {
  attention: Attention;
  navigation: Navigation;
  panel: PanelView;
  sessions: Sessions;
}

export async function showResult(
  ended: Ended,
  { attention, navigation, panel, sessions }: Parts,
): Promise<void> {
  const { session, show, message, tone, keyVariables } = ended;
  const isShown = session !== null && session === sessions.shown.session;
  const isInSight = isShown && panel.isVisible;
  const hasFailed = keyVariables.length > 0 || (isShown && sessions.shown.steps.length > 0);
  const toPanel: NextStep = { title: "Show", command: "lsp-agent.showTask", argument: { session } };
  if (ended.offersUndo) {
    await notify(tone, message, [
      { title: "Undo All of It", command: "lsp-agent.undoAccept", argument: { session } },
    ]);
  } else if (show === "review" && session && !hasFailed) {
    await navigation.present(session);
  } else if (session === null) {
    await notify(tone, message, keySteps(keyVariables));
  } else if (show === "panel" || tone === "error" || hasFailed) {
    if (show === "review" && attention.isInPanel) await navigation.present(session);
    // The panel has a failure's next steps.
    if (isShown && attention.waitsFor(session)) await panel.reveal();
    else if (!isInSight) await notify(tone, message, [toPanel]);
  } else {
    await notify(tone, message);
  }
}
