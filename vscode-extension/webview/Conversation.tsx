import { useLayoutEffect, useRef } from "preact/hooks";
import type { Item, Panel } from "../src/protocol";
import { post } from "./host";
import { Icon, SPINNER, TONE_ICONS } from "./Icon";
import { Markdown } from "./Markdown";

const NEAR_THE_END_PIXELS = 40;

export function Conversation({ panel, activity }: { panel: Panel; activity: string | null }) {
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
            <Entry item={item} />
          </div>
        ))}
      </div>
      <div class="row muted" role="status">
        {activity && (
          <>
            <Icon name={SPINNER} />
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

function Entry({ item }: { item: Item }) {
  const { kind, title, text, lines, tone, running } = item;
  const listed = lines.length > 0 && (
    <ul class="lines">
      {lines.map((line) => (
        <li title={line}>{line}</li>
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
      return (
        <details>
          <summary>{heading("lightbulb")}</summary>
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
            Start with <code>/</code> to use a skill.
          </span>
        </li>
      </ul>
    </div>
  );
}
