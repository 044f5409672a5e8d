import type { Usage } from "./metadata.ts";

export const MEASURES = ["steps", "tokens", "timeMs"] as const;

export function mapUsage(value: (measure: keyof Usage) => number): Usage {
  return { steps: value("steps"), tokens: value("tokens"), timeMs: value("timeMs") };
}

export const NO_USAGE: Readonly<Usage> = mapUsage(() => 0);

export function addUsage(usage: Usage, more: Partial<Usage> | undefined, times = 1): Usage {
  return {
    steps: usage.steps + (more?.steps ?? 0) * times,
    tokens: usage.tokens + (more?.tokens ?? 0) * times,
    timeMs: usage.timeMs + (more?.timeMs ?? 0) * times,
  };
}

/** The amounts in what someone outside the fleet sent. Anything that is not an amount is left out. */
export function readUsage(value: unknown): Partial<Usage> {
  const usage: Partial<Usage> = {};
  for (const measure of MEASURES) {
    const amount = (value as Partial<Usage> | null | undefined)?.[measure];
    if (typeof amount === "number" && amount >= 0) usage[measure] = Math.min(amount, Number.MAX_SAFE_INTEGER);
  }
  return usage;
}
