import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import * as fc from "fast-check";
import { dataOf, scriptedModel, startFleet, textOf } from "flotilla/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { checkTask } from "../../../src/node/cli/verify/agent.ts";
import { startIssuer } from "../../lab/issuer.ts";
import { startVectorize } from "./vectorize.ts";

const FILES = {
  "refunds.md": [
    "\ufeff---\ntitle: Refunds\nurl: https://shop.example/refunds\n---",
    "## Timing\n\nMoney arrives within five days. See [shipping](https://shop.example/zebra).",
    "```sh\n# comment\nrefund --all\n```\n\nAbroad\n------\n\nCustoms fees are kept.",
  ]
    .join("\n")
    .replaceAll("\n", "\r\n"),
  "guides/kettle.html": `<title>Kettle | Shop</title><link rel="canonical" href="/kettle"><nav>Basket</nav>
    <h1>The kettle</h1><h2>Descaling</h2><p>Use vinegar &amp; water<p>Rinse <b>twice</b>.<script>tracker()</script>`,
  "latin.html": Buffer.from('<meta charset="windows-1252"><p>Crème brûlée', "latin1"),
  "utf16.txt": Buffer.from("\ufeffWarranty lasts two years.", "utf16le"),
  "退货.md": "# 退货政策\n\n收到商品后七天内可以申请退货，运费由我们承担。",
  "shipping.md": "# 配送\n\n订单通常在两个工作日内发货。",
  "tenants/acme/contract.md": "Acme has a discount of nine percent.",
  "logo.png": "pixels",
  ".draft.md": "unpublished",
};
/** The stand-in for a model knows these topics, so that a text can be near another that has none of its words. */
const TOPICS = [/dog|puppy/i, /car|automobile/i, /./];

const issuer = await startIssuer();
const root = mkdtempSync(join(import.meta.dirname, "fixtures", ".flotilla-"));
const embedded = [];
const embedder = createServer(async (request, response) => {
  const { input } = await json(request);
  embedded.push(...input);
  const data = input.map((text) => ({ embedding: TOPICS.map((topic) => Number(topic.test(text))) }));
  response.end(JSON.stringify({ data, usage: { prompt_tokens: 7 } }));
});
let fleet, model, index, workers;

function write(path, content) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
}

beforeAll(async () => {
  for (const [path, content] of Object.entries(FILES)) write(`help/${path}`, content);
  write("index.ts", 'export * from "../agent.ts"; export { default } from "../agent.ts";');
  write(
    "wrangler.toml",
    `name = "flotilla-desk"
main = "index.ts"
compatibility_date = "2026-12-01"
compatibility_flags = ["nodejs_compat"]
find_additional_modules = true
rules = [{ type = "Data", globs = ["help/**"], fallthrough = true }]
d1_databases = [{ binding = "KNOWLEDGE" }]
durable_objects.bindings = [{ name = "TASKS", class_name = "Tasks" }]
exports.Tasks = { type = "durable-object", storage = "sqlite" }`,
  );
  [model, index] = await Promise.all([scriptedModel(), startVectorize()]);
  await once(embedder.listen(0, "127.0.0.1"), "listening");
  const bindings = { vectorize: { VECTORS: index.binding } };
  workers = [{ name: "desk", config: join(root, "wrangler.toml"), bindings }];
  fleet = await startFleet({
    workers,
    settings: {
      ...model.vars,
      JWT_ISSUER: issuer.url,
      JWT_AUDIENCE: "fleet",
      JWT_TENANT_CLAIM: "org",
      ROLES: "bob:operator",
      UNBOUND: "MISSING",
      EMBEDDING: "first",
      EMBEDDING_URL: `http://127.0.0.1:${embedder.address().port}`,
    },
  });
});

afterAll(async () => {
  await fleet?.stop();
  await model.close();
  index[Symbol.dispose]();
  embedder.close();
  rmSync(root, { recursive: true });
});

