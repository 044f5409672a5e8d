// Finding tasks, reading why, usage, health, notices, the audit, erasing and rebuilding.
import * as fc from "fast-check";
import { dataOf } from "flotilla/testing";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { eraseFromIndex } from "../../../src/hub/index/ingest.ts";
import { poll, stateOf } from "../../lab/lab.ts";
import { startCompany } from "./company.ts";

const { as, customers, fleet, recorder, model, http, get, post, indexed } = await startCompany(
  { door: { access: "public" }, brief: { retentionDays: 2 / 86_400 } },
  ({ url }) => ({
    STAFF_WEBHOOK_URL: `${url}/staff`,
    PUBLIC_URL: "https://fleet.example",
    PRICES: "openai-compatible/scripted = $2/8",
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
  }),
);
const bob = as("bob-key");
const annKey = await customers.token("ann", { org: "acme" });
const ann = as(annKey);
const list = async (query) => (await get(`/tasks?${new URLSearchParams(query)}`)).tasks;
const ids = async (query) => (await list(query)).map(({ id }) => id);
const notices = (task) => recorder.at("/staff").filter(({ body }) => JSON.parse(body).task.id === task.id);

describe.concurrent("search", () => {
  test("finds a task by the words of its request, of a later answer and of the agent's, however they are typed", async () => {
    const [order, chinese, asked] = await Promise.all([
      ann.send(
        `${"filler ".repeat(500)} Où est ma commande #2024117? Refunds, please.${"\n\u0001".repeat(99_000)}`,
      ),
      ann.send("我的订单还没有发货"),
      bob.send("ask about kettles"),
    ]);
    await indexed(asked);
    await bob.answer(asked, "the Zanzibar one");
    await Promise.all([
      indexed(order),
      indexed(chinese),
      indexed(asked, ({ state }) => /COMPLETED/.test(state)),
    ]);
    for (const q of ["2024117", "OU commande", "refund 2024117", ` ${order.id} `, order.contextId]) {
      expect(await ids({ q }), q).toEqual([order.id]);
    }
    for (const q of ["订单", "没有发货", "货"]) expect(await ids({ q }), q).toEqual([chinese.id]);
    for (const q of ["zanzibar", "kettle", "you said zanzibar"])
      expect(await ids({ q }), q).toEqual([asked.id]);
    for (const q of ["发单", "zanzibar 2024117", "top_", "?!"]) expect(await ids({ q }), q).toEqual([]);
  });

  test("takes any text for a query, and finds a task by any piece of its text between spaces", async () => {
    const word = fc.oneof(
      fc.string({ unit: "grapheme", minLength: 1, maxLength: 6 }),
      fc.constantFrom('"a', "NOT", "x*", "a:b", "(", "NEAR(a", "'"),
    );
    const samples = await fc.sample(fc.array(word, { minLength: 1, maxLength: 4 }), {
      seed: 16,
      numRuns: 25,
    });
    await Promise.all(
      samples.map(async (words, n) => {
        const task = await indexed(await as("erin-key").send(`sample${n} ${words.join(" ")}`));
        expect(await ids({ q: `${words.at(-1)} sample${n}` }), words.join(" ")).toEqual([task.id]);
      }),
    );
  });

  test("filters by state, agent, caller, tenant, code and time, and leaves children out unless asked", async () => {
    const key = await customers.token("flo", { org: "filters" });
    const [done, failed] = [await as(key).send("relay back hello"), await as(key).send("relay back crash")];
    const { createdAt, traceId } = await indexed(failed, ({ error }) => error);
    const tenant = "filters";
    await poll(() => ids({ tenant, children: true })).toHaveLength(4);
    expect(await ids({ tenant })).toEqual([failed.id, done.id]);
    expect(await ids({ caller: customers.idOf("flo"), state: "Completed, input_required" })).toEqual([
      done.id,
    ]);
    for (const code of ["child_failed", "agent_error"])
      expect(await ids({ tenant, code })).toEqual([failed.id]);
    expect(await ids({ q: traceId })).toEqual([failed.id]);
    const [child] = await list({ tenant, agent: "back", state: "failed", children: true });
    expect(child.parent).toEqual({ agent: "desk", taskId: failed.id });
    expect(await ids({ q: child.id })).toEqual([child.id]);
    const then = new Date(createdAt).toISOString();
    expect([await ids({ tenant, since: then }), await ids({ tenant, until: then, since: "1h" })]).toEqual([
      [failed.id],
      [done.id],
    ]);
    for (const query of ["state=broken", "since=01/02/2027", "limit=0", "cursor=x", "tenat=acme"]) {
      expect((await http("carol-key", "GET", `/operator/tasks?${query}`)).code, query).toBe("invalid_params");
    }
  });

  test("pages past every task once while tasks change and arrive", async () => {
    const dave = as("dave-key");
    const tasks = await Promise.all(Array.from({ length: 12 }, () => dave.send("ask")));
    await poll(() => ids({ caller: "dave" })).toHaveLength(12);
    const seen = [];
    for (let page = { next: "" }, n = 0; page.next !== undefined; n++) {
      page = await get(`/tasks?caller=dave&limit=5&cursor=${page.next}`);
      seen.push(...page.tasks.map(({ id }) => id));
      await Promise.all([
        dave.send("new"),
        ...tasks.slice(n * 4, n * 4 + 4).map((task) => dave.answer(task, "this")),
      ]);
      await indexed(tasks[n * 4], ({ state }) => /COMPLETED/.test(state));
    }
    expect(seen.sort()).toEqual(tasks.map(({ id }) => id).sort());
  });

  test("shows only the new task when a message is sent again after its erasure", async () => {
    const send = (text) => as("shop-key").send(text, { messageId: "again" });
    const first = await indexed(await send("quokka"));
    await http("shop-key", "DELETE", `/agents/desk/contexts/${first.contextId}`);
    await indexed(await send("wombat"), ({ title }) => title === "wombat");
    expect([await ids({ q: "quokka" }), await ids({ q: first.id })]).toEqual([[], [first.id]]);
    expect((await get("/usage?caller=shop")).total.tasks).toBe(2);
  });

  test("holds nothing that a trace would mask, and follows erasing and retention", async () => {
    const task = await bob.send(
      "mail jo.quux@example.com, card 4111 1111 1111 1111, key carol-key, password: swordfish",
    );
    expect((await indexed(task)).title).toBe(
      "mail [email], card [card], key [redacted], password: [redacted]",
    );
    const { INDEX } = await fleet.env("hub");
    expect(
      JSON.stringify(await INDEX.prepare("SELECT * FROM tasks WHERE id = ?").bind(task.id).first()),
    ).not.toMatch(/quux|swordfish| 4111/);
    const brief = await indexed(await as("bob-key", "brief").send("ask"));
    await Promise.all([
      http("bob-key", "DELETE", `/agents/desk/contexts/${task.contextId}`),
      as("bob-key", "brief").cancel(brief),
    ]);
    await poll(async () => [...(await ids({ q: task.id })), ...(await ids({ agent: "brief" }))]).toEqual([]);
    expect((await get("/usage?agent=brief")).total.tasks).toBe(1);
  });
});

