/** Approvals, the trust prompt and the model's questions. None takes the keyboard unasked. */
import { useEffect, useRef, useState } from "preact/hooks";
import type { QuestionView } from "../src/protocol";
import { post, useMessages } from "./host";
import { Icon } from "./Icon";
import { Markdown } from "./Markdown";

const ICONS: Record<QuestionView["kind"], string> = {
  approval: "terminal",
  trust: "shield",
  question: "question",
};
/** A click that was meant for what stood there before must not land on a yes. */
const SETTLING_MILLISECONDS = 600;
/** Short enough for each to fit in sight at once. */
const PIECES = /[^\n]{1,24}|\n+/gu;

export function Questions({ questions, session }: { questions: QuestionView[]; session: string | null }) {
  const list = useRef<HTMLDivElement>(null);
  const ids = questions.map(({ id }) => id).join();
  const [settled, setSettled] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSettled(ids), SETTLING_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [ids]);
  useMessages(({ type }) => {
    if (type === "focusQuestion") list.current?.querySelector("section")?.focus();
  });
  return (
    <div class="questions" ref={list} aria-live="assertive">
      {questions.map((question) => (
        <Question key={question.id} question={question} shown={session} isSettled={settled === ids} />
      ))}
    </div>
  );
}

interface Props {
  question: QuestionView;
  shown: string | null;
  isSettled: boolean;
}

function Question({
  question: { id, session, asker, kind, text, detail, options },
  shown,
  isSettled,
}: Props) {
  const [card, isSeen] = useWholeSeen();
  const takesWords = kind === "question";
  const isNo = (index: number) => !takesWords && index === options.length - 1;
  const isOffered = (index: number) => isNo(index) || (isSettled && (takesWords || isSeen));
  const answer = (words: string | null) => post({ type: "answer", question: id, text: words });

  function onKeyDown(event: KeyboardEvent) {
    const index = Number(event.key) - 1;
    const isPlain = !(
      event.defaultPrevented ||
      event.repeat ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey
    );
    if (isPlain && options[index] !== undefined && isOffered(index)) answer(options[index]);
  }

  return (
    <section
      class={`card question warning ${kind}`}
      aria-label="Question"
      tabIndex={0}
      ref={card}
      onKeyDown={onKeyDown}
    >
      {session !== null && session !== shown && (
        <button
          class="quiet asker"
          title="Show that session"
          onClick={() => post({ type: "openSession", session })}
        >
          <Icon name="comment-discussion" />
          <span>From: {asker}</span>
        </button>
      )}
      <div class="row">
        <Icon name={ICONS[kind]} />
        {takesWords ? <Markdown text={text} /> : <span class="plain">{inPieces(text)}</span>}
      </div>
      {detail && <pre tabIndex={0}>{inPieces(detail)}</pre>}
      <div class="actions">
        {options.map((option, index) => (
          <button
            class={index === 0 && !takesWords ? "primary" : "secondary"}
            aria-keyshortcuts={String(index + 1)}
            disabled={!isOffered(index)}
            onClick={() => answer(option)}
          >
            <kbd aria-hidden="true">{index + 1}</kbd>
            {option}
          </button>
        ))}
      </div>
      {!takesWords && isSettled && !isSeen && <p class="muted">Scroll through all of it first.</p>}
      {takesWords && (
        <p class="muted">
          {session === shown ? "Type your own answer below, or " : "Show that session to type an answer, or "}
          <button class="link" onClick={() => answer(null)}>
            answer later
          </button>
          .
        </p>
      )}
    </section>
  );
}

function inPieces(text: string) {
  return text.match(PIECES)?.map((piece) => (piece.trim() ? <span class="piece">{piece}</span> : piece));
}

/** Whether each piece within the element has been in sight. Jumping to the end is not enough. */
function useWholeSeen() {
  const element = useRef<HTMLElement>(null);
  const [isSeen, setSeen] = useState(false);
  useEffect(() => {
    const unseen = new Set(Array.from(element.current?.querySelectorAll(".piece") ?? []));
    const observer = new IntersectionObserver(
      (entries) => {
        for (const { target, intersectionRatio } of entries)
          if (intersectionRatio >= 0.8) unseen.delete(target);
        if (unseen.size === 0) setSeen(true);
      },
      { threshold: 0.8 },
    );
    for (const piece of unseen) observer.observe(piece);
    return () => observer.disconnect();
  }, []);
  return [element, isSeen] as const;
}
