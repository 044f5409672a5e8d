import * as fc from "fast-check";
import { startFleet, textOf } from "flotilla/testing";
import { lexer, walkTokens } from "marked";
import { afterAll, expect, test } from "vitest";
import { config } from "./support.ts";

const fleet = await startFleet({ workers: ["reporter", "workspace"].map(config) });
afterAll(() => fleet.stop());

/** A report in which `text` stands in every place that data can reach. */
async function reportWith(text, values = [3]) {
  const columns = [{ name: text, count: 1, mean: 1, median: 1, min: 1, max: 1, total: 1 }];
  const charts = [{ title: text, bars: values.map((value) => ({ label: text, value })) }];
  const sources = [
    { path: "1", name: text, format: "csv", analysis: { rows: 1, columns, notes: [text] }, charts },
    { path: "2", name: text, url: "https://site.example/a", format: "page", excerpt: text },
    { path: "3", name: text, url: "javascript:alert(1)", problem: text },
  ];
  const task = await fleet.agent("reporter").send([{ text: `Why ${text}` }, { text }, { data: { sources } }]);
  expect(task.status.state, textOf(task)).toBe("TASK_STATE_COMPLETED");
  const [markdown, chart] = task.artifacts[0].parts;
  return { markdown: markdown.text, svg: Buffer.from(chart.raw, "base64").toString() };
}

function structureOf({ markdown, svg }) {
  const markup = [];
  walkTokens(lexer(markdown), ({ type, href }) => {
    if (type !== "text" && type !== "escape") markup.push(href ?? type);
  });
  return { markup, elements: svg.match(/<\/?[^\s>]*/g) };
}

test("whatever the data says, the report and the chart have the same markup", async () => {
  const plain = structureOf(await reportWith("word"));
  const pieces = fc.constantFrom(
    ..."\\`*_[]()<>|#~&!-+=:.\"'\n\r\t\0 a1",
    ...[
      "<script>",
      "</text>",
      "https://x.example",
      "www.x.example",
      "a@x.example",
      "![a](b)",
      "1. ",
      "---",
      "```",
    ],
  );
  const texts = fc.array(pieces, { maxLength: 8 }).map((chosen) => `${chosen.join("")}z`);
  const property = fc.asyncProperty(texts, async (text) => {
    const report = await reportWith(text);
    expect(structureOf(report)).toEqual(plain);
    expect(report.svg).not.toMatch(/&(?!#\d+;)|\0/);
  });
  await fc.assert(property, { seed: 6, numRuns: 40 });
});

test("markup in the data is shown, not dropped", async () => {
  const { markdown, svg } = await reportWith("<b>A|B</b>");
  expect(markdown).toContain("| \\<b\\>A\\|B\\</b\\> | 1 | 1 | 1 | 1 to 1 | 1 |");
  expect(svg).toContain(">&#60;b&#62;A|B&#60;/b&#62;</text>");
});

test("bars are in proportion, on both sides of zero", async () => {
  const { svg } = await reportWith("word", [30, 0, -10]);
  const bars = [...svg.matchAll(/<rect x="(\d+)" y="\d+" width="(\d+)"/g)].map((match) =>
    match.slice(1).map(Number),
  );
  expect(bars).toEqual([
    [102, 270],
    [102, 0],
    [12, 90],
  ]);
});

test.each([
  ["Write a brief on total revenue by region. See https://site.example/a", undefined],
  ["What were the revenues in the North?", undefined],
  ["按地区统计销售额", undefined],
  ["Why did revenue fall in March?", '"why", "did", "fall", "march"'],
  ["Show profit by region", '"profit"'],
  ["Sales by region", '"sales"'],
])("what the figures do not answer is named: %s", async (text, missing) => {
  const figures = { count: 1, mean: 1, median: 1, min: 1, max: 1 };
  const columns = ["Revenue ($)", "销售额"].map((name) => ({ name, ...figures }));
  const charts = ["region", "地区"].map((by) => ({
    title: `Total Revenue by ${by}`,
    bars: [{ label: "North", value: 7 }],
  }));
  const sources = [
    { path: "1", name: "sales.csv", format: "csv", analysis: { rows: 1, columns, notes: [] }, charts },
  ];
  const report = textOf(await fleet.agent("reporter").send([{ text }, { data: { sources } }]));
  expect(/Not answered: no figure below is about (.*?)\. /.exec(report)?.[1]).toBe(missing);
  expect(report).toContain("| North | 7 |");
});

test("a message without findings is rejected", async () => {
  expect((await fleet.agent("reporter").send("Write something.")).status.state).toBe("TASK_STATE_REJECTED");
});
