import { useLayoutEffect, useRef } from "preact/hooks";
import type { Item, Panel } from "../src/protocol";
import { post } from "./host";
import { Icon, IconButton, SPINNER, TONE_ICONS } from "./Icon";
import { Markdown } from "./Markdown";
import { Places } from "./Places";
import { Tests } from "./Tests";

const NEAR_THE_END_PIXELS = 40;

interface Props {
  panel: Panel;
  activity: string | null;
  isAsking: boolean;
}

export function Conversation({ panel, activity, isAsking }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(panel.session !== null);
  const follow = () => {
    if (isAtEnd.current) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  };
  useLayoutEffect(follow, [panel]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(follow);
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);

  return (
    <div
      class="scroller"
      tabIndex={0}
      role="group"
      aria-label="Messages"
      ref={scroller}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PIXELS;
      }}
    >
      {panel.session === null && <Welcome />}
      <div role="log" aria-label="Conversation" aria-busy={activity !== null}>
        {panel.items.filter(saysSomethingNew).map((item, index) => (
          <div key={index} class={`item ${item.kind} ${item.tone}`}>
            {item.turn !== null && !activity && <Rewind turn={item.turn} />}
            <Entry item={item} />
          </div>
        ))}
      </div>
      <div class="row muted" role="status">
        {activity && (
          <>
            <Icon name={isAsking ? "bell" : SPINNER} />
            <span>{activity}</span>
          </>
        )}
      </div>
      {panel.canContinue && (
        <button class="primary" onClick={() => post({ type: "command", name: "continue" })}>
          Continue
        </button>
      )}
      {!activity && panel.figures && <p class="totals muted">{panel.figures}</p>}
    </div>
  );
}

/** A closing report repeats the check just before it. */
function saysSomethingNew(item: Item, index: number, items: Item[]): boolean {
  return !(item.kind === "check" && items[index + 1]?.kind === "report");
}

function Rewind({ turn }: { turn: number }) {
  return (
    <IconButton
      icon="discard"
      label={`Rewind to before turn ${turn}`}
      onClick={() => post({ type: "rewind", turn })}
    />
  );
}

function Entry({ item }: { item: Item }) {
  const { kind, title, text, lines, tone, running, figures } = item;
  const listed = lines.length > 0 && (
    <ul class="lines">
      {lines.map((line) => (
        <li title={line}>
          <Places text={line} />
        </li>
      ))}
    </ul>
  );
  const heading = (icon: string) => (
    <>
      <Icon name={running ? SPINNER : icon} />
      <span>{title}</span>
    </>
  );
  switch (kind) {
    case "user":
      return (
        <>
          <span class="for-screen-readers">You: </span>
          <div class="plain">{text}</div>
          {listed}
        </>
      );
    case "answer":
      return <Markdown text={text} />;
    case "reasoning":
    case "notes":
      return (
        <details>
          <summary>{heading(kind === "notes" ? "note" : "lightbulb")}</summary>
          <Markdown text={text} />
        </details>
      );
    case "tool":
      return (
        <details>
          <summary title={title}>{heading(tone === "normal" ? "tools" : TONE_ICONS[tone])}</summary>
          <pre tabIndex={0}>{text}</pre>
        </details>
      );
    case "sub_agent":
      return (
        <>
          <details>
            <summary title={title}>{heading(tone === "normal" ? "hubot" : TONE_ICONS[tone])}</summary>
            <pre tabIndex={0}>{text}</pre>
          </details>
          <div class="nested">
            {listed}
            <div class="figures">{figures}</div>
          </div>
        </>
      );
    case "tests":
      return <Tests tests={item} />;
    case "check":
      return listed ? (
        <details>
          <summary>{heading(TONE_ICONS[tone])}</summary>
          {listed}
        </details>
      ) : (
        <div class="row">{heading(TONE_ICONS[tone])}</div>
      );
    case "notice":
      return <div class="row">{heading(TONE_ICONS[tone])}</div>;
    case "report":
      return (
        <>
          <div class="row">{heading(TONE_ICONS[tone])}</div>
          {text && <Markdown text={text} />}
          {listed}
        </>
      );
  }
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
    </div>
  );
}
