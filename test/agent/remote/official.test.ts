import { generateKeyPairSync } from "node:crypto";
import { generateAgentCardSignature } from "@a2a-js/sdk";
import { dataOf, startFleet, textOf } from "flotilla/testing";
import { afterAll, describe, expect, test } from "vitest";
import { agent } from "../../protocols/a2a/support.ts";
import { caller, currentServer, legacyServer } from "./servers.ts";

const newKey = () => generateKeyPairSync("ec", { namedCurve: "P-256" });
const { privateKey, publicKey } = newKey();
const jwks = { keys: [{ ...publicKey.export({ format: "jwk" }), kid: "k1" }] };
const signer = (key) => generateAgentCardSignature(key, { alg: "ES256", kid: "k1", typ: "JOSE" });
const apiKey = {
  securitySchemes: { key: { apiKeySecurityScheme: { location: "header", name: "X-Partner" } } },
};

const plain = {
  "rpc-10": await currentServer({}),
  "rest-10": await currentServer({ binding: "HTTP+JSON" }),
  "polled-10": await currentServer({ streaming: false }),
  "rpc-03": await legacyServer({}),
  "rest-03": await legacyServer({ binding: "HTTP+JSON" }),
  "polled-03": await legacyServer({ streaming: false }),
};
const signed = await currentServer({ card: apiKey, sign: signer(privateKey) });
const forged = await currentServer({ sign: signer(newKey().privateKey) });
const basic = await legacyServer({ card: { securitySchemes: { login: { type: "http", scheme: "basic" } } } });

const CARD_SIGNING_KEY = JSON.stringify(newKey().privateKey.export({ format: "jwk" }));
const otherFleet = await startFleet({
  workers: [agent("partner"), { kind: "hub" }],
  settings: { CARD_SIGNING_KEY },
});
const partner = `${otherFleet.urlOf("hub")}/agents/partner`;

const secret = "PARTNER_KEY";
const remotes = {
  ...Object.fromEntries(Object.entries(plain).map(([name, { url }]) => [name, { url }])),
  signed: { url: signed.url, secret, jwks },
  forged: { url: forged.url, jwks },
  unsigned: { url: plain["rpc-10"].url, jwks },
  basic: { url: `${basic.url}/.well-known/agent-card.json`, secret },
  partner: { url: partner, secret: "FLEET_KEY", jwks: `${partner}/.well-known/jwks.json` },
  keyless: { url: partner },
  unset: { url: partner, secret: "MISSING_KEY" },
};
const fleet = await startFleet({
  workers: [caller(remotes, { PARTNER_KEY: "user:pass", FLEET_KEY: otherFleet.keys.bob })],
});
afterAll(async () => {
  await Promise.all([fleet.stop(), otherFleet.stop()]);
  for (const server of [...Object.values(plain), signed, forged, basic]) server.close();
});

const client = fleet.agent();
const failureOf = async (text) => {
  const task = await client.send(text);
  expect(task.status.state).toMatch(/FAILED|REJECTED/);
  return textOf(task);
};

describe.each(Object.keys(plain))("the official server %s", (name) => {
  test("answers, and its card is fetched once", async () => {
    expect(textOf(await client.send(`${name} hello`))).toBe("Echo: hello");
    expect(textOf(await client.send(`${name} again`))).toBe("Echo: again");
    expect(plain[name].requests.filter(({ path }) => path.endsWith(".json"))).toHaveLength(1);
  });

  test("has its question passed up, and gets the answer", async () => {
    const asked = await client.send(`${name} ask`);
    expect([asked.status.state, textOf(asked)]).toEqual([
      "TASK_STATE_INPUT_REQUIRED",
      expect.stringContaining("Which colour?"),
    ]);
    expect(textOf(await client.answer(asked, "green"))).toBe("You chose green");
  });

  test("fails the parent with its own reason", async () => {
    expect(await failureOf(`${name} fail`)).toContain("Out of stock.");
  });
});

test("an event too large for the SDK's stream is fetched with the task", async () => {
  expect(textOf(await client.send("rpc-10 large"))).toHaveLength(5_000_006);
});

test("canceling the parent cancels the outside task", async () => {
  const asked = await client.send("rest-10 ask");
  await client.cancel(asked);
  await expect.poll(() => plain["rest-10"].canceled).toHaveLength(1);
});

test("the trace and the guards go out, and the caller and their key do not", async () => {
  const task = await client.send("signed hello");
  const { headers, body } = signed.requests.at(-1);
  expect(headers.traceparent).toContain(task.metadata.flotilla.traceId);
  expect(body.params.message.metadata.flotilla).toEqual({
    chain: ["caller"],
    deadline: expect.any(Number),
    budget: expect.objectContaining({ steps: expect.any(Number) }),
  });
  expect(JSON.stringify(signed.requests)).not.toMatch(new RegExp(`alice|${fleet.keys.alice}`));
});

test("the credential goes where the card's scheme says, and not with the card's request", async () => {
  await Promise.all([client.send("signed hello"), client.send("basic hello")]);
  expect(signed.requests.at(-1).headers["x-partner"]).toBe("user:pass");
  expect(signed.requests.at(-1).headers).not.toHaveProperty("authorization");
  expect(basic.requests.at(-1).headers.authorization).toBe(`Basic ${btoa("user:pass")}`);
  expect(JSON.stringify(signed.requests[0])).not.toContain("user:pass");
});

test("a card that the given keys did not sign is not used", async () => {
  expect(await failureOf("forged hello")).toMatch(/No valid signatures/);
  expect(forged.requests.filter(({ path }) => !path.endsWith(".json"))).toEqual([]);
  expect(await failureOf("unsigned hello")).toMatch(/No signatures/);
});

describe("another Flotilla fleet", () => {
  test("knows the holder of the secret, and the chain", async () => {
    expect(dataOf(await client.send("partner whoami"))).toMatchObject({
      caller: { id: "bob" },
      chain: ["caller"],
    });
  });

  test("has an approval passed up to the person", async () => {
    const asked = await client.send("partner approve");
    expect(asked.status.message.metadata.flotilla.question.kind).toBe("approval");
    expect(textOf(await client.answer(asked, "approve"))).toBe("refunded");
  });

  test("may answer with a plain message", async () => {
    expect(textOf(await client.send("partner reply"))).toBe("A plain message.");
  });

  test("takes a file too large to stream", async () => {
    const raw = Buffer.alloc(5_000_000, 7).toString("base64");
    const task = await client.send([{ text: "partner" }, { raw }], { historyLength: 0 });
    expect(task.artifacts[0].parts[1].raw === raw).toBe(true);
  });

  test("a missing credential is named", async () => {
    expect(await failureOf("keyless hello")).toMatch(/refused the credential, or needs one \(HTTP 401\)/);
    expect(await failureOf("unset hello")).toMatch(/MISSING_KEY.* is not set/);
  });
});

test("outside agents are described from their cards, under the names that they were given", async () => {
  expect(dataOf(await client.send("list"))).toContainEqual(
    expect.objectContaining({
      name: "rpc-03",
      description: "An agent of another organisation.",
      skills: [expect.objectContaining({ id: "echo" })],
    }),
  );
});
