// What the benchmark reports, and how a figure is held against its goal.

export interface Row {
  name: string;
  value: number;
  unit: string;
  /** What it was measured beside, in the same unit. */
  beside?: [name: string, value: number];
  goal?: Goal;
}

export interface Goal {
  text: string;
  isMet(value: number, other: number): boolean;
}

export interface Settings {
  /** Picks the size for a full run, or the one for `--quick`. */
  size<T>(full: T, quick: T): T;
}

/** Yields its rows as it measures them, and throws if any answer was wrong. */
export type Group = (settings: Settings) => AsyncIterable<Row>;

export const goals = {
  atMost: (limit: number): Goal => ({ text: `<= ${limit}`, isMet: (value) => value <= limit }),
  atLeast: (limit: number): Goal => ({ text: `>= ${limit}`, isMet: (value) => value >= limit }),
  ratioAtMost: (limit: number): Goal => ({ text: `<= ${figure(limit)}x`, isMet: (a, b) => a / b <= limit }),
  ratioAtLeast: (limit: number): Goal => ({ text: `>= ${figure(limit)}x`, isMet: (a, b) => a / b >= limit }),
  timesFaster: (times: number): Goal => ({ text: `<= 1/${times}`, isMet: (a, b) => b / a >= times }),
  moreByAtMost: (extra: number): Goal => ({ text: `<= +${extra}`, isMet: (a, b) => a - b <= extra }),
};

export function judge(group: string, { name, value, unit, beside, goal }: Row) {
  return {
    group,
    name,
    value,
    unit,
    beside: beside && { name: beside[0], value: beside[1] },
    ratio: beside && value / beside[1],
    goal: goal?.text,
    met: goal?.isMet(value, beside?.[1] ?? Number.NaN),
  };
}

export type Result = ReturnType<typeof judge>;

function figure(value: number): string {
  return value.toLocaleString(
    "en-US",
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

function line(cells: string[]): string {
  const widths = [58, 16, 28, 8, 10];
  return cells
    .map((cell, index) => cell.padEnd(widths[index] ?? 0))
    .join(" ")
    .trimEnd();
}

export const HEADING = line(["", "Flotilla", "Beside", "Ratio", "Goal", "Met"]);

export function format({ name, value, unit, beside, ratio, goal, met }: Result): string {
  const small = ratio !== undefined && ratio > 0 && ratio < 0.2;
  return line([
    `  ${name}`,
    `${figure(value)} ${unit}`,
    beside ? `${figure(beside.value)} (${beside.name})` : "",
    ratio === undefined ? "" : small ? `1/${figure(1 / ratio)}` : `${figure(ratio)}x`,
    goal ?? "",
    met === undefined ? "" : met ? "yes" : "NO",
  ]);
}
