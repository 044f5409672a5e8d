import { dataOf, startFleet, textOf } from "flotilla/testing";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { afterAll, describe, expect, test } from "vitest";
import { agent, http, message, rpc } from "../../protocols/a2a/support.ts";

const ISSUER = "https://id.example.com/";
const API_KEYS = "alice:old-key, alice : new:key+/=\n bob:bob-key,\ncarol/Inner + door:carol-key,";
const signing = await generateKeyPair("ES256");
const jwks = { keys: [{ ...(await exportJWK(signing.publicKey)), kid: "k1" }] };
const secretSkill = { id: "audit", name: "Audit", description: "For key holders.", tags: ["audit"] };

const fleet = await startFleet({
  workers: [
    agent("front", {}, { agents: ["inner"] }),
    agent("inner", { access: "siblings" }),
    agent("door", { access: "public", extendedSkills: [secretSkill] }),
    { kind: "hub" },
  ],
  local: false,
  settings: { API_KEYS, JWT_ISSUER: "https://id.example.com", JWT_AUDIENCE: "fleet", FLOTILLA_OPEN: "true" },
  outbound({ url }) {
    if (url === `${ISSUER}.well-known/openid-configuration`)
      return Response.json({ jwks_uri: `${ISSUER}keys` });
    return url === `${ISSUER}keys` ? Response.json(jwks) : new Response(null, { status: 500 });
  },
});
afterAll(() => fleet.stop());

const as = (key, name = "front") => fleet.agent(name, { key });
const callerOf = async (key, name = "front") => dataOf(await as(key, name).send("whoami")).caller;
const statusOf = async (key, name = "front") => (await http(`${fleet.urlOf(name)}/tasks`, { key })).status;

function token(claims = {}, privateKey = signing.privateKey, header = { alg: "ES256", kid: "k1" }) {
  const exp = Math.floor(Date.now() / 1000) + 3600;
  return new SignJWT({ iss: ISSUER, aud: "fleet", sub: "dana", exp, ...claims })
    .setProtectedHeader(header)
    .sign(privateKey);
}

describe("API keys", () => {
  test.each([undefined, "wrong", "old-ke", "old-keyy", "alice", "alice:old-key"])(
    "%s gets in nowhere",
    async (key) => {
      for (const base of [fleet.url, `${fleet.urlOf("hub")}/agents/front`]) {
        const answers = [
          await rpc(base, "SendMessage", { message: message("hi") }, { key }),
          await rpc(base, "tasks/get", { id: "x" }, { key, version: "" }),
          await http(`${base}/tasks?access_token=old-key`, { key }),
          await http(`${base}/v1/card`, { key, version: "" }),
        ];
        for (const { status, headers } of answers) {
          expect([status, headers.get("www-authenticate")]).toEqual([401, 'Bearer realm="flotilla"']);
        }
      }
    },
  );

  test("two keys with one name are one caller, so a key can be replaced", async () => {
    const task = await as("old-key").send("hello");
    expect(textOf(await as("new:key+/=").get(task))).toBe("hello");
    await expect(as("bob-key").get(task)).rejects.toMatchObject({ code: -32001 });
  });

  test("a limited key calls only what it lists", async () => {
    expect(await callerOf("carol-key", "door")).toEqual({ id: "carol", allow: ["inner", "door"] });
    expect(await statusOf("carol-key")).toBe(403);
    expect((await http(`${fleet.urlOf("hub")}/agents/front/tasks`, { key: "carol-key" })).status).toBe(403);
  });
});

describe("an agent for siblings", () => {
  test("takes no key, and shows no card", async () => {
    for (const base of [fleet.urlOf("inner"), `${fleet.urlOf("hub")}/agents/inner`]) {
      expect((await rpc(base, "SendMessage", { message: message("hi") }, { key: "carol-key" })).status).toBe(
        403,
      );
      expect((await http(`${base}/.well-known/agent-card.json`, { key: "old-key" })).status).toBe(404);
    }
  });

  test("learns who started the work, and nothing of their credential", async () => {
    const seen = dataOf(await as("bob-key").send("relay inner whoami"));
    expect(seen).toMatchObject({ caller: { id: "bob" }, chain: ["front"] });
    expect(JSON.stringify(seen)).not.toContain("bob-key");
  });
});

test("a request cannot name its own caller", async () => {
  const context = { caller: { id: "alice" } };
  const headers = { "flotilla-context": encodeURIComponent(JSON.stringify(context)) };
  const params = { message: message("whoami", { metadata: { flotilla: context } }), context, ...context };
  const { json } = await rpc(fleet.url, "SendMessage", params, { key: "bob-key", headers });
  expect(dataOf(json.result.task).caller).toEqual({ id: "bob" });
  for (const method of ["GetSpans", "EraseContexts", "WakeTask", "constructor"]) {
    expect((await rpc(fleet.url, method, {}, { key: "bob-key" })).json.error.code).toBe(-32601);
  }
});

