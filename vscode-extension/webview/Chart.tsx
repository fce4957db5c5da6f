import type { TurnView } from "../src/protocol";
import { dollars, tokens } from "./format";

const HEIGHT = 100;
const MIN_COLUMNS = 6;

/** A column for each request's context, and a line for the cost so far. */
export function Chart({ turns, cost }: { turns: TurnView[]; cost: number | null }) {
  const requests = turns.flatMap((turn) => turn.requests);
  // Sub-agents have no column, so their cost joins the line at the end of their turn.
  const delegated = new Map(turns.map((turn) => [turn.requests.at(-1), turn.subAgentsCost]));
  const largest = Math.max(1, ...requests.map(({ input }) => input));
  const height = (count: number) => (count / largest) * HEIGHT;
  let spent = 0;
  const points = requests.map((request, index) => {
    spent += (request.cost ?? 0) + (delegated.get(request) ?? 0);
    return `${index + 0.5},${HEIGHT - (spent / (cost || 1)) * HEIGHT}`;
  });

  return (
    <figure class="chart">
      <div class="spread muted">
        <span>{tokens(largest)} tokens</span>
        {Boolean(cost) && <span>{dollars(cost)}</span>}
      </div>
      <svg
        viewBox={`0 0 ${Math.max(requests.length, MIN_COLUMNS)} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`Context and cost by request. The largest had ${tokens(largest)} tokens. The total cost is ${dollars(cost)}.`}
      >
        {requests.map(({ number, input, cached, figures }, index) => (
          <g key={number}>
            <title>{`Request ${number}: ${figures}`}</title>
            <rect
              class="fresh"
              x={index + 0.15}
              width={0.7}
              y={HEIGHT - height(input)}
              height={height(input - cached)}
            />
            <rect
              class="cached"
              x={index + 0.15}
              width={0.7}
              y={HEIGHT - height(cached)}
              height={height(cached)}
            />
          </g>
        ))}
        {Boolean(cost) && <polyline class="cost" points={[`0,${HEIGHT}`, ...points].join(" ")} />}
      </svg>
      <figcaption class="legend">
        <span>
          <i class="swatch cached" />
          Cached
        </span>
        <span>
          <i class="swatch fresh" />
          Not cached
        </span>
        {Boolean(cost) && (
          <span>
            <i class="swatch cost" />
            Cost so far
          </span>
        )}
      </figcaption>
    </figure>
  );
}