describe.concurrent("why", () => {
  test("a trace has each step's input and output, masked, and the stack for operators alone", async () => {
    const [hers, his] = await Promise.all([ann.send("relay back crash"), bob.send("relay back crash")]);
    const { root } = await get(`/tasks/${(await indexed(hers)).id}/trace`);
    const [delegation] = root.children;
    const [child] = delegation.children;
    expect(delegation).toMatchObject({ input: "crash", output: { state: "failed" } });
    expect(child.children[0]).toMatchObject({
      input: { order: 2024001 },
      output: { total: 12, password: "[redacted]" },
    });
    expect(child.error.stack).toMatch(/TypeError: card \[card\] of \[email\].*chargeCard/s);

    const owners = async (key, task) => (await http(key, "GET", `/traces/desk/${task.id}`)).text;
    expect(await owners("bob-key", his)).toContain('"output"');
    expect((await owners("bob-key", his)) + JSON.stringify(his)).not.toContain("chargeCard");
    expect(await owners(annKey, hers)).not.toMatch(/"output"|2024001|chargeCard/);
  });

  test("an operator is told why a stranger's task failed, and the stranger is not", async () => {
    const task = await as(null, "door").send("crash");
    expect(JSON.stringify(task)).not.toContain("no amount");
    expect((await indexed(task, ({ error }) => error)).error.message).toContain("no amount");
  });

  test("a model call shows its prompt and completion, is priced, and is not exported", async () => {
    model.script({ toolCalls: [{ name: "pay", input: { amount: 5 } }] }, "It is settled.");
    const task = await as(await customers.token("max", { org: "payer" })).send("loop five");
    await indexed(task, ({ state }) => /COMPLETED/.test(state));
    expect(
      (await get(`/tasks/${task.id}/trace`)).root.children.filter(({ kind }) => kind !== "step"),
    ).toMatchObject([
      {
        input: {
          instructions: expect.stringContaining("You pay people."),
          messages: [{ role: "user", text: "loop five" }],
        },
        output: { toolCalls: [{ name: "pay", input: { amount: 5 } }] },
      },
      { input: { amount: 5 }, output: "ok" },
      {
        input: { earlier: 2, messages: [{ role: "tool", text: expect.stringContaining("ok") }] },
        output: { text: "It is settled." },
      },
    ]);
    const { rows, total, unpriced } = await get("/usage?by=day,tenant,caller,agent,model&tenant=payer");
    const payer = {
      day: new Date().toISOString().slice(0, 10),
      caller: customers.idOf("max"),
      agent: "desk",
    };
    expect(rows).toMatchObject([
      { ...payer, model: "", tasks: 1, ended: 1 },
      { ...payer, model: "scripted", steps: 2 },
    ]);
    const { steps, tokens } = task.metadata.flotilla.usage;
    expect(total).toMatchObject({ steps, tokens, outputTokens: tokens - total.inputTokens });
    expect(total.cost).toBeCloseTo((total.inputTokens * 2 + total.outputTokens * 8) / 1e6, 9);
    expect([total.cost > 0, unpriced]).toEqual([true, []]);
    const exported = () => recorder.at("/v1/traces").find(({ body }) => body.includes(task.id))?.body;
    await poll(exported).toBeDefined();
    expect(exported()).not.toMatch(/You pay people|It is settled/);
  });

  test("staff get one signed notice, with a link, when a task waits for them or fails", async () => {
    const [waiting, failed, ...quiet] = await Promise.all(
      [
        [ann, "refund"],
        [ann, "relay back crash"],
        [bob, "refund"],
        [ann, "ask"],
        [ann, "reject"],
      ].map(([client, text]) => client.send(text)),
    );
    await poll(() => [waiting, failed].map((task) => notices(task).length)).toEqual([1, 1]);
    const webhook = new Webhook((await get("/webhook-secret")).secret);
    expect(
      [waiting, failed].map((task) => webhook.verify(notices(task)[0].body, notices(task)[0].headers)),
    ).toMatchObject([
      {
        type: "task.waiting",
        question: { role: "approver" },
        link: `https://fleet.example/console#/inbox?task=${waiting.id}`,
      },
      {
        type: "task.failed",
        task: { error: { code: "child_failed" } },
        link: `https://fleet.example/console#/tasks/desk/${failed.id}`,
      },
    ]);
    await Promise.all(quiet.map((task) => indexed(task)));
    expect(quiet.flatMap(notices)).toEqual([]);
  });

  test("a webhook shows from its first failure, and a retry says how it went", async () => {
    recorder.on("/broken", () => [503, { "retry-after": "3600" }]);
    const task = await bob.send("hello", {
      taskPushNotificationConfig: { id: "mine", url: `${recorder.url}/broken` },
    });
    const failing = async () => (await get("/webhooks")).webhooks.filter(({ taskId }) => taskId === task.id);
    const shown = [{ configId: "mine", attempts: 1, lastError: "The webhook answered 503." }];
    await poll(failing).toMatchObject(shown);
    expect((await http("bob-key", "GET", "/agents/desk/dead-letters")).json.deadLetters).toMatchObject(shown);
    expect(await post(`/webhooks/${task.id}/mine/retry`)).toEqual({
      delivered: false,
      error: shown[0].lastError,
    });
    recorder.on("/broken", () => "ok");
    expect(await post(`/webhooks/${task.id}/mine/retry`)).toEqual({ delivered: true });
    await poll(failing).toEqual([]);
  });
});

