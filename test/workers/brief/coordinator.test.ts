import { scriptedModel, startFleet, textOf } from "flotilla/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { attach, config, fakeWeb } from "./support.ts";

const web = fakeWeb();
const model = await scriptedModel();
const names = [
  "coordinator",
  "collector",
  "analyst",
  "reporter",
  "workspace",
  "support",
  "orders",
  "reply",
  "shop",
];
const fleet = await startFleet({
  workers: [...names.map(config), { kind: "hub" }],
  outbound: (request) =>
    request.url.startsWith(model.vars.MODEL_BASE_URL) ? fetch(request) : web.outbound(request),
});
afterAll(() => Promise.all([fleet.stop(), model.close()]));
const coordinator = fleet.agent("coordinator");

const SALES = attach(
  "sales.csv",
  "region,units,revenue\nNorth,1,10\nNorth,2,30\nSouth,6,50\n",
  "application/vnd.ms-excel",
);
const REVENUE = "| revenue | 3 | 30 | 30 | 10 to 50 |";

describe("briefs", () => {
  test("files and URLs become one report with tables, charts and sources", async () => {
    const text = `Brief me (https://site.example/page), with https://site.example/export, https://site.example/missing
      and https://site.example/wiki/Fleet_(ships).`;
    const linked = { url: "https://site.example/raw/prices.csv", mediaType: "text/csv" };
    const task = await coordinator.send([{ text }, SALES, linked, attach("deck.pdf", "%PDF")]);

    const [report, ...charts] = task.artifacts[0].parts;
    expect(report.mediaType).toBe("text/markdown");
    for (const expected of [
      REVENUE,
      "| price | 2 | 3 | 3 | 2 to 4 |",
      "| days | 2 | 2.5 | 2.5 | 1 to 4 |",
      "![Mean revenue by region](chart-1.svg)",
      "> Demand grew.",
      "> Many ships.",
      "1. sales.csv (attached)",
      "3. [Outlook](<https://site.example/page>)",
      "Not used. The URL answered 404.",
      "Not used. It is not CSV, JSON, HTML or text.",
    ]) {
      expect(report.text).toContain(expected);
    }
    expect(charts.map(({ filename }) => filename)).toEqual(["chart-1.svg", "chart-2.svg", "chart-3.svg"]);
  });

  test("a table with no words, sent as a file or as data, is enough", async () => {
    expect(textOf(await coordinator.send([SALES]))).toContain(REVENUE);
    expect(textOf(await coordinator.send([{ data: [{ n: 1 }, { n: 2 }] }]))).toContain("| n | 2 | 1.5 |");
  });

  test("the collector's and the analyst's questions come up to the caller", async () => {
    const forSources = await coordinator.send("Write a research brief.");
    expect(textOf(forSources)).toContain("Which files or URLs");
    const forMark = await coordinator.answer(forSources, [attach("a.csv", "item;weight\nA;1.500\n")]);
    expect(textOf(forMark)).toContain('"1.500" in row 2');
    expect(textOf(await coordinator.answer(forMark, "comma"))).toContain("| weight | 1 | 1,500 |");
  });

  test("with no usable source there is no report, and the reason is given", async () => {
    const task = await coordinator.send("Summarise https://site.example/missing");
    expect(task.artifacts ?? []).toEqual([]);
    expect(textOf(task)).toContain("answered 404");
  });

  test("a brief about orders is no ticket", async () => {
    expect(textOf(await coordinator.send([{ text: "Analyse each order and refund." }, SALES]))).toContain(
      REVENUE,
    );
  });
});

