/** A block of code, in syntax colours, with a button that copies it. */
import { common, createLowlight } from "lowlight";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { post } from "./host";
import { IconButton } from "./Icon";

const MAX_COLOURED_CHARACTERS = 20_000; // a block is coloured anew as it streams
const COPIED_MILLISECONDS = 1500;
const highlighter = createLowlight(common);

type Node = ReturnType<typeof highlighter.highlight>["children"][number];

export function Code({ text, language }: { text: string; language: string }) {
  const coloured = useMemo(() => {
    const isKnown = highlighter.registered(language) && text.length <= MAX_COLOURED_CHARACTERS;
    return isKnown ? highlighter.highlight(language, text).children.map(element) : text;
  }, [text, language]);
  return (
    <div class={language === "diff" ? "code diff" : "code"}>
      <pre tabIndex={0}>{coloured}</pre>
      <Copy text={text} label="Copy code" />
    </div>
  );
}

export function Copy({ text, label }: { text: string; label: string }) {
  const [isCopied, setCopied] = useState(false);
  function copy() {
    post({ type: "copy", text });
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MILLISECONDS);
  }
  return <IconButton icon={isCopied ? "check" : "copy"} label={label} onClick={copy} />;
}

function element(node: Node): ComponentChildren {
  if (node.type !== "element") return node.type === "text" ? node.value : null;
  const names = node.properties.className;
  return <span class={Array.isArray(names) ? names.join(" ") : ""}>{node.children.map(element)}</span>;
}