describe("a public agent", () => {
  const stranger = as(null, "door");

  test("lets a stranger go on with a task and a conversation whose ids it was given", async () => {
    const asked = await stranger.send("ask");
    expect(textOf(await stranger.answer(asked, "green"))).toBe("green");
    expect(dataOf(await stranger.send("turns", { contextId: asked.contextId }))).toContain("ask");
  });

  test("lets no stranger list another's tasks, or reach them by an id that a sender chose", async () => {
    const first = await stranger.send("my secret", { messageId: "1" });
    expect(await stranger.call("ListTasks", {})).toMatchObject({ tasks: [], totalSize: 0 });
    const second = await stranger.send("my secret", { messageId: "1" });
    expect(second.id).not.toBe(first.id);
    expect(second.contextId).not.toBe(first.contextId);
    await expect(stranger.send("my secret", { contextId: "chat" })).rejects.toMatchObject({ code: -32602 });
  });

  test("takes a stranger's message for a retry only if it is the same and its id is a UUID", async () => {
    const options = { messageId: crypto.randomUUID() };
    const first = await stranger.send("my secret", options);
    expect((await stranger.send("my secret", options)).id).toBe(first.id);
    expect((await stranger.send("a guess", options)).id).not.toBe(first.id);
  });

  test("keeps key holders' tasks and its extended card from strangers, and refuses a wrong key", async () => {
    const task = await as("bob-key", "door").send("hello");
    await expect(stranger.get(task)).rejects.toMatchObject({ code: -32001 });
    await expect(stranger.call("GetExtendedAgentCard")).rejects.toMatchObject({ status: 401 });
    expect(await statusOf("wrong", "door")).toBe(401);
    const card = await http(`${fleet.urlOf("door")}/.well-known/agent-card.json`, {});
    expect(card.json).not.toHaveProperty("securityRequirements");
    expect(card.text).not.toContain("audit");
  });
});

describe("tokens", () => {
  test("the issuer is on the card, and its subject is a caller apart from any key", async () => {
    const { json } = await http(`${fleet.url}/.well-known/agent-card.json`, {});
    expect(json.securitySchemes.oidc.openIdConnectSecurityScheme.openIdConnectUrl).toBe(
      `${ISSUER}.well-known/openid-configuration`,
    );
    expect(await callerOf(await token({ sub: "alice" }))).toEqual({ id: `${ISSUER}#alice` });
  });

  test.each([
    ["expired", () => token({ exp: 1000 }), /exp/],
    ["with no expiry", () => token({ exp: undefined }), /exp/],
    ["not valid yet", () => token({ nbf: 4e9 }), /nbf/],
    ["for another audience", () => token({ aud: "other" }), /aud/],
    ["from another issuer", () => token({ iss: "https://id.example.com/other" }), /issuer/],
    ["with no subject", () => token({ sub: undefined }), /subject/],
    [
      "signed by another key",
      async () => token({}, (await generateKeyPair("ES256")).privateKey),
      /signature/,
    ],
    ["naming an unknown key", () => token({}, undefined, { alg: "ES256", kid: "k2" }), /key/],
    ["signed with a shared secret", () => token({}, Buffer.from(jwks.keys[0].x), { alg: "HS256" }), /alg/],
    [
      "unsigned",
      () => new UnsecuredJWT({ iss: ISSUER, aud: "fleet", sub: "dana", exp: 4e9 }).encode(),
      /alg/,
    ],
    ["that is nonsense", () => "a.b.c", /not valid/],
  ])("a token %s is refused", async (_name, make, cause) => {
    const { status, json } = await http(`${fleet.url}/tasks`, { key: await make() });
    expect([status, json.error.message]).toEqual([401, expect.stringMatching(cause)]);
  });

  test("a claim limits a token", async () => {
    expect(await statusOf(await token({ flotilla_allow: "door front" }))).toBe(200);
    for (const limit of [["door"], [], "", 7, null]) {
      expect(await statusOf(await token({ flotilla_allow: limit }))).toBe(403);
    }
  });
});

describe("settings", () => {
  test("JWT_ALLOW_CLAIM shuts out a token without it, and a bad API_KEYS is named without its text", async () => {
    await fleet.restart({
      settings: { API_KEYS, JWT_ISSUER: ISSUER, JWT_AUDIENCE: "fleet", JWT_ALLOW_CLAIM: "roles" },
    });
    expect([await statusOf(await token()), await statusOf(await token({ roles: ["front"] }))]).toEqual([
      403, 200,
    ]);
    await fleet.restart({ settings: { API_KEYS: "alice:key-one;bob:key-two" } });
    const { status, json, text } = await http(`${fleet.url}/tasks`, { key: "key-one" });
    expect([status, json.error.message]).toEqual([
      503,
      expect.stringMatching(/^Entry 1 of API_KEYS has a semicolon/),
    ]);
    expect(text).not.toMatch(/key-(one|two)/);
  });

  test("with no keys nobody gets in, and an issuer that is down is no reason to get a new token", async () => {
    const JWT_JWKS_URL = "https://down.example.com/keys";
    await fleet.restart({
      settings: { API_KEYS: undefined, JWT_ISSUER: ISSUER, JWT_AUDIENCE: "fleet", JWT_JWKS_URL },
    });
    expect([await statusOf(undefined), await statusOf("old-key"), await statusOf("undefined")]).toEqual([
      401, 401, 401,
    ]);
    expect(await statusOf(await token())).toBe(503);
  });
});
