import { setTimeout as sleep } from "node:timers/promises";
import { remoteAgent } from "flotilla/remote";
import { startFleet, textOf } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { caller, scriptedServer } from "./servers.ts";

const odd = await scriptedServer();
const unary = await scriptedServer({ streaming: false, cardHeaders: { "cache-control": "no-cache" } });
const elsewhere = await scriptedServer();
const pointing = await scriptedServer({ endpoint: elsewhere.url });
const secret = "PARTNER_KEY";
const remotes = {
  odd: { url: odd.url, secret, header: "X-Key", extensions: ["https://example.com/ext/v1"] },
  unary: { url: unary.url },
  pointing: { url: pointing.url, secret },
  trusting: { url: pointing.url, secret, trustedOrigins: [elsewhere.url] },
  cardless: { url: `${odd.url}/nobody` },
};
const fleet = await startFleet({ workers: [caller(remotes, { PARTNER_KEY: "s3cret" })] });
afterAll(async () => {
  await fleet.stop();
  for (const server of [odd, unary, elsewhere, pointing]) server.close();
});

const client = fleet.agent();
const ids = { taskId: "t", contextId: "c" };
const task = (state, fields = {}) => ({
  id: "t",
  contextId: "c",
  status: { state: `TASK_STATE_${state}` },
  ...fields,
});
const chunk = (text, append) => ({
  artifactUpdate: { ...ids, append, artifact: { artifactId: "a", parts: [{ text }] } },
});
const completed = { statusUpdate: { ...ids, status: { state: "TASK_STATE_COMPLETED" } } };
const finished = task("COMPLETED", { artifacts: [{ artifactId: "a", parts: [{ text: "Hello, 世界!" }] }] });
const HELLO = [{ task: task("WORKING") }, chunk("Hello, ", false), chunk("世界!", true), completed];

const frames = (id, events) =>
  events.map((result) => `data: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`).join("");
const sse = (response) => response.set("content-type", "text/event-stream");
const streams = (events) => (body, response) => sse(response).end(frames(body.id, events));
const answers = (result) => (body, response) => response.json({ jsonrpc: "2.0", id: body.id, result });

async function outcome(name, server, script) {
  server.script = script;
  const result = await client.send(`${name} hello`);
  return `${result.status.state.replace("TASK_STATE_", "")}: ${textOf(result)}`;
}

test("an empty snapshot between two chunks loses and repeats nothing", async () => {
  const events = HELLO.toSpliced(2, 0, { task: task("WORKING") });
  expect(await outcome("odd", odd, streams(events))).toBe("COMPLETED: Hello, 世界!");
  expect(odd.requests.at(-1).headers).toMatchObject({
    "x-key": "s3cret",
    "a2a-extensions": "https://example.com/ext/v1",
  });
});

test("CRLF, comments and one byte to a chunk give the same events", async () => {
  const script = async (body, response) => {
    sse(response).flushHeaders();
    const text = `: hello\n\n${frames(body.id, HELLO).replaceAll("\n\n", "\n: between\n\n")}`.replaceAll(
      "\n",
      "\r\n",
    );
    for (const byte of Buffer.from(text)) {
      response.write(Uint8Array.of(byte));
      if (byte > 127 || byte === 13) await sleep(2);
    }
    response.end();
  };
  expect(await outcome("odd", odd, script)).toBe("COMPLETED: Hello, 世界!");
});

test("a stream may start without its Task", async () => {
  expect(await outcome("odd", odd, streams(HELLO.slice(1)))).toBe("COMPLETED: Hello, 世界!");
});

test("a stream that ends early is no success: the task is fetched, and the message is not sent again", async () => {
  odd.requests.length = 0;
  const script = (body, response) =>
    (body.method === "GetTask" ? answers(finished) : streams(HELLO.slice(0, 2)))(body, response);
  expect(await outcome("odd", odd, script)).toBe("COMPLETED: Hello, 世界!");
  expect(odd.requests.map(({ body }) => body.method)).toEqual(["SendStreamingMessage", "GetTask"]);
});

const legacyTask = { kind: "task", id: "t", contextId: "c", status: { state: "completed" }, artifacts: [] };

