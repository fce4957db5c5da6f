/** The input, with its completions, what goes with the message, and the choice of model. */
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { PANEL_COMMANDS, Surroundings } from "../src/panel/messages";
import type { Completion, Completions } from "../src/protocol";
import { post, useMessages } from "./host";
import { Icon, IconButton } from "./Icon";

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
  onSend: () => void;
}

const command = (name: (typeof PANEL_COMMANDS)[number]) => () => post({ type: "command", name });

export function Composer({
  surroundings: { choices, place, attachments },
  isWorking,
  prompt,
  onSend,
}: Props) {
  const input = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState("");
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
  useMessages((message) => {
    if (message.type === "focus") input.current?.focus();
    if (message.type === "unsent") setText((newer) => newer || message.text);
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
    if (start >= 0) field.setRangeText(`${insert} `, start, field.selectionStart, "end");
    onInput(field.value);
  }

  function send() {
    if (!text.trim()) return;
    post({ type: "send", text, asPlan });
    setWantsPlan(false);
    setText("");
    setCompletions(NONE);
    onSend();
  }

  function onKeyDown(event: KeyboardEvent) {
    const choice = items[selected];
    const actions: Record<string, () => void> = choice
      ? {
          ArrowDown: () => setSelected((selected + 1) % items.length),
          ArrowUp: () => setSelected((selected + items.length - 1) % items.length),
          Enter: () => (choice.insert === text.trim() ? send() : insert(choice)),
          Tab: () => insert(choice),
          Escape: () => setCompletions(NONE),
        }
      : { Enter: send };
    const action = actions[event.key];
    if (!action || event.shiftKey || event.altKey || event.isComposing) return;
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
        {place && (
          <span class="chip" title="The agent is told where you are">
            <Icon name="file" />
            <span>{place}</span>
          </span>
        )}
        {attachments.map((name, index) => (
          <span class="chip">
            <Icon name="terminal" />
            <span>{name}</span>
            <IconButton
              icon="close"
              label={`Remove ${name}`}
              onClick={() => post({ type: "detach", index })}
            />
          </span>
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
