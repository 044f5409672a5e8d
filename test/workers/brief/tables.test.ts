import * as fc from "fast-check";
import { dataOf, startFleet, textOf } from "flotilla/testing";
import { afterAll, describe, expect, test } from "vitest";
import { attach, config } from "./support.ts";

const fleet = await startFleet({ workers: ["analyst", "collector", "workspace"].map(config) });
afterAll(() => fleet.stop());
const analyst = fleet.agent("analyst");

async function analyse(content, name = "sales.csv", question = "") {
  const task = await analyst.send([{ text: question || "Look at this." }, attach(name, content)]);
  expect(task.status.state, textOf(task)).toBe("TASK_STATE_COMPLETED");
  return dataOf(task).sources[0];
}

const CLEAN = "region,units,revenue\nNorth,12,1440.5\nSouth,1500,-20.25\nNorth,,910\n";
const FIGURES = [
  { name: "units", count: 2, mean: 756, median: 756, min: 12, max: 1500 },
  { name: "revenue", count: 3, mean: 776.75, median: 910, min: -20.25, max: 1440.5 },
];
const RECORDS = [
  { region: "North", units: 12, revenue: 1440.5 },
  { region: "South", units: 1500, revenue: -20.25 },
  { region: "North", units: null, revenue: 910 },
];

describe("the same figures as the clean file", () => {
  test.each(
    Object.entries({
      clean: CLEAN,
      "a BOM and CRLF": `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`,
      "blank rows and bare separators": `\n${CLEAN.replace("South", "\n  \nSouth")},,\n,,\n`,
      "a title and export details": `Sales, in euros\nRows:,3\n\n${CLEAN}Source: the ledger\n`,
      "a padded title": `Sales,,\n,,\n${CLEAN}`,
      "decimal commas": "region;units;revenue\nNorth;12;1.440,5\nSouth;1.500;-20,25\nNorth;;910",
      "spaced thousands":
        "sep=;\nregion;units;revenue\nNorth;12;1\u00a0440,5\nSouth;1 500;−20,25\nNorth;n/a;910",
      "quoted thousands":
        'region, units, revenue\nNorth, 12, "1,440.50"\nSouth, "1,500", (20.25)\nNorth, -, 910',
      tabs: CLEAN.replaceAll(",", "\t"),
      "a total": `${CLEAN}Total,1512,2330.25\n`,
      "the header twice": CLEAN.replace("South", "region,units,revenue\nSouth"),
      "no name above the rows' names": CLEAN.replace("region", ""),
    }),
  )("CSV with %s", async (_, content) => {
    expect((await analyse(content)).analysis).toMatchObject({ rows: 3, columns: FIGURES });
  });

  test.each(
    Object.entries({
      records: RECORDS,
      "a wrapper": { total: 3, tags: ["q1"], result: { items: RECORDS } },
      "rows under a header": [Object.keys(RECORDS[0]), ...RECORDS.map(Object.values)],
      columns: {
        region: ["North", "South", "North"],
        units: [12, 1500, null],
        revenue: [1440.5, -20.25, 910],
      },
      "records by key": { ...RECORDS },
      "numbers as text": RECORDS.map((row) => ({ ...row, revenue: String(row.revenue).replace(".", ",") })),
    }),
  )("JSON with %s", async (_, value) => {
    const { analysis } = await analyse(`\uFEFF${JSON.stringify(value, null, 1)}\r\n`, "sales.JSON");
    expect(analysis.columns).toEqual(FIGURES);
  });

  test("JSON Lines", async () => {
    const lines = RECORDS.map((record) => JSON.stringify(record)).join("\r\n\r\n");
    expect((await analyse(lines, "sales.jsonl")).analysis.columns).toEqual(FIGURES);
  });

  test("years as the names of columns", async () => {
    const { analysis } = await analyse("Sales\nregion,2025,2026\nNorth,1,2\nSouth,3,6\n");
    expect(analysis.columns).toMatchObject([
      { name: "2025", mean: 2 },
      { name: "2026", mean: 4 },
    ]);
  });

  test("one column with decimal commas", async () => {
    const { analysis } = await analyse("price\n1,5\n2,25\n");
    expect(analysis.columns).toMatchObject([{ name: "price", count: 2, mean: 1.875 }]);
  });

  test("any numbers, as any of several locales writes them", async () => {
    const cents = fc.array(fc.integer({ min: -1e9, max: 1e9 }), { minLength: 1, maxLength: 9 });
    const locale = fc.constantFrom("en-US", "de-DE", "fr-FR", "de-CH", "sv-SE", "en-IN");
    const property = fc.asyncProperty(
      cents,
      locale,
      fc.constantFrom(",", ";", "\t"),
      async (all, tag, separator) => {
        const values = all.map((value) => value / 100);
        const rows = values.map(
          (value) => `x${separator}"${value.toLocaleString(tag, { minimumFractionDigits: 2 })}"`,
        );
        const [figures] = (await analyse([`name${separator}value`, ...rows].join("\n"))).analysis.columns;
        expect(figures).toMatchObject({
          count: values.length,
          min: Math.min(...values),
          max: Math.max(...values),
        });
        expect(figures.mean).toBeCloseTo(values.reduce((sum, value) => sum + value) / values.length, 4);
      },
    );
    await fc.assert(property, { seed: 6, numRuns: 40 });
  });
});

