import type { Chart } from "../collector/sources.ts";
import { number, shorten, xml } from "./text.ts";

const [WIDTH, LEFT, PLOT, TOP, ROW] = [680, 190, 380, 48, 28];

/** Horizontal bars from a zero line, as SVG. */
export function barChart({ title, bars }: Chart): string {
  const low = Math.min(0, ...bars.map(({ value }) => value));
  const high = Math.max(0, ...bars.map(({ value }) => value));
  const x = (value: number) => Math.round(LEFT + ((value - low) / (high - low || 1)) * PLOT);
  const height = TOP + bars.length * ROW + 16;
  const rows = bars.map(({ label, value }, index) => {
    const y = TOP + index * ROW;
    const [from, to] = [x(Math.min(0, value)), x(Math.max(0, value))];
    return `<text x="${LEFT - 10}" y="${y + 15}" text-anchor="end">${xml(shorten(label, 24))}</text>
<rect x="${from}" y="${y}" width="${to - from}" height="20" rx="2" fill="#2f6fde"/>
<text x="${to + 6}" y="${y + 15}">${number(value)}</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="sans-serif" font-size="13" fill="#1c2430">
<title>${xml(title)}</title>
<rect width="${WIDTH}" height="${height}" fill="#fff"/>
<text x="16" y="28" font-size="15" font-weight="bold">${xml(shorten(title, 70))}</text>
${rows.join("\n")}
<path d="M${x(0)} ${TOP - 4}V${height - 20}" stroke="#8792a2"/>
</svg>
`;
}
