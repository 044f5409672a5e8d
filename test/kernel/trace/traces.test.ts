import { afterAll, beforeAll, expect, test } from "vitest";
import { KEYS, startFixtures } from "../../hub/console/fixtures/fleet.ts";

let fleet, agent, get;
const exports = [];
let refusals = 0;

beforeAll(async () => {
  ({ fleet, agent, get } = await startFixtures({
    settings: {
      OTEL_EXPORTER_OTLP_ENDPOINT: "https://collector.test/otlp/",
      OTEL_EXPORTER_OTLP_HEADERS: "authorization=Basic%20YTpi==, x-team = blue",
    },
    async outbound(request) {
      if (refusals > 0 && refusals--) return new Response(null, { status: 503 });
      exports.push({ url: request.url, headers: request.headers, body: await request.json() });
      return Response.json({});
    },
  }));
});
afterAll(() => fleet?.stop());

const traceOf = async (task, name = "front") => (await get(`/traces/${name}/${task.id}`)).json();
const flat = (span) => [span, ...span.children.flatMap(flat)];
const exported = (traceId) =>
  exports
    .flatMap(({ body }) => body.resourceSpans[0].scopeSpans[0].spans)
    .filter((span) => span.traceId === traceId);

test("one tree follows a task across agents, with its model and tool calls", async () => {
  const trace = await traceOf(await agent("front").send("via via work it"));
  const spans = flat(trace.root);
  expect(spans.map(({ agent, kind, status }) => `${agent} ${kind} ${status}`)).toEqual([
    "front task ok",
    "front delegate ok",
    "back task ok",
    "back delegate ok",
    "inner task ok",
    "inner model ok",
    "inner tool error",
  ]);
  for (const span of spans) {
    expect(span.traceId).toBe(trace.traceId);
    expect(span.end).toBeGreaterThanOrEqual(span.start);
    for (const child of span.children) expect(child.parentSpanId).toBe(span.spanId);
  }
  expect(trace).toMatchObject({ totals: { spans: 7, tasks: 3, tokens: 42, errors: 1 }, missing: [] });
  expect(spans[5]).toMatchObject({
    tokens: 42,
    attributes: { "gen_ai.operation.name": "chat", "gen_ai.request.model": "small-1", "flotilla.retries": 1 },
    events: [{ name: "retry", attributes: { message: "overloaded" } }],
  });
  expect(spans[6].error).toEqual({ code: "not_listed", message: "Nothing for it." });
});

