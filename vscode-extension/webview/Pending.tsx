/** The cards above the input: what waits for the user, and what the agent still means to do. */
import type { Surroundings } from "../src/panel/messages";
import type { ReviewView, Todo } from "../src/protocol";
import { LOOKS } from "../src/review/standing";
import { post } from "./host";
import { Icon, SPINNER } from "./Icon";
import { Tests } from "./Tests";

const TODO_ICONS: Record<Todo["status"], string> = {
  pending: "circle-large",
  doing: "arrow-circle-right",
  done: "pass-filled",
};

export function ProblemCard({ message, steps, isWelcome }: NonNullable<Surroundings["problem"]>) {
  return (
    <section class={isWelcome ? "card" : "card warning"} role={isWelcome ? "note" : "alert"}>
      <div class="row">
        <Icon name={isWelcome ? "rocket" : "warning"} />
        <span>{message}</span>
      </div>
      <div class="actions">
        {steps.map((title, index) => (
          <button
            class={index === 0 ? "primary" : "secondary"}
            onClick={() => post({ type: "takeStep", index })}
          >
            {title}
          </button>
        ))}
      </div>
    </section>
  );
}

export function TodoList({ todo, isWorking }: { todo: Todo[]; isWorking: boolean }) {
  const done = todo.filter(({ status }) => status === "done").length;
  return (
    <details class="card todo" open={isWorking}>
      <summary>
        <Icon name="checklist" />
        <span>
          To do: {done} of {todo.length} done
        </span>
      </summary>
      <ul>
        {todo.map(({ text, status }) => (
          <li class={`row ${status}`}>
            <Icon name={TODO_ICONS[status]} />
            <span>
              <span class="for-screen-readers">{status}: </span>
              {text}
            </span>
          </li>
        ))}
      </ul>
    </details>
  );
}

export function PendingPlan({ path }: { path: string }) {
  return (
    <section class="card plan" aria-label="Plan">
      <div class="row">
        <Icon name="checklist" />
        <span>
          The plan waits for your approval.
          <div class="muted">{path}</div>
        </span>
      </div>
      <div class="actions">
        <button class="primary" onClick={() => post({ type: "command", name: "approvePlan" })}>
          Approve
        </button>
        <button class="secondary" onClick={() => post({ type: "command", name: "editPlan" })}>
          Edit
        </button>
        <button class="secondary" onClick={() => post({ type: "command", name: "rejectPlan" })}>
          Reject
        </button>
      </div>
    </section>
  );
}

/** The verdicts and tests of all tasks. Their files and hunks are in the Pending Changes view. */
export function PendingReviews({ reviews }: { reviews: ReviewView[] }) {
  const isBad = reviews.some(({ caution }) => caution);
  return (
    <section class="card review" aria-label="Pending review">
      {reviews.map((review) => (
        <Verdict key={review.session} review={review} isNamed={reviews.length > 1} />
      ))}
      <div class="actions">
        <button
          class={isBad ? "secondary" : "primary"}
          onClick={() => post({ type: "command", name: "acceptAll" })}
        >
          {isBad ? "Accept All…" : "Accept All"}
        </button>
        <button class="secondary" onClick={() => post({ type: "command", name: "rejectAll" })}>
          Reject All
        </button>
      </div>
    </section>
  );
}

function Verdict({ review, isNamed }: { review: ReviewView; isNamed: boolean }) {
  const { session, title, label, standing, tests, canRunTests } = review;
  const { icon, colour } = LOOKS[standing];
  // The card takes its room from the conversation, which has the rest.
  const testsNeedALook = tests.running || tests.tone === "warning" || tests.tone === "error";
  return (
    <div class="verdict">
      {isNamed && <div class="muted task">{title}</div>}
      <div class="row" style={{ "--tone": `var(--vscode-${colour.replace(".", "-")})` }}>
        <Icon name={standing === "checking" ? SPINNER : icon} />
        <span class="label" title={label}>
          {label}
        </span>
      </div>
      {!isNamed && testsNeedALook && <Tests tests={tests} />}
      {canRunTests && (
        <button class="link" onClick={() => post({ type: "runTests", session })}>
          Run Tests
        </button>
      )}
    </div>
  );
}
