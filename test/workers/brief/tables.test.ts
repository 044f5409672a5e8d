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

const meansOf = ({ analysis }) => Object.fromEntries(analysis.columns.map(({ name, mean }) => [name, mean]));
const optionsOf = (task) => task.status.message.metadata.flotilla.question.options;
/** A CSV file, with " / " for each line end. */
const csv = (lines) => lines.replaceAll(" / ", "\n");

const CLEAN = "region,units,revenue\nNorth,12,1440.5\nSouth,1500,-20.25\nNorth,,910\n";
const FIGURES = [
  { name: "units", count: 2, mean: 756, median: 756, min: 12, max: 1500, total: 1512 },
  { name: "revenue", count: 3, mean: 776.75, median: 910, min: -20.25, max: 1440.5, total: 2330.25 },
];
const RECORDS = [
  { region: "North", units: 12, revenue: 1440.5 },
  { region: "South", units: 1500, revenue: -20.25 },
  { region: "North", units: null, revenue: 910 },
];

describe.concurrent("the same figures as the clean file", () => {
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
      "a row of units": CLEAN.replace("\n", "\n,pieces,€\n"),
      "empty columns at the end": CLEAN.replaceAll("\n", `${",".repeat(300)}\n`),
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
      "columns by row number": {
        region: { ...["North", "South", "North"] },
        units: { ...[12, 1500, null] },
        revenue: { ...[1440.5, -20.25, 910] },
      },
      "names beside the rows": {
        columns: Object.keys(RECORDS[0]),
        index: [0, 1, 2],
        data: RECORDS.map(Object.values),
      },
      "a Table Schema": { schema: { fields: [{ name: "region" }, { name: "units" }] }, data: RECORDS },
      "records by name": { first: RECORDS[0], second: RECORDS[1], third: RECORDS[2] },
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

  test.each([
    ["a.txt", "text/plain", Buffer.from(`\uFEFF${CLEAN.replaceAll(",", "\t")}`, "utf16le")],
    ["a.csv", "text/csv; charset=ISO-8859-1", Buffer.from(CLEAN.replace("South", "Süd"), "latin1")],
  ])("a declared encoding: %s, %s", async (name, type, bytes) => {
    const task = await analyst.send([attach(name, bytes, type)]);
    expect(dataOf(task).sources[0].analysis.columns).toEqual(FIGURES);
  });
});

