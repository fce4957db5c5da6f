/** One item of the conversation, with the buttons that act on it. */
import { useContext, useMemo } from "preact/hooks";
import type { Item } from "../src/protocol";
import { Code, Copy } from "./Code";
import { post } from "./host";
import { Icon, IconButton, SPINNER, TONE_ICONS } from "./Icon";
import { Images } from "./Images";
import { Markdown } from "./Markdown";
import { KnownPlaces, marked, Places, usePlaces } from "./Places";
import { Tests } from "./Tests";

const MAY_HAVE_PLACES: Item["kind"][] = ["user", "answer", "check", "report", "notes"];

interface Props {
  item: Item;
  isWorking: boolean;
  onEdit: (item: Item) => void;
}

export function Entry({ item, isWorking, onEdit }: Props) {
  const { kind, tone, text, lines, turn, running } = item;
  const places = usePlaces(MAY_HAVE_PLACES.includes(kind) && !running ? [text, ...lines].join("\n") : "");
  const body = useMemo(() => <Body item={item} />, [item]);
  const isMessage = (kind === "user" || kind === "answer" || kind === "report") && text !== "" && !running;
  const beginsTurn = turn !== null && !isWorking;
  const isUsersTask = beginsTurn && kind === "user" && (item.isTyped || !text.startsWith("/"));
  return (
    <div class={`item ${kind} ${tone}`}>
      {(isMessage || beginsTurn) && (
        <div class="item-actions">
          {isMessage && <Copy text={text} label="Copy message" />}
          {beginsTurn && item.isTyped && (
            <IconButton icon="edit" label="Edit message" onClick={() => onEdit(item)} />
          )}
          {isUsersTask && (
            <IconButton
              icon="refresh"
              label={`Retry turn ${turn}`}
              onClick={() => post({ type: "retry", turn })}
            />
          )}
          {beginsTurn && (
            <IconButton
              icon="discard"
              label={`Rewind to before turn ${turn}`}
              onClick={() => post({ type: "rewind", turn })}
            />
          )}
        </div>
      )}
      <KnownPlaces.Provider value={places}>{body}</KnownPlaces.Provider>
      <Images urls={item.images} />
    </div>
  );
}

function Body({ item }: { item: Item }) {
  const places = useContext(KnownPlaces);
  const { kind, title, text, lines, tone, running, figures } = item;
  const listed = lines.length > 0 && (
    <ul class="lines">
      {lines.map((line) => (
        <li title={line}>
          <Places text={marked(line, places)} />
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
    case "tool": {
      const icon = tone !== "normal" ? TONE_ICONS[tone] : item.isDiff ? "edit" : "tools";
      if (!text) return <div class="row">{heading(icon)}</div>;
      return (
        <details>
          <summary title={title}>{heading(icon)}</summary>
          <Code text={text} language={item.isDiff ? "diff" : ""} />
        </details>
      );
    }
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