test.each([
  ["a stream", "odd", odd, streams([legacyTask])],
  ["a stream of wrapped events", "odd", odd, streams([{ task: legacyTask }])],
  ["an answer", "unary", unary, answers(legacyTask)],
  [
    "a poll",
    "unary",
    unary,
    (body, response) =>
      answers(body.method === "GetTask" ? legacyTask : { task: task("WORKING") })(body, response),
  ],
])(
  "0.3 bodies in %s to 1.0 methods are an error that names the mismatch",
  async (_kind, name, server, script) => {
    expect(await outcome(name, server, script)).toMatch(
      /^FAILED: .*does not answer as its card says.*A2A version/,
    );
  },
);

const refuses = (code) => (body, response) =>
  response.json({ jsonrpc: "2.0", id: body.id, error: { code, message: "Not today." } });

test.each([-32005, -32601, -32000])(
  "the refusal %i is passed on in the agent's words, with no retry",
  async (code) => {
    odd.requests.length = 0;
    expect(await outcome("odd", odd, refuses(code))).toMatch(/^FAILED: .*refused: Not today\./);
    expect(odd.requests.filter(({ path }) => path === "/")).toHaveLength(1);
  },
);

test("an internal error is tried again", async () => {
  const scripts = [refuses(-32603), streams(HELLO)];
  expect(await outcome("odd", odd, (...call) => scripts.shift()(...call))).toBe("COMPLETED: Hello, 世界!");
});

test("a busy agent is tried again with the same messageId", async () => {
  const seen = [];
  const script = (body, response) =>
    seen.push(body.params.message.messageId) === 1
      ? response.status(503).end()
      : streams(HELLO)(body, response);
  expect(await outcome("odd", odd, script)).toBe("COMPLETED: Hello, 世界!");
  expect(seen).toEqual([seen[0], seen[0]]);
});

test("an answer that breaks off is asked for again", async () => {
  let calls = 0;
  const script = (body, response) => {
    if (++calls > 1) return answers({ task: finished })(body, response);
    response.set("content-type", "application/json").write('{"jsonrpc":', () => response.destroy());
  };
  expect(await outcome("unary", unary, script)).toBe("COMPLETED: Hello, 世界!");
});

test("what an outside agent says under metadata.flotilla is checked", async () => {
  const metadata = { flotilla: { usage: { steps: -1e9, tokens: "many" }, failure: 7 } };
  unary.script = answers({ task: { ...finished, metadata } });
  const { usage } = (await client.send("unary hello")).metadata.flotilla;
  expect(usage).toMatchObject({ steps: 1, tokens: 0 });
});

test("a card that may not be cached is revalidated", async () => {
  await outcome("unary", unary, answers({ task: finished }));
  expect(await outcome("unary", unary, answers({ task: finished }))).toBe("COMPLETED: Hello, 世界!");
  expect(unary.requests.at(-2).headers["if-none-match"]).toMatch(/^W\//);
});

test("the credential follows neither a redirect nor a card to another origin, unless that is trusted", async () => {
  expect(await outcome("odd", odd, (_body, response) => response.redirect(307, elsewhere.url))).toMatch(
    /^FAILED: .*redirects/,
  );
  expect(await outcome("pointing", elsewhere, streams(HELLO))).toMatch(/^FAILED: .*trustedOrigins/);
  expect(elsewhere.requests).toEqual([]);
  expect(await outcome("trusting", elsewhere, streams(HELLO))).toBe("COMPLETED: Hello, 世界!");
  expect(elsewhere.requests[0].headers.authorization).toBe("Bearer s3cret");
});

test("a wrong address is named", async () => {
  expect(await outcome("cardless", odd, undefined)).toMatch(
    /^FAILED: .*nobody\/\.well-known\/agent-card\.json cannot be used: HTTP 404/,
  );
});

test("a wrong definition is refused at start-up", () => {
  expect(() => remoteAgent("partner.example.com")).toThrow(/must be an http/);
  expect(() => remoteAgent("https://partner.example.com", { secret: "sk-live-123" })).toThrow(
    /name of a secret/,
  );
});

test("a number that would be rounded is refused, wherever the bytes are cut", async () => {
  const script = async (body, response) => {
    const data = { artifactUpdate: { ...ids, artifact: { artifactId: "a", parts: [{ data: { id: 7 } }] } } };
    const [head, tail] = frames(body.id, [HELLO[0], data, completed]).split('"id":7');
    sse(response).write(`${head}"id":90071992`);
    await sleep(50);
    response.end(`54740993${tail}`);
  };
  expect(await outcome("odd", odd, script)).toMatch(/^FAILED: .* holds 9007199254740993 at /);
});
