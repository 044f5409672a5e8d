// The client scenarios that the official conformance suite requires of each protocol version.
// It also runs, without scoring them, five for extensions that this client does not offer and so fails:
// DPoP (two), JWT assertions (two) and enterprise sign-in.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import express from "express";
import { startFleet } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { call, caller, resultsOf, signIn } from "./support.ts";

const SUITE = fileURLToPath(import.meta.resolve("@modelcontextprotocol/conformance/dist/index.js"));
const RELAY = fileURLToPath(new URL("fixtures/relay.mjs", import.meta.url));

const fleet = await startFleet({
  workers: [caller],
  // The suite's fixed secrets for its pre-registered clients.
  settings: { PRE_REGISTERED: "pre-registered-secret", MACHINE: "conformance-test-secret" },
});
const agent = fleet.agent();

async function optionsFor({ scenario, url, context }) {
  if (scenario.startsWith("elicitation")) return { listen: true };
  if (!scenario.startsWith("auth/")) return {};
  const redirectUrl = "http://localhost/signed-in";
  if (!context.client_secret) {
    return {
      oauth: { redirectUrl, clientMetadataUrl: "https://conformance-test.local/client-metadata.json" },
    };
  }
  const metadata = await (await fetch(new URL("/.well-known/oauth-protected-resource/mcp", url))).json();
  const client = { clientId: context.client_id, issuer: metadata.authorization_servers[0] };
  return scenario === "auth/pre-registration"
    ? { oauth: { ...client, redirectUrl, clientSecret: "PRE_REGISTERED" } }
    : { oauth: { ...client, clientSecret: "MACHINE" } };
}

/** Uses all that the scenario's server offers, in one conversation, as a person who agrees to everything. */
async function drive(request) {
  const { scenario, url, context } = request;
  const servers = [{ name: scenario.replace(/[^a-z0-9]+/g, "-"), url, ...(await optionsFor(request)) }];
  let contextId;
  const run = async (...script) => {
    let task = await agent.send({ servers, script }, { contextId });
    contextId = task.contextId;
    while (task.status.state.endsWith("_REQUIRED")) {
      const { kind, url } = task.status.message.metadata.flotilla.question;
      task = await agent.answer(task, kind === "auth" ? await signIn(url) : "yes");
    }
    const results = resultsOf(task);
    expect(results.filter((result) => result.error)).toEqual([]);
    return results;
  };

  const [tools] = await run({ method: "tools" });
  const calls = context.toolCalls ?? tools.map(({ name }) => ({ name, arguments: { a: 2, b: 3 } }));
  if (scenario === "json-schema-2020-12-preservation") calls[1].arguments = { schema: tools[0].inputSchema };
  // This 2025 server wants its question answered within the call, which only the agent's own code can do.
  const answer = scenario.startsWith("elicitation") ? {} : undefined;
  if (scenario !== "json-schema-ref-no-deref") {
    await run(...calls.map((each) => ({ ...call(each.name, each.arguments), answer })));
  }
  if (scenario === "http-standard-headers") {
    const [[resource], [prompt]] = await run({ method: "resources" }, { method: "prompts" });
    await run({ method: "read", args: [resource.uri] }, { method: "prompt", args: [prompt.name] });
  }
}

const problems = {};
const driver = express()
  .post("/", express.json(), async ({ body }, response) => {
    await drive(body).catch((error) => {
      problems[body.scenario] = JSON.stringify(error.actual ?? error.message);
      response.status(500);
    });
    response.end();
  })
  .listen(0, "127.0.0.1");
await once(driver, "listening");
afterAll(async () => {
  driver.close();
  await fleet.stop();
});

function suite(...args) {
  const command = [SUITE, "client", "--command", `node "${RELAY}"`, "--timeout", "80000", ...args];
  const env = { ...process.env, DRIVER_URL: `http://127.0.0.1:${driver.address().port}` };
  return new Promise((resolve) => {
    execFile(process.execPath, command, { env, maxBuffer: 2 ** 26 }, (error, stdout) =>
      resolve({ passed: !error, output: stdout }),
    );
  });
}

test.each([
  ["2025-11-25", 18],
  ["2026-07-28", 32],
])("every scenario that %s requires passes", async (version, required) => {
  const { passed, output } = await suite("--requirements", version);
  const summary = output.slice(output.indexOf("SUITE SUMMARY"));
  expect(passed, `${summary}\n${JSON.stringify(problems, null, 1)}`).toBe(true);
  expect(summary.match(/^✓ .*: [1-9]\d* passed/gm).length).toBeGreaterThanOrEqual(required);
  expect(summary).toContain("✓ auth/client-credentials-basic");
  expect(summary).toContain("✓ json-schema-2020-12-preservation");
});
