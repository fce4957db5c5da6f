/** Markdown as elements, never as HTML. HTML in it stays text, images are not loaded, and only web links and `path:line` are links. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren } from "preact";
import { useContext, useMemo, useRef } from "preact/hooks";
import { Code } from "./Code";
import { KnownPlaces, marked, PlaceLink, Places, unmarked } from "./Places";

const ENTITIES: Record<string, string> = {
  "&amp;": "&",
  "&lt;": "<",
  "&gt;": ">",
  "&quot;": '"',
  "&nbsp;": "\u00a0",
};

/** Lines stay apart, as a review's findings must. */
const OPTIONS = { gfm: true, breaks: true };
/** More text can still change so many, as a list goes on after a blank line. */
const OPEN_BLOCKS = 3;

export function Markdown({ text }: { text: string }) {
  const source = marked(text, useContext(KnownPlaces));
  // While an answer streams, only its last blocks are parsed and drawn again.
  const settled = useRef({ source: "", blocks: [] as ComponentChildren[] });
  return useMemo(() => {
    if (!source.startsWith(settled.current.source)) settled.current = { source: "", blocks: [] };
    const earlier = settled.current;
    const tokens = Lexer.lex(source.slice(earlier.source.length), OPTIONS) as MarkedToken[];
    const blocks = [...earlier.blocks, ...tokens.map(element)];
    const done = tokens.slice(0, -OPEN_BLOCKS);
    const doneSource = earlier.source + done.map(({ raw }) => raw).join("");
    // A link's definition may come after its use, or before.
    if (source.startsWith(doneSource) && !/^ {0,3}\[[^\]]+\]:/m.test(source))
      settled.current = { source: doneSource, blocks: blocks.slice(0, earlier.blocks.length + done.length) };
    else if (earlier.source) {
      settled.current = { source: "", blocks: [] };
      return <div class="markdown">{draw(Lexer.lex(source, OPTIONS))}</div>;
    }
    return <div class="markdown">{blocks}</div>;
  }, [source]);
}

function CodeBlock({ text, lang }: Tokens.Code) {
  return <Code text={unmarked(text, useContext(KnownPlaces))} language={lang?.split(/\s/)[0] ?? ""} />;
}

function Link({ href, tokens }: Tokens.Link) {
  const places = useContext(KnownPlaces);
  const target = unmarked(href, places);
  if (places.includes(target)) return <PlaceLink place={target}>{draw(tokens)}</PlaceLink>;
  if (!/^https?:\/\//i.test(target)) return <>{draw(tokens)}</>;
  return (
    <a href={target} title={target}>
      {draw(tokens)}
    </a>
  );
}

function draw(tokens: Token[]): ComponentChildren {
  return (tokens as MarkedToken[]).map(element);
}

function element(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? (
        draw(token.tokens)
      ) : (
        <Places text={token.text.replace(/&\w+;/g, (name) => ENTITIES[name] ?? name)} />
      );
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{draw(token.tokens)}</p>;
    case "heading":
      return <h3 aria-level={Math.min(token.depth + 2, 6)}>{draw(token.tokens)}</h3>;
    case "strong":
      return <strong>{draw(token.tokens)}</strong>;
    case "em":
      return <em>{draw(token.tokens)}</em>;
    case "del":
      return <del>{draw(token.tokens)}</del>;
    case "codespan":
      return (
        <code>
          <Places text={token.text} />
        </code>
      );
    case "code":
      return <CodeBlock {...token} />;
    case "blockquote":
      return <blockquote>{draw(token.tokens)}</blockquote>;
    case "list":
      return token.ordered ? (
        <ol start={token.start || 1}>{draw(token.items)}</ol>
      ) : (
        <ul>{draw(token.items)}</ul>
      );
    case "list_item":
      return <li>{draw(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return <Table {...token} />;
    case "link":
      return <Link {...token} />;
    case "image":
      return <Places text={`[image: ${token.text || token.href}]`} />;
    case "html":
      return token.block ? (
        <p>
          <Places text={token.raw} />
        </p>
      ) : (
        <Places text={token.raw} />
      );
    case "br":
      return <br />;
    case "hr":
      return <hr />;
  }
}

function Table({ header, rows }: Tokens.Table) {
  return (
    <div class="table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {header.map((cell) => (
              <th style={{ textAlign: cell.align }}>{draw(cell.tokens)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map((cell) => (
                <td style={{ textAlign: cell.align }}>{draw(cell.tokens)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