/** A knowledge base as a key holder calls it, or with `claims` as a customer. */
function base(name, claims) {
  const agent = async () =>
    fleet.agent("desk", claims && { key: await issuer.token(`${claims.org}`, claims) });
  const send = async (method, args, how) => (await agent()).send({ base: name, method, args, ...how });
  const call = async (method, ...args) => {
    const task = await send(method, args);
    if (task.status.state !== "TASK_STATE_COMPLETED") throw new Error(textOf(task));
    return dataOf(task).result;
  };
  const ids = async (...args) => (await call("search", ...args)).map(({ id }) => id);
  return { send, call, ids };
}

const [help, notes, hybrid] = ["help", "notes", "hybrid"].map((name) => base(name));
const indexings = () =>
  fleet.logs.filter((line) => line.includes("knowledge_indexed")).map((line) => JSON.parse(line));

describe.concurrent("a folder", () => {
  test("Markdown is found under its headings, with the title and address of its front matter", async () => {
    const refunds = { id: "refunds.md", title: "Refunds", url: "https://shop.example/refunds" };
    expect((await help.call("search", "When does my money arrive?"))[0]).toEqual({
      ...refunds,
      heading: "Timing",
      text: expect.stringMatching(/^Money arrives.*\n```sh\n# comment\nrefund --all\n```$/),
    });
    expect(await help.call("search", "custom fee")).toEqual([
      { ...refunds, heading: "Abroad", text: "Customs fees are kept." },
    ]);
  });

  test("HTML is found as its text", async () => {
    expect(await help.call("search", "descale")).toEqual([
      {
        id: "guides/kettle.html",
        title: "The kettle",
        url: "/kettle",
        heading: "Descaling",
        text: "Use vinegar & water\n\nRinse twice.",
      },
    ]);
  });

  test.for([
    ["CREME", ["latin.html"]],
    ["warranties", ["utf16.txt"]],
    ["请问怎么退货？", ["退货.md"]],
    ["几天发货", ["shipping.md"]],
    ["费", ["退货.md"]],
    ["basket tracker zebra pixels unpublished", []],
  ])("%s finds %j", async ([query, ids]) => {
    expect(await help.ids(query)).toEqual(ids);
  });

  test("any text is a query", async () => {
    const syntax = [
      "",
      " ",
      '"',
      "*",
      "NEAR(a b)",
      "a AND",
      "-x:^",
      "'; DROP TABLE--",
      "\0",
      "\ud800",
      "constructor",
    ];
    const random = await fc.sample(fc.string({ unit: "binary" }), 15);
    for (const query of [...syntax, ...random])
      expect(await help.ids(`${query} vinegar`)).toContain("guides/kettle.html");
    expect(await help.ids("")).toEqual([]);
    const long = Array.from({ length: 20_000 }, (_, at) => `x${at}`).join(" ");
    expect(await help.ids(`vinegar ${long}`)).toEqual(["guides/kettle.html"]);
  });

  test("a model is given passages with their sources", async () => {
    model.script({ toolCalls: [{ name: "search", input: { query: "customs" } }] }, "Fees are kept.");
    expect(textOf(await fleet.agent().send("Do I get customs back?"))).toBe("Fees are kept.");
    expect(JSON.stringify(model.requests[0].body.tools)).toMatch(/the shop's help pages.*cite/);
    expect(JSON.parse(model.requests[1].messages.at(-1).text)).toEqual({
      passages: [
        {
          source: "[Refunds](https://shop.example/refunds)",
          heading: "Abroad",
          text: "Customs fees are kept.",
        },
      ],
    });
  });

  test("a tenant's files are found by that tenant alone", async () => {
    expect(await base("help", { org: "acme" }).ids("discount vinegar")).toHaveLength(2);
    for (const other of [base("help", { org: "globex" }), base("help", {}), help])
      expect(await other.ids("discount vinegar")).toEqual(["guides/kettle.html"]);
    expect(await notes.ids("vinegar")).toEqual([]);
  });
});

describe.concurrent("added documents", () => {
  test("they are replaced, listed and removed, for each tenant apart", async () => {
    const [one, two] = ["one", "two"].map((org) => base("notes", { org }));
    await one.call("add", [
      { id: "a", text: "walrus" },
      { id: "b", text: "# Bee\nhoney" },
    ]);
    await two.call("add", { id: "a", text: "narwhal" });
    await one.call("add", { id: "a", text: "otter" });
    expect([await one.ids("walrus narwhal"), await one.ids("otter"), await notes.ids("otter")]).toEqual([
      [],
      ["a"],
      [],
    ]);
    expect(await one.call("list", { after: "a" })).toEqual([{ id: "b", title: "Bee" }]);
    await one.call("remove", ["a", "never there"]);
    expect([await one.ids("otter"), await two.ids("narwhal")]).toEqual([[], ["a"]]);
    await notes.call("remove", "a", { tenant: "two" });
    expect(await two.call("list")).toEqual([]);
  });

  test("tasks that add the same document at once store it once", async () => {
    const own = base("notes", { org: "rush" });
    const addThenSearch = () =>
      own.call("add", { id: "same", text: "stampede" }).then(() => own.ids("stampede"));
    expect(await Promise.all(Array.from({ length: 6 }, addThenSearch))).toEqual(Array(6).fill(["same"]));
    await own.call("remove", "same");
    expect(await own.ids("stampede")).toEqual([]);
  });

  test("a customer with no tenant does not write for everyone by default", async () => {
    const document = { id: "notice", text: "holiday" };
    await expect(base("notes", {}).call("add", document)).rejects.toThrow("has no tenant");
    await base("notes", { org: "three" }).call("add", document, { tenant: null });
    expect(await base("notes", { org: "four" }).ids("holiday")).toEqual(["notice"]);
  });

  test("a long document is cut between sentences, and loses nothing", async () => {
    const own = base("notes", { org: "long" });
    const text = Array.from({ length: 400 }, (_, at) => `第${at}条规定😀适用。`).join("");
    await own.call("add", { id: "rules.txt", text });
    const pieces = (await own.call("search", "规定", { limit: 50 })).map((passage) => passage.text);
    expect(pieces.every((piece) => Buffer.byteLength(piece) <= 2000 && piece.endsWith("。"))).toBe(true);
    expect(pieces.sort((a, b) => text.indexOf(a) - text.indexOf(b)).join("")).toBe(text);
  });

  test("the oldest passage wins on common words, past the depth that lists are read to", async () => {
    const own = base("notes", { org: "many" });
    const filler = Array.from({ length: 2400 }, (_, at) => ({
      id: `n${at}`,
      text: at % 2 ? "red hat" : "blue hat",
    }));
    await own.call("add", [
      { id: "both", text: "red blue" },
      { id: "often", text: "hat hat hat" },
      ...filler,
    ]);
    expect([await own.ids("blue red", { limit: 1 }), await own.ids("hat", { limit: 1 })]).toEqual([
      ["both"],
      ["often"],
    ]);
  });

  test("a replay gets the passages that were found, and a step of the user's may search", async () => {
    await notes.call("add", { id: "brief", text: "mayfly" });
    expect(dataOf(await notes.send("search", ["mayfly"], { inStep: true })).result).toHaveLength(1);
    const asking = await notes.send("search", ["mayfly"], { thenAsk: true });
    await notes.call("remove", "brief");
    expect(dataOf(await fleet.agent().answer(asking, "yes")).result).toHaveLength(1);
  });

  test("a citation keeps a title as text, and links only to the web", async () => {
    await notes.call("add", [
      { id: "c1", text: "quokka quokka", title: "[x](y) <b>", url: "https://a.example/a b(1)" },
      { id: "c2", text: "quokka and others", title: "Two", url: "javascript:alert(1)" },
    ]);
    expect(dataOf(await notes.send("search", ["quokka"])).cited).toBe(
      "- [\\[x\\](y) \\<b\\>](https://a.example/a%20b%281%29)\n- Two (c2)",
    );
  });

  test.for([
    ["notes", "add", [{ id: "x", body: "y" }], "documents.0.text must be text"],
    ["notes", "add", [{ id: "x", text: "好".repeat(340_000) }], "must be at most 1 MB"],
    ["notes", "add", [{ id: "x", text: "" }, { tenant: "" }], "tenant must not be empty"],
    [
      "notes",
      "add",
      [{ id: "x", text: "# a\n".repeat(2001) }],
      'The document "x" cannot be read: It has over 2000',
    ],
    ["notes", "search", ["x", { limit: 51 }], "limit must be a whole number from 1 to 50"],
    ["notes", "search", ["x", { tenant: "acme" }], "has no field tenant"],
    ["unbound", "search", ["x"], 'Add [[d1_databases]] with binding = "MISSING"'],
  ])("bad input is named: %#", async ([name, method, args, problem]) => {
    await expect(base(name).call(method, ...args)).rejects.toThrow(problem);
  });
});

test("hybrid search finds by meaning, keeps tenants apart, and outlasts an outage", async () => {
  const own = base("hybrid", { org: "kennel" });
  const pets = [
    { id: "dogs", text: "Dogs are welcome." },
    { id: "cars", text: "Cars park free." },
  ];
  await hybrid.call("add", pets);
  await hybrid.call("add", pets);
  await own.call("add", { id: "secret", text: "Our dog bites." });
  expect(embedded).toHaveLength(3);
  expect(await hybrid.ids("puppy")).toEqual(["dogs", "cars"]);
  expect((await own.ids("puppy", { limit: 2 })).sort()).toEqual(["dogs", "secret"]);
  expect((await hybrid.send("search", ["puppy"])).metadata.flotilla.usage.tokens).toBe(7);

  index.state.isDown = true;
  await own.call("remove", "secret");
  await hybrid.call("add", { id: "hire", text: "Car hire." });
  expect([await own.ids("bites"), await own.ids("hire")]).toEqual([[], ["hire"]]);
  expect(fleet.logs.join()).toContain("knowledge_vectors_failed");
  index.state.isDown = false;
  expect(await own.ids("puppy")).toEqual(["dogs", "cars"]);
  expect(await hybrid.ids("automobile", { limit: 2 })).toContain("hire");
  expect(index.vectors.size).toBe(3);
});

test("searches that find the index out of date together have it written once", async () => {
  const { KNOWLEDGE } = await fleet.env("desk");
  await KNOWLEDGE.prepare("DELETE FROM knowledge_documents WHERE origin = 'folder'").run();
  const before = indexings().length;
  const { all } = dataOf(await help.send("search", ["vinegar"], { times: 8 }));
  expect(all).toMatchObject(Array(8).fill([{ id: "guides/kettle.html" }]));
  await expect.poll(() => indexings().length).toBe(before + 1);
});

test("a deploy's check indexes changed files only, and embeds again for a new model", async () => {
  await help.call("add", { id: "latin.html", text: "Added custard." });
  write("help/shipping.md", "Parcels go by zeppelin.");
  write("help/new.txt", "Gift wrapping is free.");
  rmSync(join(root, "help/latin.html"));
  embedded.length = 0;
  await fleet.restart({ workers, settings: { EMBEDDING: "second", UNBOUND: undefined } });
  const before = indexings().length;
  await checkTask({ url: fleet.url, key: fleet.keys.bob, signal: AbortSignal.timeout(60_000) }, "knowledge");
  expect(embedded).toHaveLength(3);
  expect((await help.ids("zeppelin wrapping custard")).sort()).toEqual([
    "latin.html",
    "new.txt",
    "shipping.md",
  ]);
  expect(await help.ids("crème 工作日")).toEqual([]);
  expect(indexings().slice(before)).toMatchObject([{ written: 2, removed: 1 }]);
});

test("a folder that is not bundled stops the Worker, and says how to bundle it", async () => {
  const source = `import { defineKnowledge } from "flotilla/knowledge"; defineKnowledge({ folder: "help" }); export default {};`;
  await expect(startFleet({ workers: [{ name: "lost", kind: "tools", source }] })).rejects.toThrow(
    /no Markdown, HTML or text in .*help.*find_additional_modules/,
  );
});
