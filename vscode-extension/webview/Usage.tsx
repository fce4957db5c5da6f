/** What the model was sent and what it cost, for each turn and each request in it. */
import type { Loaded, Panel, RequestView, TurnView } from "../src/protocol";
import { Chart } from "./Chart";
import { tokens } from "./format";
import { post } from "./host";
import { Icon } from "./Icon";

export function Usage({ panel: { turns, loaded, cost, figures } }: { panel: Panel }) {
  const requests = turns.flatMap((turn) => turn.requests);
  if (requests.length === 0) {
    return (
      <div class="scroller">
        <div class="welcome">
          <Icon name="graph" />
          <p>Each request will be listed here, with what it held and what it cost.</p>
        </div>
      </div>
    );
  }
  return (
    <div class="scroller usage" tabIndex={0} role="group" aria-label="Figures">
      <h2>Session</h2>
      <p class="totals">{figures}</p>
      <Chart turns={turns} cost={cost} />
      <h2>Instructions and skills</h2>
      <LoadedList loaded={loaded} />
      <h2>Turns and requests</h2>
      {turns.map((turn) => (
        <Turn key={turn.number} turn={turn} isLatest={turn === turns.at(-1)} />
      ))}
    </div>
  );
}

function LoadedList({ loaded }: { loaded: Loaded[] }) {
  if (loaded.length === 0) return <p class="muted">No AGENTS.md or skill is loaded.</p>;
  return (
    <ul class="chips loaded">
      {loaded.map(({ kind, name }) => (
        <li class="chip" title={kind === "skill" ? "Skill" : "Instructions"}>
          <Icon name={kind === "skill" ? "book" : "file"} />
          <span>{name}</span>
        </li>
      ))}
    </ul>
  );
}

function Turn({
  turn: { number, title, figures, cacheMiss, requests, subAgents },
  isLatest,
}: {
  turn: TurnView;
  isLatest: boolean;
}) {
  const last = requests.at(-1);
  return (
    <details class="turn" open={isLatest}>
      <summary>
        <div>
          <strong>
            {number}. {title}
          </strong>
          <div class="muted">{figures}</div>
          {last && <Stack request={last} whole={last.window} />}
          {last && <Legend request={last} />}
          <CacheMiss cause={cacheMiss} />
        </div>
      </summary>
      {requests.map((request) => (
        <Request key={request.number} request={request} />
      ))}
      {subAgents.map((line) => (
        <div class="row muted delegated">
          <Icon name="hubot" />
          <span>{line}</span>
        </div>
      ))}
    </details>
  );
}

function Request({ request }: { request: RequestView }) {
  const { number, model, segments, input, window, cached, output, cacheMiss, firstTokenSeconds, figures } =
    request;
  return (
    <details class="request">
      <summary>
        <div>
          <div class="spread">
            <span>Request {number}</span>
            <span class="muted">{((input / window) * 100).toFixed(1)}% of the window</span>
          </div>
          <Stack request={request} whole={window} />
          <div class="muted">{figures}</div>
          <CacheMiss cause={cacheMiss} />
        </div>
      </summary>
      <Stack request={request} whole={input} />
      <table>
        <tbody class="segments">
          {segments.map((share) => (
            <tr>
              <th scope="row">
                <i class={`swatch segment-${share.segment}`} />
                {share.label}
              </th>
              <td>{tokens(share.tokens)}</td>
            </tr>
          ))}
        </tbody>
        <tbody>
          <Fact name="Input" value={`${tokens(input)} of ${tokens(window)}`} />
          <Fact name="Cached" value={tokens(cached)} />
          <Fact name="Output" value={tokens(output)} />
          {firstTokenSeconds !== null && (
            <Fact name="First token" value={`${firstTokenSeconds.toFixed(1)} s`} />
          )}
          <Fact name="Model" value={model} />
        </tbody>
      </table>
      <button class="secondary" onClick={() => post({ type: "openRequest", number })}>
        Open What Was Sent
      </button>
    </details>
  );
}

function Legend({ request: { segments } }: { request: RequestView }) {
  return (
    <div class="legend">
      {segments.map((share) => (
        <span>
          <i class={`swatch segment-${share.segment}`} />
          {share.label} {tokens(share.tokens)}
        </span>
      ))}
    </div>
  );
}

function CacheMiss({ cause }: { cause: string | null }) {
  if (!cause) return null;
  return (
    <div class="row warning miss">
      <Icon name="warning" />
      <span>Cache miss: {cause}</span>
    </div>
  );
}

function Fact({ name, value }: { name: string; value: string }) {
  return (
    <tr>
      <th scope="row">{name}</th>
      <td>{value}</td>
    </tr>
  );
}

/** A request's segments on a track of `whole` tokens. */
function Stack({ request: { segments, input, window }, whole }: { request: RequestView; whole: number }) {
  return (
    <div class="stack" role="img" aria-label={`${tokens(input)} of ${tokens(window)} tokens`}>
      {segments.map((share) => (
        <span
          class={`segment-${share.segment}`}
          style={{ width: `${(share.tokens / whole) * 100}%` }}
          title={`${share.label}: ${tokens(share.tokens)}`}
        />
      ))}
    </div>
  );
}