test.concurrent.each([
  // Summary rows
  [
    "shop,town,sold / A,Ulm,10 / A,Jena,30 / A Total,,40 / B,Graz,80 / B Total,,80 / Grand Total,,120",
    { sold: 40 },
  ],
  ["城市,件数 / 广州,15 / 深圳,25 / 华南汇总,40 / 西安,31 / 兰州,49 / 西北汇总,80 / 全国,120", { 件数: 30 }],
  ["kaupunki;myynti / Kaikki;3702 / Turku;1201 / Oulu;1501 / Pori;1000", { myynti: 1234 }],
  ["no,shop,sold / 1,Ulm,20 / 2,Jena,60 / 3,Total sold,80", { sold: 40 }],
  ["shop,sold,price / Ulm,10,2 / Jena,20,3 / Graz,30,7 / Total,60,4.83", { sold: 20, price: 4 }],
  ["shop,share / Ulm,33.3 / Jena,33.3 / Graz,33.3 / Total,100", { share: expect.closeTo(33.3) }],
  ["pupil,mark / Ana,4 / Ben,5 / Cem,9 / Total,18 / Average,6 / Max,9", { mark: 6 }],
  ["word,uses / sum,70 / median,5 / range,15", { uses: 30 }],
  ["item,n / Item A,1 / Item B,2 / Item C,3", { n: 2 }],
  ["month,sales,cost / Jan,1201,800 / Feb,1352,910", { sales: 1276.5, cost: 855 }],
  ["name,salary,age / Ann,52000,31 / Bo,48250,44", { salary: 50125, age: 37.5 }],
  ["town,PLZ,postcode,n / Dresden,1067,1067,4 / Kiel,24103,24103,8", { n: 6 }],
  ["club,goals / Total Eclipse,14 / Rovers,22 / Average Joes,9 / United,31", { goals: 19 }],
  [
    "g,shop,v / X,Ulm,140 / X,Jena,271 / X,Suma,411 / X,Media,206 / Y,Graz,33 / Y,Linz,18 / Y,Suma,51 / Y,Media,26",
    { v: 115.5 },
  ],
  ["player,games / Ana,1 / Ben,1 / Cem,1 / Dov,1 / Eli,1 / Fay,1 / Gus,1 / Hal,9", { games: 2 }],
  ["town,n / Ulm,1 / Jena,2 / Graz,3 / Linz,10", { n: 4 }],
  ["pupil,a,b / Ana,4,4 / Ben,5,3 / Cem,4,1", { a: 13 / 3, b: 8 / 3 }],
  ["pupil,n / Ana,3 / Ben,4 / Cem,3 / Dov,3 / Eli,2 / Fay,1", { n: 16 / 6 }],
  // Rows of data that look like a mean or a lowest value, just above real summaries.
  [
    "pupil,n / Ana,2 / Ben,4 / Cem,4 / Dov,1 / Eli,2 / A Average,2.6 / Gus,1 / Hal,3 / Ida,3 / Fay,2 / B Average,2.3",
    { n: 22 / 9 },
  ],
  [
    "town,n / Ulm,2 / Jena,3 / A Total,5 / A Average,2.5 / Graz,4 / Linz,5 / Bern,2 / Genf,3 / B Total,14 / B Average,3.5",
    { n: 19 / 6 },
  ],
  // Headers
  ["Sales / region,2025,2026 / North,1,2 / South,3,6", { 2025: 2, 2026: 4 }],
  ["town,2021 census / Ulm,4 / Jena,8", { "2021 census": 6 }],
  ["门店,3月,4月 / 东,1,5 / 西,3,9", { "3月": 2, "4月": 7 }],
  ["pupil,,mark / Ana,f,n/a / Ben,m,4 / Cem,m,8", { mark: 6 }],
  ["Stock, May, Ulm / item,count / Nails,4 / Bolts,8", { count: 6 }],
  ["Stock,May /  / item,count / Nails,4 / Bolts,8", { count: 6 }],
  ["Year:,2026 / Rows:,2 / item,count / Nails,4 / Bolts,8", { count: 6 }],
  ["0.5,1.5 / 1.5,4.5", { "column 1": 1, "column 2": 3 }],
  // Numbers and labels
  ["price / 1,5 / 2,25", { price: 1.875 }],
  [
    "item;a;b;c / x;R$ 2.000,50;EUR 1,5;3 000,5 kr. / y;R$ 1,50;EUR 2,5;1,5 kr.",
    { "a (R$)": 1001, "b (EUR)": 2, "c (kr.)": 1501 },
  ],
  ["المدينة,المبلغ / جدة,١٬٢٠٠٫٥ / مكة,\u061c-٢٠٠٫٥ / أبها,۸۰۰", { المبلغ: 600 }],
  ["Periode;Menge / 10.2025;1,5 / 11.2025;2,5", { Menge: 2 }],
  ["Order date,day,zip,price / 46027,5.1.2026,01067,$5 / 46028,6.1.2026,80331,$7", { "price ($)": 6 }],
  ["item,orderId,Phone,lines of code / x,71,5550123,4 / y,72,5550188,8", { "lines of code": 6 }],
])("the means of %s", async (lines, means) => {
  expect(meansOf(await analyse(csv(lines)))).toEqual(means);
});

test.concurrent("a rounded mean is found below long groups, in which many rows equal it", async () => {
  const group = (name) => [
    ...[..."546555465555645555564555"].map((mark, i) => `${name}${String.fromCharCode(97 + i)},${mark}`),
    `${name} media,5`,
  ];
  const asked = await analyst.send([
    attach("a.csv", ["pupil,n", ...group("North"), ...group("South")].join("\n")),
  ]);
  expect(textOf(asked)).toContain('row 26 ("North media 5"), row 51 ("South media 5")?');
});

