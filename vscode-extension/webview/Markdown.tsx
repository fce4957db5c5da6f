/** Markdown as elements, never as HTML. HTML in it stays text, images are not loaded, and only web links and `path:line` are links. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Places } from "./Places";

const ENTITIES: Record<string, string> = {
  "&amp;": "&",
  "&lt;": "<",
  "&gt;": ">",
  "&quot;": '"',
  "&nbsp;": "\u00a0",
};

/** Lines stay apart, as a review's findings must. */
const OPTIONS = { gfm: true, breaks: true };

export function Markdown({ text }: { text: string }) {
  return useMemo(() => <div class="markdown">{draw(Lexer.lex(text, OPTIONS))}</div>, [text]);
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
      return <pre tabIndex={0}>{token.text}</pre>;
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
      return /^https?:\/\//i.test(token.href) ? (
        <a href={token.href} title={token.href}>
          {draw(token.tokens)}
        </a>
      ) : (
        draw(token.tokens)
      );
    case "image":
      return `[image: ${token.text || token.href}]`;
    case "html":
      return token.block ? <p>{token.raw}</p> : token.raw;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
  }
}

function Table({ header, rows }: Tokens.Table) {
  return (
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
  );
}
