/** The cards above the input: what waits for the user, and what the agent still means to do. */
import type { Decision } from "../src/panel/messages";
import type { FileView, ReviewView, Todo } from "../src/protocol";
import { post } from "./host";
import { Icon, IconButton, SPINNER, TONE_ICONS } from "./Icon";
import { Tests } from "./Tests";

const TODO_ICONS: Record<Todo["status"], string> = {
  pending: "circle-large",
  doing: "arrow-circle-right",
  done: "pass-filled",
};
const FILE_ICONS: Record<FileView["action"], string> = {
  edit: "diff-modified",
  create: "diff-added",
  delete: "diff-removed",
  rename: "diff-renamed",
};

export function ProblemCard({ message, steps }: { message: string; steps: string[] }) {
  return (
    <section class="card warning" role="alert">
      <div class="row">
        <Icon name="warning" />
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

export function PendingReview({
  review: { session, verdict, label, tone, files, tests },
}: {
  review: ReviewView;
}) {
  const act = (action: Decision | "show", path?: string) => () =>
    post({ type: "review", action, session, path });
  return (
    <section class={`card review ${tone}`} aria-label="Pending review">
      <div class="row">
        <Icon name={verdict ? TONE_ICONS[tone] : SPINNER} />
        <span>{label}</span>
      </div>
      <Tests tests={tests} />
      <ul>
        {files.map((file) => (
          <li key={file.path}>
            <button
              class="quiet file"
              title={file.title}
              aria-label={`${file.title}, ${lineCount(file, "newLines")} added, ${lineCount(file, "oldLines")} removed`}
              onClick={act("show", file.path)}
            >
              <Icon name={FILE_ICONS[file.action]} />
              <span class="name">
                <bdi>{file.path}</bdi>
              </span>
              <span class="added">+{lineCount(file, "newLines")}</span>
              <span class="removed">−{lineCount(file, "oldLines")}</span>
            </button>
            <IconButton icon="check" label={`Accept ${file.path}`} onClick={act("accept", file.path)} />
            <IconButton icon="close" label={`Reject ${file.path}`} onClick={act("reject", file.path)} />
          </li>
        ))}
      </ul>
      <div class="actions">
        <button class={tone === "error" ? "secondary" : "primary"} onClick={act("accept")}>
          Accept All
        </button>
        <button class="secondary" onClick={act("reject")}>
          Reject All
        </button>
        {files.length > 1 && (
          <IconButton icon="diff-multiple" label="Review all files" onClick={act("show")} />
        )}
      </div>
    </section>
  );
}

function lineCount({ hunks }: FileView, side: "oldLines" | "newLines"): number {
  return hunks.reduce((sum, hunk) => sum + hunk[side].length, 0);
}
