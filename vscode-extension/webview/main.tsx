import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { NO_SESSION, type Surroundings, updated } from "../src/panel/messages";
import { Composer } from "./Composer";
import { Conversation } from "./Conversation";
import { post, useMessages } from "./host";
import { PendingReview, ProblemCard, TodoList } from "./Pending";
import { Tabs } from "./Tabs";
import { Usage } from "./Usage";

const TABS = ["Chat", "Context and Cost"] as const;
const STARTING: Surroundings = {
  isRunning: false,
  problem: null,
  choices: null,
  reviews: [],
  place: null,
  attachments: [],
};

function App() {
  const [panel, setPanel] = useState(NO_SESSION);
  const [surroundings, setSurroundings] = useState(STARTING);
  const [tab, setTab] = useState<(typeof TABS)[number]>("Chat");
  useMessages((message) => {
    if (message.type === "panel") setPanel((shown) => updated(shown, message.update));
    if (message.type === "surroundings") setSurroundings(message.surroundings);
  });
  useEffect(() => post({ type: "ready" }), []);
  useEffect(() => setTab("Chat"), [panel.session]);

  const activity = surroundings.isRunning ? panel.activity : null;
  return (
    <>
      <Tabs names={TABS} selected={tab} onSelect={setTab} />
      <div id="page" class="page" role="tabpanel" aria-label={tab}>
        {tab === "Chat" ? (
          <Conversation key={panel.session} panel={panel} activity={activity} />
        ) : (
          <Usage panel={panel} />
        )}
      </div>
      <footer>
        <div class="pending">
          {surroundings.problem && <ProblemCard {...surroundings.problem} />}
          {panel.todo.length > 0 && <TodoList todo={panel.todo} isWorking={activity !== null} />}
          {surroundings.reviews.map((review) => (
            <PendingReview key={review.session} review={review} />
          ))}
        </div>
        <Composer
          surroundings={surroundings}
          isWorking={activity !== null}
          isFollowUp={panel.session !== null}
          onSend={() => setTab("Chat")}
        />
      </footer>
    </>
  );
}

render(<App />, document.body);