test.concurrent("a table may have more than 100,000 rows", async () => {
  expect(meansOf(await analyse(`day,n\n${"Mon,1\nMon,2\n".repeat(50_001)}`))).toEqual({ n: 1.5 });
});

test("neither summary rows nor the way a file is saved change a figure", async () => {
  const amount = fc.oneof(
    fc.integer({ min: 1, max: 9 }).map((n) => n * 1000),
    fc.integer({ min: -1e5, max: 1e8 }).filter(Boolean),
  );
  const file = fc.record({
    groups: fc.array(fc.array(amount, { minLength: 1, maxLength: 4 }), { minLength: 2, maxLength: 4 }),
    subtotal: fc.constantFrom("", "Subtotal", "Razem", "小計", "Ara toplam"),
    total: fc.constantFrom("", "TOTAL", "Yhteensä", "전체"),
    locale: fc.constantFrom("en-US", "de-DE", "fr-FR", "de-CH", "sv-SE", "en-IN"),
    separator: fc.constantFrom(",", ";", "\t", "|"),
    lineEnd: fc.constantFrom("\n", "\r\n", "\n\n"),
    title: fc.constantFrom([], ["Sales, net, by town"]),
  });
  const sum = (values) => values.reduce((a, b) => a + b);
  const property = fc.asyncProperty(
    file,
    async ({ groups, subtotal, total, locale, separator, ...saved }) => {
      const towns = "Ulm Jena Graz Linz Bern Genf Lyon Metz Pisa Bari Oslo Riga Brno Cork Faro Gent".split(
        " ",
      );
      const row = (label, cents) =>
        label
          ? `${label}${separator}"${(cents / 100).toLocaleString(locale, { minimumFractionDigits: 2 })}"`
          : [];
      const body = groups.flatMap((group) => [
        ...group.map((cents) => row(towns.pop(), cents)),
        row(subtotal, sum(group)),
      ]);
      const all = groups.flat();
      const lines = [saved.title, `town${separator}sales`, ...body, row(total, sum(all))].flat();
      let task = await analyst.send([attach("a.csv", lines.join(saved.lineEnd))]);
      if (task.status.state === "TASK_STATE_INPUT_REQUIRED")
        task = await analyst.answer(task, optionsOf(task)[subtotal || total ? 1 : 0]);
      expect(dataOf(task).sources[0].analysis.columns).toMatchObject([
        { count: all.length, total: expect.closeTo(sum(all) / 100), max: Math.max(...all) / 100 },
      ]);
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 30 });
});

