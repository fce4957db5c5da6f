import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Item, Panel } from "../src/protocol";
import { Entry } from "./Entry";
import { duration } from "./format";
import { post } from "./host";
import { Icon, IconButton, SPINNER } from "./Icon";

const NEAR_THE_END_PIXELS = 40;

interface Props {
  panel: Panel;
  activity: string | null;
  isAsking: boolean;
  /** How many messages the user has sent. Each brings the end into sight. */
  sent: number;
  onEdit: (item: Item) => void;
}

export function Conversation({ panel, activity, isAsking, sent, onEdit }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const follows = useRef(panel.session !== null);
  const lastTop = useRef(0);
  const [isAtEnd, setAtEnd] = useState(true);
  const follow = () => {
    if (follows.current) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  };
  const jumpToEnd = () => {
    follows.current = panel.session !== null;
    follow();
  };
  useLayoutEffect(follow, [panel]);
  useLayoutEffect(jumpToEnd, [sent]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(follow);
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);

  return (
    <>
      <div
        class="scroller"
        tabIndex={0}
        role="group"
        aria-label="Messages"
        ref={scroller}
        onLoadCapture={follow} // an image takes its room only once it is decoded
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          // The end also moves away as the page grows or its room shrinks. Only the user scrolls up.
          const isNear = scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PIXELS;
          follows.current = isNear || (follows.current && scrollTop >= lastTop.current);
          lastTop.current = scrollTop;
          setAtEnd(follows.current);
        }}
      >
        {panel.session === null && <Welcome />}
        <div role="log" aria-label="Conversation" aria-busy={activity !== null}>
          {panel.items.filter(saysSomethingNew).map((item, index) => (
            <Entry key={index} item={item} isWorking={activity !== null} onEdit={onEdit} />
          ))}
        </div>
        <div class="row muted">
          {activity && <Icon name={isAsking ? "bell" : SPINNER} />}
          <span role="status">{activity}</span>
          {activity && panel.seconds !== null && <Elapsed seconds={panel.seconds} />}
        </div>
        <NextSteps panel={panel} />
        {!activity && panel.figures && <p class="totals muted">{panel.figures}</p>}
      </div>
      {!isAtEnd && panel.session !== null && (
        <div class="jump">
          <IconButton icon="arrow-down" label="Jump to the end" onClick={jumpToEnd} />
        </div>
      )}
    </>
  );
}

/** A closing report repeats the check just before it. */
function saysSomethingNew(item: Item, index: number, items: Item[]): boolean {
  return !(item.kind === "check" && items[index + 1]?.kind === "report");
}

/** It counts on from the server's latest figure. */
function Elapsed({ seconds }: { seconds: number }) {
  const [since, setSince] = useState(0);
  useEffect(() => {
    const heardAt = Date.now();
    setSince(0);
    const timer = setInterval(() => setSince((Date.now() - heardAt) / 1000), 1000);
    return () => clearInterval(timer);
  }, [seconds]);
  return <span class="elapsed">{duration(seconds + since)}</span>;
}

function NextSteps({ panel: { steps, canContinue } }: { panel: Panel }) {
  return (
    <div class="actions">
      {steps.map(({ title }, index) => (
        <button
          class={index === 0 ? "primary" : "secondary"}
          onClick={() => post({ type: "recover", index })}
        >
          {title}
        </button>
      ))}
      {canContinue && steps.length === 0 && (
        <button class="primary" onClick={() => post({ type: "command", name: "continue" })}>
          Continue
        </button>
      )}
    </div>
  );
}

function Welcome() {
  return (
    <div class="welcome">
      <Icon name="sparkle" />
      <h2>Checked before you see it</h2>
      <p>Edits reach your files only when you accept them.</p>
      <ul>
        <li>
          <Icon name="lightbulb" />
          <span>
            Pick <strong>Fix with agent</strong> on any problem.
          </span>
        </li>
        <li>
          <Icon name="mention" />
          <span>
            Type <code>@</code> to name a file or a symbol.
          </span>
        </li>
        <li>
          <Icon name="book" />
          <span>
            Start with <code>/</code> for a skill or a command.
          </span>
        </li>
      </ul>
      <button class="link" onClick={() => post({ type: "command", name: "getStarted" })}>
        Get Started
      </button>
    </div>
  );
}
