import { generateKeyPairSync } from "node:crypto";
import { verifyAgentCardSignature } from "@a2a-js/sdk";
import { DefaultAgentCardResolver } from "@a2a-js/sdk/client";
import { startFleet } from "flotilla/testing";
import { afterAll, expect, test, vi } from "vitest";
import { agent, http, message, rpc } from "./support.ts";

const CITATIONS = "https://example.com/ext/citations/v1";
const CONSENT = "https://example.com/ext/consent/v1";
const keys = [
  generateKeyPairSync("ec", { namedCurve: "P-256" }),
  generateKeyPairSync("ed25519"),
  generateKeyPairSync("rsa", { modulusLength: 2048 }),
].map(({ privateKey }) => privateKey.export({ format: "jwk" }));

const fleet = await startFleet({
  workers: [
    agent(
      "signed",
      { extensions: [{ uri: CITATIONS, required: false }] },
      { vars: { CARD_SIGNING_KEY: JSON.stringify(keys) } },
    ),
    agent(
      "strict",
      { extensions: [{ uri: CONSENT, required: true }, { uri: CITATIONS }] },
      { vars: { CARD_SIGNING_KEY: '{"d": top secret}' } },
    ),
    agent("typed"),
    { kind: "hub" },
  ],
});
afterAll(() => fleet.stop());

const key = fleet.keys.alice;
const PATH = "/.well-known/agent-card.json";
const viaHub = `${fleet.urlOf("hub")}/agents/signed`;
const urlsOf = (card) => [...new Set(card.supportedInterfaces.map(({ url }) => url))];

test("each version gets the shape that it expects, with no key", async () => {
  const current = (await http(fleet.url + PATH, {})).json;
  expect(current).not.toHaveProperty("url");
  expect(
    current.supportedInterfaces.map((offer) => `${offer.protocolVersion} ${offer.protocolBinding}`),
  ).toEqual(["1.0 JSONRPC", "1.0 HTTP+JSON", "0.3 JSONRPC", "0.3 HTTP+JSON"]);
  expect(current.securitySchemes).toEqual({ bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } });
  expect(current.securityRequirements).toEqual([{ schemes: { bearer: { list: [] } } }]);
  expect((await http(fleet.url + PATH, { version: "" })).json).toMatchObject({
    protocolVersion: "0.3.0",
    url: fleet.url,
    preferredTransport: "JSONRPC",
    securitySchemes: { bearer: { type: "http", scheme: "Bearer" } },
    security: [{ bearer: [] }],
    supportedInterfaces: current.supportedInterfaces,
  });
});

test("URLs are right on the agent's host, behind the hub and on a custom domain, whatever a request claims", async () => {
  const headers = { "flotilla-base-url": "https://evil.example", "x-forwarded-host": "evil.example" };
  expect(urlsOf((await http(fleet.url + PATH, { headers })).json)).toEqual([fleet.url]);
  expect(urlsOf((await http(viaHub + PATH, { headers })).json)).toEqual([viaHub]);
  const custom = await fleet.miniflare.dispatchFetch(`https://agents.example.com${PATH}`);
  expect(urlsOf(await custom.json())).toEqual(["https://agents.example.com"]);
});

test("a card can be cached and revalidated, each version by itself", async () => {
  const { headers } = await http(viaHub + PATH, {});
  expect(headers.get("cache-control")).toBe("public, max-age=300");
  expect(headers.get("vary")).toMatch(/A2A-Version/);
  const status = async (conditions, version = "1.0") =>
    (await http(viaHub + PATH, { version, headers: conditions })).status;
  expect(await status({ "if-none-match": headers.get("etag") })).toBe(304);
  expect(await status({ "if-none-match": headers.get("etag") }, "0.3")).toBe(200);
  const revalidated = await http(viaHub + PATH, {
    headers: { "if-none-match": headers.get("etag"), origin: "https://page.example" },
  });
  expect([revalidated.status, revalidated.headers.get("access-control-allow-origin")]).toEqual([304, "*"]);
  const both = { "if-none-match": '"other"', "if-modified-since": headers.get("last-modified") };
  expect(await status(both)).toBe(200);
  expect(await status({ "if-modified-since": headers.get("last-modified") })).toBe(304);
  expect(await status({ "if-modified-since": "Mon, 01 Jan 2024 00:00:00 GMT" })).toBe(200);
});

test.each([0, 1, 2])(
  "the official verifier accepts the card by key %i, and not once it is changed",
  async (index) => {
    vi.spyOn(console, "debug").mockImplementation(() => {});
    const verify = verifyAgentCardSignature(
      async (_kid, jku) => (await (await fetch(jku)).json()).keys[index],
    );
    const card = (await http(viaHub + PATH, {})).json;
    expect(card.capabilities.extensions).toMatchObject([{ uri: CITATIONS, required: false }]);
    await verify(card);
    await verify(await new DefaultAgentCardResolver().resolve(`${viaHub}/`));
    await verify((await http(viaHub + PATH, { version: "" })).json);
    card.supportedInterfaces[0].url = "https://evil.example";
    await expect(verify(card)).rejects.toThrow(/No valid signatures/);
  },
);