describe.concurrent("it asks where a file can be read in two ways", () => {
  test.each([
    ["item;kg / A;1.500 / B;1", '"1.500" in row 2', { point: { kg: 1.25 }, Comma: { kg: 750.5 } }],
    [
      "town,n / Ulm,2 / Jena,4 / Razem,6",
      'row 4 ("Razem 6")',
      { "keep row 4": { n: 4 }, "drop row 4": { n: 3 } },
    ],
    ["town,n / Ulm,2 / Jena,4 / Mittel,3", 'row 4 ("Mittel 3")', { "drop row 4": { n: 3 } }],
    [
      "élève,n / Luc,11 / Zoé,14 / Léa,20 / Max,16 / Moyenne,15",
      'row 6 ("Moyenne 15")',
      { "drop row 6": { n: 15.25 } },
    ],
    [
      "turma,aluno,n / A,Rui,12 / A,Inês,17 / A,Média,15 / B,Zé,9 / B,Ana,18 / B,Média,14",
      'row 4 ("A Média 15"), row 7 ("B Média 14")',
      { "drop row 4 and 1 more": { n: 14 } },
    ],
    [
      "country,n / OECD,5.1 / Chile,8.2 / Japan,2.6 / Peru,4.5",
      'row 2 ("OECD 5.1")',
      { "keep row 2": { n: 5.1 } },
    ],
    ["Beleg,n / 88213,4 / 88240,8", '"Beleg" hold amounts or labels', { "labels in Beleg": { n: 6 } }],
    ["town,n / Ulm,2 / Jena,4 / Total,9", 'row 4 ("Total 9")', { "drop row 4": { n: 3 } }],
    ["mark,n / Poor,1 / Fair,2 / Good,4 / Average,2", 'row 5 ("Average 2")', { "keep row 5": { n: 2.25 } }],
    ["town,n / Ulm,2 / Jena,8 / Total,10 / Goal,50", 'row 5 ("Goal 50")', { "drop row 5": { n: 5 } }],
    ["A,5 / B,7", 'names the columns: row 1 ("A 5")', { none: { "column 2": 6 }, "row 1": { 5: 7 } }],
    ["Stock, May, Ulm / item,n /  / Nails,4", 'row 2 ("item n")', { "row 2": { n: 4 } }],
    ["Stock,May / item,n / Nails,4", 'row 2 ("item n")', { "row 2": { n: 4 } }],
    [
      "flat,rent / Top,1950 / Rear,2050",
      '"rent" hold amounts or labels',
      { "amounts in rent": { rent: 2000 }, "labels in rent": {} },
    ],
    ["Ort,Postnr,n / Ulm,89073,4 / Kiel,24103,8", '"Postnr" hold amounts', { "labels in Postnr": { n: 6 } }],
    ["名称,编号,件 / 甲,701,4 / 乙,702,8", '"编号" hold amounts or labels', { "labels in 编号": { 件: 6 } }],
    ['{"north":[{"n":1}],"south":[{"n":2}]}', "Which list", { south: { n: 2 } }],
    ['{"a":{"x":1,"y":3},"b":{"x":5,"y":9}}', "a row or a column", { column: { a: 2, b: 7 } }],
  ])("%s", async (lines, question, outcomes) => {
    for (const [answer, means] of Object.entries(outcomes)) {
      const asked = await analyst.send([attach(lines.startsWith("{") ? "a.json" : "a.csv", csv(lines))]);
      expect(textOf(asked)).toContain(question);
      expect(meansOf(dataOf(await analyst.answer(asked, answer)).sources[0])).toEqual(means);
    }
  });
});

test.concurrent.each([
  ["Bern Razem,60 / Genf,75 / C Razem,135", "drop row 4 and 2 more", "keep row 8"],
  ["Bern,60 / Genf,75 / C Razem,153", "drop row 4 and 1 more", "drop row 10"],
])("a row that is labelled like the subtotals but does not add up: %s", async (rest, ...answers) => {
  const start = "town,n / Ulm,140 / Jena,271 / A Razem,411 / Graz,33 / Linz,18 / B Razem,51";
  let task = await analyst.send([attach("a.csv", csv(`${start} / ${rest}`))]);
  for (const answer of answers) task = await analyst.answer(task, answer);
  expect(meansOf(dataOf(task).sources[0])).toEqual({ n: 99.5 });
});

test.concurrent("each question has options of its own, so that no answer needs a code", async () => {
  const file = attach("a.csv", csv("Postnr,Beleg,n / 89073,701,2 / 24103,702,8 / Total,,10 / Goal,,50"));
  let task = await analyst.send([file, file]);
  for (const suffix of ["", " for file 2"]) {
    for (const answer of ["labels in Postnr", "labels in Beleg", "drop row 5"]) {
      expect(textOf(task)).toContain(`"${answer}${suffix}".`);
      task = await analyst.answer(task, answer + suffix);
    }
  }
  expect(dataOf(task).sources.map(meansOf)).toEqual([{ n: 5 }, { n: 5 }]);
});

test.concurrent("a total that stands above another is not taken for data", async () => {
  const file = attach("a.csv", csv("region,n / North,100 / South,300 / Total revenue,400 / Total,800"));
  const task = await analyst.answer(await analyst.send([file]), "drop row 5");
  expect(meansOf(dataOf(task).sources[0])).toEqual({ n: 200 });
});

