import type { Item } from "../src/protocol";
import { Icon, SPINNER } from "./Icon";

/** The tests' result, with the failing ones and the output folded under it. */
export function Tests({ tests: { title, text, lines, tone, running } }: { tests: Item }) {
  const heading = (
    <>
      <Icon name={running ? SPINNER : "beaker"} />
      <span>{title}</span>
    </>
  );
  if (!text && lines.length === 0) return <div class={`row test-run ${tone}`}>{heading}</div>;
  return (
    <details class={`test-run ${tone}`}>
      <summary>{heading}</summary>
      <ul class="lines">
        {lines.map((line) => (
          <li>{line}</li>
        ))}
      </ul>
      {text && <pre tabIndex={0}>{text}</pre>}
    </details>
  );
}
