/** Numbers, written as the server writes them. */

export function tokens(count: number): string {
  return count.toLocaleString("en-US");
}

export function dollars(cost: number | null): string {
  return cost === null ? "unknown" : `$${cost.toFixed(4)}`;
}
