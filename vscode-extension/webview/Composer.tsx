/** The input, with its completions, what goes with the message, and the choice of model. */
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { AttachmentChip, PANEL_COMMANDS, Surroundings } from "../src/panel/messages";
import type { Completion, Completions, Item } from "../src/protocol";
import { post, useMessages } from "./host";
import { Icon, IconButton } from "./Icon";
import { imagesRead } from "./imageInput";

const NONE: Completions = { typed: "", items: [] };
const KIND_ICONS: Record<Completion["kind"], string> = {
  file: "file",
  symbol: "symbol-method",
  skill: "book",
  command: "play",
};
const COMPLETABLE = /(^|\s)[@/]\S*$/;

interface Props {
  surroundings: Surroundings;
  isWorking: boolean;
  prompt: string;
  lastMessage: string;
  /** An earlier message that the next one replaces. */
  edited: Item | null;
  onEditEnd: () => void;
  onSend: () => void;
}

const command = (name: (typeof PANEL_COMMANDS)[number]) => () => post({ type: "command", name });

export function Composer({
  surroundings: { choices, place },
  isWorking,
  prompt,
  lastMessage,
  edited,
  onEditEnd,
  onSend,
}: Props) {
  const input = useRef<HTMLTextAreaElement>(null);
  // While an earlier message is edited, what was typed before waits.
  const [draft, setDraft] = useState("");
  const [editedText, setEditedText] = useState("");
  const [text, setText] = edited ? [editedText, setEditedText] : [draft, setDraft];
  const [keptImages, setKeptImages] = useState<string[]>([]); // those of the message that is edited
  const [attachments, setAttachments] = useState<AttachmentChip[]>([]);
  const isSendingEdit = useRef(false);
  const [{ typed, items }, setCompletions] = useState(NONE);
  const [selected, setSelected] = useState(0);
  const [wantsPlan, setWantsPlan] = useState(false);
  const asPlan = wantsPlan && !isWorking;
  const beforeCursor = () => input.current?.value.slice(0, input.current.selectionStart) ?? "";

  // At the start, and when a button such as Accept All goes away and takes the keyboard's place with it.
  useEffect(() => {
    if (
      document.hasFocus() &&
      document.activeElement === document.body &&
      document.getSelection()?.type !== "Range"
    )
      input.current?.focus();
  });
  useLayoutEffect(() => {
    document.getElementById(`completion-${selected}`)?.scrollIntoView({ block: "nearest" });
  }, [selected]);
  useLayoutEffect(() => {
    setKeptImages(edited?.images ?? []);
    if (!edited) return;
    setEditedText(edited.text);
    input.current?.focus();
  }, [edited]);
  const wasTyped = useRef(false);
  useEffect(() => {
    if ((wasTyped.current ||= draft !== "")) post({ type: "typed", text: draft });
  }, [draft]);
  useMessages((message) => {
    if (message.type === "attachments") setAttachments(message.chips);
    if (message.type === "focus") input.current?.focus();
    if (message.type === "unsent" && !isSendingEdit.current) setDraft((newer) => newer || message.text);
    if (message.type === "sent" && isSendingEdit.current) onEditEnd();
    if (message.type === "sent" || message.type === "unsent") isSendingEdit.current = false;
    if (message.type === "completions" && message.text === beforeCursor()) {
      setCompletions(message.completions);
      setSelected(0);
    }
  });

  function onInput(value: string) {
    setText(value);
    if (COMPLETABLE.test(beforeCursor())) post({ type: "complete", text: beforeCursor() });
    else setCompletions(NONE);
  }

  function insert({ insert }: Completion) {
    const field = input.current;
    if (!field) return;
    // More may have been typed since these completions were asked for.
    const start = beforeCursor().lastIndexOf(typed);
    if (start >= 0 && !/\s/.test(beforeCursor().slice(start)))
      field.setRangeText(`${insert} `, start, field.selectionStart, "end");
    onInput(field.value);
  }

  function send() {
    if (!text.trim() || isSendingEdit.current) return;
    const replacesTurn = edited?.turn ?? null;
    void imagesRead().then(() => post({ type: "send", text, asPlan, replacesTurn, keptImages }));
    isSendingEdit.current = edited !== null; // an edit stays until it has been taken
    if (!edited) setDraft("");
    setWantsPlan(false);
    setCompletions(NONE);
    onSend();
  }

  /** Whether the user has typed its whole name, with or without its class or folder. */
  function isTyped({ insert }: Completion): boolean {
    const word = /\S*$/.exec(beforeCursor())?.[0] ?? "";
    return (
      insert === word || [".", "/"].some((step) => insert.endsWith(step + word.slice(1)) && word[0] === "@")
    );
  }

  function onKeyDown(event: KeyboardEvent) {
    const choice = items[selected];
    const actions: Record<string, () => void> = choice
      ? {
          ArrowDown: () => setSelected((selected + 1) % items.length),
          ArrowUp: () => setSelected((selected + items.length - 1) % items.length),
          Enter: () =>
            !beforeCursor().endsWith(typed) || (selected === 0 && items.some(isTyped))
              ? send()
              : insert(choice),
          Tab: () => insert(choice),
          Escape: () => setCompletions(NONE),
        }
      : {
          Enter: send,
          ...(text === "" && { ArrowUp: () => setText(lastMessage) }),
          ...(edited && { Escape: onEditEnd }),
        };
    const action = actions[event.key];
    if (!action || event.defaultPrevented || event.shiftKey || event.altKey || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  }

  return (
    <div class="composer">
      <ul id="completions" role="listbox" aria-label="Completions" hidden={items.length === 0}>
        {items.map((item, index) => (
          <li
            id={`completion-${index}`}
            role="option"
            aria-selected={index === selected}
            onMouseDown={(event) => {
              event.preventDefault();
              insert(item);
            }}
          >
            <Icon name={KIND_ICONS[item.kind]} />
            <span>{item.insert}</span>
            <span class="detail">{item.detail}</span>
          </li>
        ))}
      </ul>
      <div class="chips">
        {edited && (
          <Chip icon="edit" name={`Replaces turn ${edited.turn ?? ""} and later`} onRemove={onEditEnd} />
        )}
        {place && <Chip icon="file" name={place} onRemove={() => post({ type: "detachPlace" })} />}
        {keptImages.map((image, index) => (
          <Chip
            name={`image ${index + 1}`}
            image={image}
            onRemove={() => setKeptImages(keptImages.filter((_, other) => other !== index))}
          />
        ))}
        {attachments.map((chip, index) => (
          <Chip icon="terminal" {...chip} onRemove={() => post({ type: "detach", index })} />
        ))}
      </div>
      <textarea
        ref={input}
        rows={2}
        value={text}
        aria-label="Message to the agent"
        aria-autocomplete="list"
        aria-controls="completions"
        aria-activedescendant={items.length > 0 ? `completion-${selected}` : undefined}
        placeholder={asPlan ? "Describe what to plan" : prompt}
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={onKeyDown}
        onBlur={() => setCompletions(NONE)}
      />
      <div class="toolbar">
        <button
          class="quiet model"
          title={choices?.model ?? "Choose model"}
          aria-label={`Model: ${choices?.model ?? "none"}`}
          onClick={command("chooseModel")}
        >
          <span>{choices?.model?.replace(/^[^:]*:/, "") ?? "Model"}</span>
          <Icon name="chevron-down" />
        </button>
        <button
          class="quiet"
          title="Choose effort"
          aria-label={`Effort: ${choices?.effort ?? "default"}`}
          onClick={command("chooseEffort")}
        >
          <span>{!choices || choices.effort === "default" ? "Effort" : choices.effort}</span>
          <Icon name="chevron-down" />
        </button>
        <span class="spacer" />
        <IconButton icon="file-media" label="Attach image" onClick={command("attachImage")} />
        <IconButton icon="terminal" label="Attach last terminal output" onClick={command("attachTerminal")} />
        {isWorking ? (
          <IconButton icon="stop-circle" label="Stop" onClick={command("cancel")} />
        ) : (
          <IconButton
            icon="checklist"
            label="Send as a plan"
            aria-pressed={asPlan}
            onClick={() => {
              setWantsPlan(!asPlan);
              input.current?.focus();
            }}
          />
        )}
        <IconButton icon="send" label="Send" disabled={!text.trim()} onClick={send} />
      </div>
    </div>
  );
}

function Chip({
  icon,
  name,
  detail,
  image,
  onRemove,
}: AttachmentChip & { icon?: string; onRemove: () => void }) {
  return (
    <span class="chip" title={detail ? `${name}, ${detail}` : name}>
      {image ? <img src={image} alt="" draggable={false} /> : icon && <Icon name={icon} />}
      <span class="name">{name}</span>
      <IconButton icon="close" label={`Remove ${name}`} onClick={onRemove} />
    </span>
  );
}