test("an incoming traceparent is continued", async () => {
  const [traceId, spanId] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
  const response = await fetch(`${fleet.url}/agents/front/message:send`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${KEYS.alice}`,
      "a2a-version": "1.0",
      "content-type": "application/json",
      traceparent: `00-${traceId}-${spanId}-01`,
    },
    body: JSON.stringify({ message: { messageId: "m", role: "ROLE_USER", parts: [{ text: "via say hi" }] } }),
  });
  const { root } = await traceOf((await response.json()).task);
  expect(root.parentSpanId).toBe(spanId);
  expect(flat(root).map((span) => span.traceId)).toEqual([traceId, traceId, traceId]);
});

test("a waiting task shows where it waits, and then who approved and when", async () => {
  const task = await agent("front").send("via pay Ann");
  const waiting = flat((await traceOf(task)).root);
  expect(waiting.map(({ status, end }) => [status, end])).toEqual(Array(4).fill(["waiting", undefined]));
  expect(waiting[3].attributes["flotilla.question.action"]).toBe(
    '{"name":"pay","arguments":{"to":"Ann","amount":12.5}}',
  );

  await agent("front").answer(task, "approve");
  const [root, , , approval] = flat((await traceOf(task)).root);
  expect(approval.attributes).toMatchObject({
    "flotilla.approval.decision": "approved",
    "flotilla.approval.by": "alice",
  });
  expect(Date.parse(approval.attributes["flotilla.approval.at"])).toBeGreaterThanOrEqual(approval.start);
  const states = root.events.filter(({ name }) => name === "state").map(({ attributes }) => attributes.state);
  expect(states.slice(-3)).toEqual(["input-required", "working", "completed"]);
});

test("a canceled task leaves no span open, and a failed one has its code", async () => {
  const task = await agent("front").send("ask Well?");
  await agent("front").cancel(task);
  expect(flat((await traceOf(task)).root).map(({ status }) => status)).toEqual(["stopped", "stopped"]);
  const { root } = await traceOf(await agent("front").send("fail No luck."));
  expect(root.error).toEqual({ code: "broken", message: "No luck." });
});

test("only the owner reads a trace, and only through an agent that the key may call", async () => {
  const task = await agent("front").send("via via say hi");
  const inner = flat((await traceOf(task)).root).at(-1);
  const unknown = await (await get("/traces/front/nothing")).text();
  for (const [path, key] of [
    [`/traces/front/${task.id}`, KEYS.bob],
    [`/traces/front/${task.id}`, KEYS.narrow],
    [`/traces/inner/${inner.taskId}`, KEYS.alice],
    [`/traces/nobody/${task.id}`, KEYS.alice],
  ]) {
    const response = await get(path, key);
    expect([response.status, await response.text()]).toEqual([404, unknown]);
  }
  expect((await get(`/traces/front/${task.id}`, null)).status).toBe(401);
});

test("traces, exports and logs hold no credential or personal data", async () => {
  const said = `ann@example.com +1 555 123 4567 ${KEYS.bob} ${"long ".repeat(2000)}`;
  const worked = await traceOf(await agent("front").send(`work ${said}`));
  const failed = await traceOf(await agent("front").send(`fail ${said}`));
  await expect.poll(() => exported(worked.traceId).length + exported(failed.traceId).length).toBe(4);
  expect(worked.root.attributes["flotilla.input"]).toMatch(
    /^work \[email\] \[phone\] \[redacted\] long .{400,520}$/,
  );

  const lines = fleet.logs.filter((line) => line.includes(failed.traceId));
  expect(lines.map((line) => JSON.parse(line).traceId)).toContain(failed.traceId);
  const everything = JSON.stringify([worked, failed, exports, fleet.logs]);
  for (const secret of ["ann@", "555 123", KEYS.bob, "hunter2"]) expect(everything).not.toContain(secret);
});

test("spans go out over OTLP with the GenAI names, also after the collector was down", async () => {
  refusals = 1;
  const { traceId } = await traceOf(await agent("front").send("via work it"));
  await expect
    .poll(() =>
      exported(traceId)
        .map(({ name }) => name)
        .sort(),
    )
    .toEqual([
      "chat small-1",
      "execute_tool find",
      "invoke_agent back",
      "invoke_agent back",
      "invoke_agent front",
    ]);
  expect(refusals).toBe(0);
  const named = (name) => exported(traceId).find((span) => span.name === name);
  expect(named("chat small-1")).toMatchObject({
    kind: 3,
    spanId: expect.stringMatching(/^[0-9a-f]{16}$/),
    startTimeUnixNano: expect.stringMatching(/^\d{19}$/),
    attributes: expect.arrayContaining([{ key: "gen_ai.usage.input_tokens", value: { intValue: "30" } }]),
  });
  expect(named("execute_tool find")).toMatchObject({
    status: { code: 2 },
    attributes: expect.arrayContaining([{ key: "error.type", value: { stringValue: "not_listed" } }]),
  });
  const { url, headers } = exports.at(-1);
  expect([url, headers.get("authorization"), headers.get("x-team")]).toEqual([
    "https://collector.test/otlp/v1/traces",
    "Basic YTpi==",
    "blue",
  ]);
});

test("a tree of more tasks than a request has binding calls is whole", async () => {
  const trace = await traceOf(await agent("front").send("fan 40"));
  expect(trace).toMatchObject({ totals: { tasks: 41, spans: 81 }, missing: [] });
});
