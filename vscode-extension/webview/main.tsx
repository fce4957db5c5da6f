import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { NO_SESSION, type Surroundings, updated } from "../src/panel/messages";
import type { Item } from "../src/protocol";
import { Composer } from "./Composer";
import { Conversation } from "./Conversation";
import { post, useMessages, watchPage } from "./host";
import { IconButton } from "./Icon";
import { watchForImages } from "./imageInput";
import { PendingPlan, PendingReviews, ProblemCard, TodoList } from "./Pending";
import { Questions } from "./Questions";
import { Tabs } from "./Tabs";
import { Usage } from "./Usage";

const TABS = ["Chat", "Context and Cost"] as const;
const STARTING: Surroundings = {
  isRunning: false,
  problem: null,
  choices: null,
  reviews: [],
  questions: [],
  place: null,
};

function App() {
  const [panel, setPanel] = useState(NO_SESSION);
  const [surroundings, setSurroundings] = useState(STARTING);
  const [tab, setTab] = useState<(typeof TABS)[number]>("Chat");
  const [sent, setSent] = useState(0);
  const [edited, setEdited] = useState<Item | null>(null);
  useMessages((message) => {
    if (message.type === "panel") setPanel((shown) => updated(shown, message.update));
    if (message.type === "surroundings") setSurroundings(message.surroundings);
  });
  useEffect(() => post({ type: "ready" }), []);
  useEffect(() => {
    setTab("Chat");
    setEdited(null);
  }, [panel.session]);

  const activity = surroundings.isRunning ? panel.activity : null;
  const { reviews, questions } = surroundings;
  const ofPlan = reviews.find(
    ({ session, files }) => session === panel.session && files.some(({ path }) => path === panel.plan),
  );
  const edits = reviews.filter((review) => review !== ofPlan || review.files.length > 1);
  return (
    <>
      {panel.session !== null && <Title title={panel.title} />}
      <Tabs names={TABS} selected={tab} onSelect={setTab} />
      <div id="page" class="page" role="tabpanel" aria-label={tab}>
        {tab === "Chat" ? (
          <Conversation
            key={panel.session}
            panel={panel}
            activity={activity}
            sent={sent}
            onEdit={setEdited}
            isAsking={questions.some(({ session }) => session === panel.session)}
          />
        ) : (
          <Usage panel={panel} />
        )}
      </div>
      <footer>
        <Questions questions={questions} session={panel.session} />
        <div class="pending">
          {surroundings.problem && <ProblemCard {...surroundings.problem} />}
          {panel.todo.length > 0 && <TodoList todo={panel.todo} isWorking={activity !== null} />}
          {panel.plan && <PendingPlan path={panel.plan} />}
          {edits.length > 0 && <PendingReviews reviews={edits} />}
        </div>
        <Composer
          surroundings={surroundings}
          isWorking={activity !== null}
          prompt={panel.prompt}
          lastMessage={panel.items.filter(({ isTyped }) => isTyped).at(-1)?.text ?? ""}
          edited={edited}
          onEditEnd={() => setEdited(null)}
          onSend={() => {
            setTab("Chat");
            setSent(sent + 1);
          }}
        />
      </footer>
    </>
  );
}

function Title({ title }: { title: string }) {
  return (
    <header>
      <h1 title={title}>{title}</h1>
      <IconButton
        icon="edit"
        label="Rename session"
        onClick={() => post({ type: "command", name: "renameSession" })}
      />
      <IconButton
        icon="trash"
        label="Delete session"
        onClick={() => post({ type: "command", name: "deleteSession" })}
      />
    </header>
  );
}

watchPage();
watchForImages();
render(<App />, document.body);
