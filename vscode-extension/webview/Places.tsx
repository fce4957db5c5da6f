/** Text in which each `path:line` opens that line. */
import { post } from "./host";

const PLACE = /(?<![\w./:@-])((?:[\w@.+-]+\/)*[\w@.+-]+\.[A-Za-z]\w*:\d+)/;

export function Places({ text }: { text: string }) {
  return (
    <>
      {text.split(PLACE).map((part, index) =>
        index % 2 === 0 ? (
          part
        ) : (
          <span
            class="place"
            role="link"
            tabIndex={0}
            onClick={() => open(part)}
            onKeyDown={(event) => event.key === "Enter" && open(part)}
          >
            {part}
          </span>
        ),
      )}
    </>
  );
}

function open(place: string) {
  const [path = "", line] = place.split(":");
  post({ type: "openPlace", path, line: Number(line) });
}