test("health counts failures and rejections, and names a refused model", async () => {
  const health = async (name) => (await get("/health")).agents.find(({ agent }) => agent === name);
  expect(await health("brief")).toMatchObject({ status: "healthy", problems: [] });
  const door = as("bob-key", "door");
  for (let n = 0; n < 6; n++) await door.send("reject");
  await poll(() => health("door")).toMatchObject({
    status: "failing",
    recent: { tasks: 7, failed: 7 },
    commonestError: { code: "rejected", count: 6 },
  });
  await Promise.all(Array.from({ length: 10 }, () => door.send("hello")));
  model.script({ status: 401, message: "Bad key." });
  await door.send("loop");
  await poll(() => health("door")).toMatchObject({
    status: "degraded",
    problems: [expect.stringContaining("401"), expect.stringContaining("8 of")],
  });
});

test("the audit has what staff read and did, and how it went, once for a page that refreshes", async () => {
  const task = await indexed(await ann.send("refund"));
  for (let n = 0; n < 3; n++) await get(`/tasks/${task.id}`);
  const { question } = await get(`/approvals/${task.id}`, "dave-key");
  await post(
    `/approvals/${task.id}`,
    { question: question.id, answer: "deny", reason: "Private." },
    "dave-key",
  );
  await http("carol-key", "POST", `/operator/tasks/${task.id}/retry`);
  const { records } = await get(`/audit?task=${task.id}`);
  expect(records.map(({ actor, action, outcome }) => [actor, action, outcome]).reverse()).toEqual([
    ["carol", "task.read", undefined],
    ["dave", "approval.read", undefined],
    ["dave", "approval.decide", "done"],
    ["carol", "task.retry", "not_retryable"],
  ]);
  expect(JSON.stringify(records)).not.toContain("Private");
});

