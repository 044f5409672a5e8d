import type { Chart } from "../collector/sources.ts";
import { number, xml } from "./text.ts";

/** Narrow enough to be read on a phone, which is why a label stands above its bar. */
const [WIDTH, MARGIN, TOP, ROW] = [384, 12, 40, 40];
const PLOT = WIDTH - 2 * MARGIN;

/** Horizontal bars from a zero line, as SVG. */
export function barChart({ title, bars }: Chart): string {
  const low = Math.min(0, ...bars.map(({ value }) => value));
  const high = Math.max(0, ...bars.map(({ value }) => value));
  const x = (value: number) => Math.round(MARGIN + ((value - low) / (high - low || 1)) * PLOT);
  const height = TOP + bars.length * ROW + MARGIN;
  const rows = bars.map(({ label, value }, index) => {
    const y = TOP + index * ROW;
    const [from, to] = [x(Math.min(0, value)), x(Math.max(0, value))];
    return `<text x="${MARGIN}" y="${y + 14}">${xml(label, 28)}</text>
<text x="${WIDTH - MARGIN}" y="${y + 14}" text-anchor="end">${number(value)}</text>
<rect x="${from}" y="${y + 20}" width="${to - from}" height="12" rx="2" fill="#2f6fde"/>
<path d="M${x(0)} ${y + 18}v16" stroke="#8792a2"/>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="sans-serif" font-size="15" fill="#1c2430">
<title>${xml(title)}</title>
<rect width="${WIDTH}" height="${height}" fill="#fff"/>
<text x="${MARGIN}" y="26" font-weight="bold">${xml(title, 40)}</text>
${rows.join("\n")}
</svg>
`;
}