describe("a message that names the cause", () => {
  test.each([
    ["point", 1.5],
    ["Comma", 1500],
  ])("it asks for a decimal mark that nothing settles: %s", async (mark, max) => {
    const asked = await analyst.send([attach("a.csv", "item;weight\nA;1.500\nB;1\n")]);
    expect(asked.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
    expect(textOf(asked)).toContain('"1.500" in row 2');
    expect(dataOf(await analyst.answer(asked, mark)).sources[0].analysis.columns[0].max).toBe(max);
  });

  test.each([
    ["a.csv", "item,price\nA,1,234\nB,5\nC,6\n", "Row 2 has 3 fields, but the header has 2"],
    ["a.csv", 'item,price\nA,"5\nB,6\n', "Row 2 has a quote that is not closed"],
    ["a.csv", "Sales,,\nitem,10%,20%\nA,1,2\n", 'Row 2 should name the columns, but holds "10%"'],
    ["a.csv", "item,price\nA,1,234\nB,5,678\n", "Row 2 has 3 fields, but the header has 2"],
    ["a.csv", "A,5\nB,6\n", 'Row 1 should name the columns, but holds "5"'],
    ["a.csv", "item,price\nA,5\nB,6\n\ncity,people\nRome,9\n", "Row 5 looks like a second header"],
    ["a.csv", "item,price\n", "no rows of data"],
    ["a.csv", " \n", "It is empty"],
    ["a.csv", `${"c,".repeat(200)}c\n${"1,".repeat(200)}1`, "limit of 200 columns"],
    ["a.json", '[{"a":1},]', "It is not JSON"],
    ["a.json", '{"north":[{"a":1}],"south":[{"a":2}]}', 'several tables: "north", "south"'],
  ])("$2", async (name, content, problem) => {
    const source = await analyse(content, name);
    expect(source.problem).toContain(problem);
    expect(source.analysis).toBeUndefined();
  });

  test.each([
    ["item;price\nA;1.5\nB;2,5\n", 'both decimal marks, in "1.5" and "2,5"', 0],
    ["item,mass\nA,1 kg\nB,500 g\n", 'mixes the units "kg", "g"', 0],
    ["item,price\nA,1\nB,about 5\nC,3\n", 'row 3, such as "about 5"', 1],
    ["item,price\nA,1\nB,2\nC,4\nAll,7\n", "Row 5 was counted, but may be a total", 1],
  ])("a note for %j", async (content, note, columns) => {
    const { analysis } = await analyse(content);
    expect(analysis.notes.join()).toContain(note);
    expect(analysis.columns).toHaveLength(columns);
  });

  test("a file that is not UTF-8 is refused", async () => {
    const task = await analyst.send([attach("a.csv", Buffer.from(`\uFEFF${CLEAN}`, "utf16le"))]);
    expect(textOf(task)).toContain("It is not UTF-8 text");
  });
});

test("dates and codes get no figures, and a unit stays with its column", async () => {
  const { analysis } = await analyse(
    "Order date,day,zip,price\n46027,5.1.2026,01067,$5\n46028,6.1.2026,80331,$7\n",
  );
  expect(analysis.columns).toMatchObject([{ name: "price ($)", mean: 6 }]);
});

test("the question chooses what is compared, and letter case splits no group", async () => {
  const { charts } = await analyse(CLEAN.replace("North,,", "NORTH,20,"), "a.csv", "Units by region?");
  const bars = [
    { label: "South", value: 1500 },
    { label: "North", value: 16 },
  ];
  expect(charts).toEqual([{ title: "Mean units by region", bars }]);
});
