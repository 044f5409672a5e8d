/** RFC 9110 §10.2.3: seconds or a date. In milliseconds from now. */
export function parseRetryAfter(header: string | null | undefined): number | undefined {
  if (!header?.trim()) return undefined;
  const ms = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return Number.isFinite(ms) ? Math.max(ms, 0) : undefined;
}
