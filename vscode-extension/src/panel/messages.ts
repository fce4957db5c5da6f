/** What the extension and its webview say to each other. Both import this, so it must not import `vscode`. */
import type { Choices, Completions, ImageSource, Panel, QuestionView, ReviewView } from "../protocol";

export type Decision = "accept" | "reject";

/** The only commands that the webview can run. */
export const PANEL_COMMANDS = [
  "cancel",
  "continue",
  "chooseModel",
  "chooseEffort",
  "attachTerminal",
  "attachImage",
  "approvePlan",
  "rejectPlan",
  "editPlan",
  "acceptAll",
  "rejectAll",
  "renameSession",
  "deleteSession",
  "getStarted",
] as const;

/** All that the panel draws besides the session. */
export interface Surroundings {
  isRunning: boolean;
  /** What keeps the agent from working, with the titles of the steps that would help. */
  problem: { message: string; steps: string[]; isWelcome: boolean } | null;
  choices: Choices | null;
  reviews: ReviewView[];
  questions: QuestionView[];
  /** The file and the lines that go with the next message. */
  place: string | null;
}

export interface AttachmentChip {
  name: string;
  detail?: string;
  /** A `data:` URL. */
  image?: string;
}

export type ToWebview =
  | { type: "panel"; update: Panel }
  | { type: "surroundings"; surroundings: Surroundings }
  // Apart from the surroundings, which change at each move of the cursor: an image is large.
  | { type: "attachments"; chips: AttachmentChip[] }
  | { type: "completions"; text: string; completions: Completions }
  | { type: "places"; id: number; places: string[] }
  | { type: "sent" }
  | { type: "unsent"; text: string }
  | { type: "focus" }
  | { type: "focusQuestion" };

export type FromWebview =
  | { type: "ready" }
  | { type: "send"; text: string; asPlan: boolean; replacesTurn: number | null; keptImages: string[] }
  | { type: "typed"; text: string }
  | { type: "focusChanged"; hasFocus: boolean }
  | { type: "copy"; text: string }
  | { type: "retry"; turn: number }
  | { type: "recover"; index: number }
  | { type: "runTests"; session: string }
  | { type: "findPlaces"; id: number; text: string }
  | { type: "detachPlace" }
  | { type: "answer"; question: string; text: string | null }
  | { type: "openSession"; session: string }
  | { type: "rewind"; turn: number }
  | { type: "complete"; text: string }
  | { type: "command"; name: (typeof PANEL_COMMANDS)[number] }
  | { type: "takeStep"; index: number }
  | { type: "attachImage"; source: ImageSource }
  | { type: "attachUris"; uris: string[] }
  | { type: "detach"; index: number }
  | { type: "openRequest"; number: number }
  | { type: "openPlace"; text: string };

export const NO_SESSION: Panel = {
  session: null,
  title: "New session",
  state: null,
  activity: null,
  canContinue: false,
  keep: 0,
  items: [],
  todo: [],
  loaded: [],
  turns: [],
  cost: null,
  figures: "",
  plan: null,
  prompt: "",
  folder: null,
  steps: [],
  seconds: null,
  append: "",
};

/** The whole panel after an update, which carries only the items and requests that changed. */
export function updated(panel: Panel, update: Panel): Panel {
  const turns = update.turns.map((turn, place) => {
    const kept = panel.turns[place]?.requests.slice(0, turn.keep) ?? [];
    return { ...turn, keep: 0, requests: [...kept, ...turn.requests] };
  });
  const items = panel.items.slice(0, update.keep);
  const last = items.at(-1);
  if (last && update.append) items[items.length - 1] = { ...last, text: last.text + update.append };
  return { ...update, keep: 0, append: "", items: [...items, ...update.items], turns };
}