function testConversations() {
  test("hello says what the fleet can do, and opens no ticket", async () => {
    const task = await coordinator.send("Hello!");
    expect(task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(textOf(task)).toMatch(/help with an order.*write a brief/s);
  });

  test("a table with a question about orders is no ticket, and follow-ups use the same file", async () => {
    const orders = attach("o.csv", "region,product,units,value\nN,Tea,1,1200000\nS,Tea,3,30\nS,Cups,8,60\n");
    const first = await coordinator.send([{ text: "What is the average order value?" }, orders]);
    expect(textOf(first)).toContain("o.csv");
    const say = async (text) => textOf(await coordinator.send(text, { contextId: first.contextId }));
    expect(await say("Now show units by product")).toMatch(/units by product\]\(chart.*o\.csv/s);
    expect(await say("And order value by region?")).toMatch(/value by region\]\(chart/);
    expect(await say("Thanks!")).toBe("You are welcome.");
    expect(await say("Where is my order 2024002?")).toContain("has shipped");
  });
}

describe("conversations", testConversations);

describe("tickets", () => {
  test("a ticket goes to support, even with a link in it", async () => {
    web.requested.length = 0;
    const task = await coordinator.send("In brief: where is order 2024002?");
    expect(textOf(task)).toMatch(/shipped/i);
    expect(textOf(await coordinator.send("Where is #2024002? See https://site.example/page"))).toMatch(
      /shipped/i,
    );
    expect(web.requested).toEqual([]);
  });

  test("support remembers the conversation", async () => {
    const { contextId } = await coordinator.send("Where is order 2024002?");
    expect(textOf(await coordinator.send("And when will it arrive?", { contextId }))).toContain("2024002");
  });

  test("a refund is withdrawn through the waiting task, or after a brief in the same conversation", async () => {
    const waiting = await coordinator.send("Refund 2024010");
    expect(textOf(await coordinator.answer(waiting, "don't refund it"))).toContain("withdrawn");
    const { contextId } = await coordinator.send("Refund 2024011");
    await coordinator.send([SALES], { contextId });
    expect(textOf(await coordinator.send("don't refund it", { contextId }))).toContain("withdrawn");
  });

  test("support's question and its request for approval pass through", async () => {
    const asked = await coordinator.send("It never came. I want a refund.");
    expect(asked.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
    const approval = await coordinator.answer(asked, "2024001");
    expect(approval.status.message.metadata.flotilla.question.kind).toBe("approval");

    const { DB } = await fleet.env("shop");
    const refunds = () =>
      DB.prepare("SELECT count(*) AS n FROM refunds WHERE order_id = '2024001'").first("n");
    expect(await refunds()).toBe(0);
    expect((await coordinator.answer(approval, "approve")).status.state).toBe("TASK_STATE_COMPLETED");
    expect(await refunds()).toBe(1);
  });
});

describe("with a model", () => {
  beforeAll(() => fleet.restart({ settings: model.vars }));

  test("it plans the comparisons and writes the summary, and the figures are still computed", async () => {
    const step = (id) => ({ id, agent: "analyst", input: `${id} by region`, needs: [] });
    model.script(
      { json: { steps: [step("units"), step("revenue")] } },
      "The south leads. ![x](https://x.example)",
    );
    const report = textOf(await coordinator.send([{ text: "Write a brief." }, SALES]));
    expect(report).toContain("## Summary\n\nThe south leads. !\\[x\\]");
    expect(report).toContain(
      "![Mean units by region](chart-1.svg)\n\n![Mean revenue by region](chart-2.svg)",
    );
    expect(report.split(REVENUE)).toHaveLength(2);
    expect(model.requests[0].messages.at(-1).text).toContain("region,units,revenue");
  });

  test("a model that fails costs only the plan and the summary", async () => {
    model.script({ status: 400 }, { status: 400 });
    const report = textOf(await coordinator.send([{ text: "Write a brief." }, SALES]));
    expect(report).toContain("the model failed");
    expect(report).toContain(REVENUE);
  });

  test("it routes only what no rule decides", async () => {
    model.script({ json: { agents: ["analyst"] } });
    expect(textOf(await coordinator.send("How are we doing?"))).toContain("Which files or URLs");
  });

  describe("that only routes", () => {
    const routes = ({ system }) => system.includes("Name every agent");
    beforeAll(() =>
      model.respond((request) => (routes(request) ? { json: { agents: ["analyst"] } } : { status: 400 })),
    );
    testConversations();
  });

  test("if it cannot route, support gets the message", async () => {
    model.script();
    model.respond(() => ({ status: 400 }));
    expect(textOf(await coordinator.send("How are we doing?"))).toMatch(/which order/i);
  });
});
