// What the conformance suite cannot see: where a person's tokens are kept, and who gets to use them.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import express from "express";
import { startFleet, textOf } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { call, caller, resultsOf, serve, signIn } from "./support.ts";

const served = await serve(() => {
  const server = new McpServer({ name: "mail", version: "1" });
  server.registerTool("send", {}, () => ({ content: [{ type: "text", text: "sent" }] }));
  return server;
});
const { origin } = new URL(served.url);
const valid = new Set();
const grants = [];
served.intercept = ({ headers }, response) => !valid.has(headers.authorization) && response.sendStatus(401);
served.app
  .get("/.well-known/oauth-authorization-server", (_, response) =>
    response.json({
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
    }),
  )
  .post("/register", ({ body }, response) => response.json({ ...body, client_id: "agent" }))
  .get("/authorize", ({ query }, response) =>
    response.redirect(`${query.redirect_uri}?code=c&state=${query.state}`),
  )
  .post("/token", express.urlencoded(), ({ body }, response) => {
    const access_token = `access-${grants.push(body.grant_type)}`;
    valid.add(`Bearer ${access_token}`);
    response.json({ access_token, refresh_token: `refresh-${grants.length}`, token_type: "Bearer" });
  });

const hub = new URL("fixtures/hub.ts", import.meta.url);
const fleet = await startFleet({
  workers: [{ kind: "hub", main: hub }, caller],
  settings: { SECRET: "s3cret" },
});
afterAll(async () => {
  await fleet.stop();
  served.close();
});

const agent = fleet.agent();
const input = (...script) => ({
  servers: [{ name: "mail", url: served.url, oauth: { redirectUrl: `${fleet.url}/signed-in` } }],
  script,
});
const linkOf = (task) => task.status.message.metadata.flotilla.question.url;

test("a sign-in outlasts a restart, serves its conversation alone, and is refreshed once", async () => {
  const asked = await agent.send(input(call("send")));
  expect(asked.status.state).toBe("TASK_STATE_AUTH_REQUIRED");
  const address = await signIn(linkOf(asked));
  expect(await (await fetch(address)).text()).toContain("copy this page's address");
  await fleet.restart();
  expect(resultsOf(await agent.answer(asked, `Here: ${address}`))).toMatchObject([{ text: "sent" }]);

  valid.clear();
  const { contextId } = asked;
  const later = await agent.send(input([call("send"), call("send")]), { contextId });
  expect(resultsOf(later)).toMatchObject([[{ text: "sent" }, { text: "sent" }]]);
  expect(grants).toEqual(["authorization_code", "refresh_token"]);

  const bob = fleet.agent("caller", { key: fleet.keys.bob });
  for (const other of [agent.send(input(call("send"))), bob.send(input(call("send")), { contextId })]) {
    expect((await other).status.state).toBe("TASK_STATE_AUTH_REQUIRED");
  }
  expect(JSON.stringify([await agent.get(asked), later, fleet.logs])).not.toMatch(/(access|refresh)-\d/);
});

test("the page to land on brings no MCP client into the hub", () => {
  const hasClient = (name) => fleet.bundles[name].includes("mcp-session-id");
  expect([hasClient("caller"), hasClient("hub")]).toEqual([true, false]);
});

test("the address of another sign-in is not taken, and a refusal ends the call", async () => {
  const [mine, other] = await Promise.all([1, 2].map(() => agent.send(input(call("send")))));
  const again = await agent.answer(mine, await signIn(linkOf(other)));
  expect(textOf(again)).toContain("not the address for this sign-in");
  const refused = (await signIn(linkOf(again))).replace("code=c", "error=access_denied");
  expect(resultsOf(await agent.answer(again, refused))).toMatchObject([{ error: "mcp_unauthorized" }]);
});

test("a client secret is shown to no issuer but its own", async () => {
  grants.length = 0;
  const send = async (issuer) => {
    const oauth = { clientId: "agent", clientSecret: "SECRET", issuer };
    return resultsOf(
      await agent.send({ servers: [{ name: "mail", url: served.url, oauth }], script: [call("send")] }),
    );
  };
  expect(await send("https://other.example")).toMatchObject([{ error: "mcp_unauthorized" }]);
  expect(grants).toEqual([]);
  expect([await send(origin), await send(origin)]).toMatchObject([[{ text: "sent" }], [{ text: "sent" }]]);
  expect(grants).toEqual(["client_credentials"]);
});