test("the JWKS holds no private part, and a broken key is named but not quoted", async () => {
  const { json } = await http(`${fleet.url}/.well-known/jwks.json`, {});
  const fields = new Set(json.keys.flatMap(Object.keys));
  expect([...fields].sort()).toEqual(["alg", "crv", "e", "kid", "kty", "n", "use", "x", "y"]);
  const broken = await http(fleet.urlOf("strict") + PATH, {});
  expect([broken.status, broken.text.includes("secret")]).toEqual([503, false]);
  expect(broken.json.error.message).toMatch(/^CARD_SIGNING_KEY is not/);
});

test("input and output schemas are on the card", async () => {
  const { json } = await http(fleet.urlOf("typed") + PATH, {});
  expect(json).not.toHaveProperty("signatures");
  expect(json.capabilities.extensions).toMatchObject([
    {
      uri: "urn:flotilla:schemas:v1",
      params: { inputSchema: { required: ["n"] }, outputSchema: { required: ["doubled"] } },
    },
  ]);
});

test("known extensions are activated and named in the response, and a required one is required", async () => {
  const send = (headers) =>
    rpc(fleet.urlOf("strict"), "SendMessage", { message: message("whoami") }, { key, headers });
  expect((await send({ "a2a-extensions": CITATIONS })).json.error).toMatchObject({
    code: -32008,
    message: expect.stringContaining(CONSENT),
  });
  const { json, headers } = await send({ "a2a-extensions": `https://example.com/unknown, ${CONSENT}` });
  expect(headers.get("a2a-extensions")).toBe(CONSENT);
  expect(json.result.task.artifacts[0].parts[0].data.extensions).toEqual([CONSENT]);

  const legacy = { message: message("", { role: "user", parts: [{ kind: "text", text: "hi" }] }) };
  const options = { key, version: "", headers: { "x-a2a-extensions": CONSENT } };
  const answer = await rpc(fleet.urlOf("strict"), "message/send", legacy, options);
  expect(answer.headers.get("x-a2a-extensions")).toBe(CONSENT);
});

test("an agent with no extended skills says that it has no extended card", async () => {
  expect((await http(fleet.url + PATH, {})).json.capabilities.extendedAgentCard).toBe(false);
  expect((await rpc(fleet.url, "GetExtendedAgentCard", undefined, { key })).json.error.code).toBe(-32004);
});

test.each([fleet.url, viaHub])(
  "a browser on any origin may call, stream and read a refusal",
  async (base) => {
    const origin = "https://app.example";
    const asked = "authorization,a2a-version,content-type";
    const preflight = await fetch(`${base}/message:send`, {
      method: "OPTIONS",
      headers: { origin, "access-control-request-method": "POST", "access-control-request-headers": asked },
    });
    expect(preflight.status).toBe(204);
    expect(preflight.headers.get("access-control-allow-headers")).toBe(asked);
    expect(preflight.headers.get("access-control-allow-credentials")).toBeNull();
    const streamed = await http(`${base}/message:stream`, {
      key,
      body: { message: message("hi") },
      headers: { origin },
    });
    const refused = await http(`${base}/tasks`, { headers: { origin } });
    expect([streamed.status, refused.status]).toEqual([200, 401]);
    for (const { headers } of [preflight, streamed, refused])
      expect(headers.get("access-control-allow-origin")).toBe("*");
    expect(refused.headers.get("access-control-expose-headers")).toMatch(/WWW-Authenticate/);
  },
);

test.each([
  [`${fleet.url}/dead-letters`, 200],
  [`${fleet.url}/dead-letters/none`, 404],
  [`${fleet.url}/logs/tasks/%ff`, 400],
  [`${fleet.urlOf("hub")}/agents`, 200],
  [`${fleet.urlOf("hub")}/operator/tasks`, 403],
])("a browser may also ask for the routes beside A2A (%#)", async (url, status) => {
  const origin = "https://app.example";
  const preflight = await fetch(url, { method: "OPTIONS", headers: { origin } });
  const answer = await http(url, { key, headers: { origin } });
  expect([preflight.status, answer.status]).toEqual([204, status]);
  expect(answer.headers.get("content-type")).toMatch(/^application\/json/);
  for (const { headers } of [preflight, answer]) expect(headers.get("access-control-allow-origin")).toBe("*");
});

test("a card answers HEAD, a query, and a list of ETags", async () => {
  const head = await fetch(`${fleet.url}${PATH}?from=/a/b`, { method: "HEAD" });
  expect([head.status, await head.text()]).toEqual([200, ""]);
  for (const tags of [`"other", ${head.headers.get("etag")}`, "*"])
    expect((await fetch(fleet.url + PATH, { headers: { "if-none-match": tags } })).status).toBe(304);
});
