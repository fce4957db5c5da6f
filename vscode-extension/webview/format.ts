/** Numbers, written as the server writes them. */

export function tokens(count: number): string {
  return count.toLocaleString("en-US");
}

export function dollars(cost: number | null): string {
  return cost === null ? "unknown" : `$${cost.toFixed(4)}`;
}

export function duration(seconds: number): string {
  const whole = Math.floor(seconds);
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}