test("the index is rebuilt from the shards, and tells staff nothing twice", async () => {
  const read = async () => ({
    tasks: await list({ children: true, limit: 200 }),
    usage: (await get("/usage?by=caller,model&agent=back")).rows,
  });
  await poll(async () => (await list({ state: "working,submitted", children: true })).length).toBe(0);
  const [before, told] = [await read(), recorder.at("/staff").length];
  const byId = ({ tasks, usage }) => ({ usage, tasks: tasks.toSorted((a, b) => a.id.localeCompare(b.id)) });
  const { INDEX } = await fleet.env("hub");
  for (const isEmptied of [true, false]) {
    if (isEmptied) await INDEX.exec("DROP TABLE tasks; DROP TABLE search; DROP TABLE usage");
    for (let page = {}; page; ) {
      const { next } = await post("/index/rebuild", page);
      page = next && { cursor: next };
    }
    await poll(async () => byId(await read())).toEqual(byId(before));
  }
  expect(before.tasks.length).toBeGreaterThan(60);
  expect(recorder.at("/staff")).toHaveLength(told);
});

test("an operator erases all of one caller's data, and nobody else's", async () => {
  const key = await customers.token("eve", { org: "erased" });
  const caller = customers.idOf("eve");
  const tasks = [];
  for (const text of ["remember", "relay back ask xyzzy", "relay back hello xyzzy"])
    tasks.push(await as(key).send(text));
  const kept = await bob.send("remember");
  await poll(() => ids({ caller, children: true })).toHaveLength(5);
  const erase = async () =>
    (await http("carol-key", "DELETE", `/operator/callers/${encodeURIComponent(caller)}`)).json.done;
  await poll(erase).toBe(true);

  const { INDEX } = await fleet.env("hub");
  const dump = await INDEX.batch(
    ["tasks", "usage", "audit WHERE action != 'caller.erase'"].map((table) =>
      INDEX.prepare(`SELECT * FROM ${table}`),
    ),
  );
  expect(JSON.stringify(dump)).not.toMatch(/#eve|xyzzy/);
  expect((await get("/usage?by=caller&tenant=erased")).rows).toMatchObject([{ caller: "", tasks: 5 }]);
  for (const task of tasks) await expect(as(key).get(task)).rejects.toMatchObject({ code: -32001 });
  expect(dataOf(await as(key).send("recall"))).toEqual([]);
  expect([stateOf(await bob.get(kept)), dataOf(await bob.send("recall")).length]).toEqual(["completed", 1]);
});

test("erasing a caller from the index reads no other caller's tasks", async () => {
  const { INDEX } = await fleet.env("hub");
  let read = 0;
  const batch = async (statements) => {
    const results = await INDEX.batch(statements);
    for (const { meta } of results) read += meta.rows_read;
    return results;
  };
  await eraseFromIndex({ INDEX: { prepare: (sql) => INDEX.prepare(sql), batch } }, "nobody");
  const size = (table) => INDEX.prepare(`SELECT count(*) size FROM ${table}`).first("size");
  const [tasks, usage, audit] = await Promise.all(["tasks", "usage", "audit"].map(size));
  expect(read - 2 * usage - audit).toBeLessThan(tasks);
});

test("an agent that lacks its model is failing before any task has come", async () => {
  await fleet.restart({ settings: { MODEL: undefined } });
  const { agents } = await get("/health");
  expect(agents.find(({ agent }) => agent === "brief")).toMatchObject({
    status: "failing",
    problems: ["This agent needs a model, and MODEL is not set."],
  });
});