test.concurrent.each([
  ["a,b / 1,10 / 4,30", "Mean of each column", { b: 20, a: 2.5 }],
  ["town,n / Ulm,20 / n/a,4 / -,9", "Mean n by town", { Ulm: 20, "(blank)": 6.5 }],
])("the table %s has a chart", async (lines, title, means) => {
  const bars = Object.entries(means).map(([label, value]) => ({ label, value }));
  expect((await analyse(csv(lines))).charts).toEqual([{ title, bars }]);
});

test.concurrent("a page is held to the limit on size before its text is taken out", async () => {
  const page = attach("a.html", `<p>Short.</p><!--${"x".repeat(5_000_000)}-->`);
  expect(textOf(await fleet.agent("collector").send([page]))).toContain("over the limit of 5 MB");
});

describe.concurrent("a message that names the cause", () => {
  test.each([
    ["a.csv", "item,price\nA,1,234\nB,5\nC,6\n", "Row 2 has 3 fields, but the header has 2"],
    ["a.csv", 'item,price\nA,"5\nB,6\n', "Row 2 has a quote that is not closed"],
    ["a.csv", "item,price\nA,1,234\nB,5,678\n", "Row 2 has 3 fields, but the header has 2"],
    ["a.csv", "item,price\nA,5\nB,6\n\ncity,people\nRome,9\n", "Row 5 looks like a second header"],
    ["a.csv", "item,price\n", "no rows of data"],
    ["a.csv", " \n", "no rows of data"],
    ["a.csv", `${"1,".repeat(199)}1\n`.repeat(2502), "limit of 500,000 cells"],
    ["a.csv", `${"c,".repeat(200)}c\n${"1,".repeat(200)}1`, "limit of 200 columns"],
    ["a.json", '[{"a":1},]', "It is not JSON"],
  ])("$2", async (name, content, problem) => {
    const source = await analyse(content, name);
    expect(source.problem).toContain(problem);
    expect(source.analysis).toBeUndefined();
  });

  test.each([
    ["item;price\nA;1.5\nB;2,5\n", 'both decimal marks, in "1.5" and "2,5"', 0],
    ["item,mass\nA,1 kg\nB,500 g\n", 'mixed units, "kg" and "g"', 0],
    ["item,price\nA,1\nB,about 5\nC,3\n", 'not a number: row 3 ("B about 5")', 1],
    ["item,size\nA,7\nB,large\nC,small\n", '(mostly text, such as "large"): "size"', 0],
    ["item,id,note\nA,7,\nB,8,\n", '(text): "item".,No figures (labels, such as dates or ids): "id"', 0],
    ["Ort,Postnr,n\nUlm,89073,12501\nKiel,24103,73102\n", 'of one width like codes: "Postnr", "n".', 2],
    ["town,n\nUlm,1\nJena,2\nGraz,4\nLinz,2\n", "Counted, though it could be a summary: row 5", 1],
  ])("a note for %j", async (content, note, columns) => {
    const { analysis } = await analyse(content);
    expect(analysis.notes.join()).toContain(note);
    expect(analysis.columns).toHaveLength(columns);
  });

  test("a file that is not UTF-8 and declares nothing is refused", async () => {
    const task = await analyst.send([attach("a.csv", Buffer.from("town,n\nKöln,1", "latin1"))]);
    expect(textOf(task)).toContain("It is not UTF-8 text");
  });
});

test.concurrent.each([
  ["Units by region?", "Mean units by region", { South: 1500, North: 16 }],
  ["What is the total revenue of the regions?", "Total revenue by region", { North: 2350.5, South: -20.25 }],
  ["Median revenue per unit", "Median revenue by units", { 12: 1440.5, 20: 910, 1500: -20.25 }],
])("the question chooses the chart, and letter case splits no group: %s", async (question, title, values) => {
  const { charts } = await analyse(CLEAN.replace("North,,", "NORTH,20,"), "a.csv", question);
  expect(charts).toEqual([
    { title, bars: Object.entries(values).map(([label, value]) => ({ label, value })) },
  ]);
});
