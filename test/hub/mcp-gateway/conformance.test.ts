// The server scenarios of the official MCP conformance suite.
import { execFile } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startFleet } from "flotilla/testing";
import pLimit from "p-limit";
import { afterAll, beforeAll, expect, test } from "vitest";
import { agent, hub } from "./support.ts";

const NO_SESSIONS = "It needs a session, and the endpoints keep none.";
const NO_REVERSE_REQUESTS =
  "A 2025 client answers in a second request, which a stateless tool's handler never sees.";
const NO_SUBSCRIPTIONS = "A subscription needs a session, so the capability is not declared.";
const NO_SKILL_FILES = "The skills extension is not declared; skills are offered as prompts.";

/** Scenarios, and one check, that cannot apply. */
const NOT_APPLICABLE = {
  "server-session-lifecycle": NO_SESSIONS,
  "server-sse-polling": NO_SESSIONS,
  "2025-11-25 server-sse-multiple-streams": NO_SESSIONS,
  "tools-call-sampling": NO_REVERSE_REQUESTS,
  "tools-call-elicitation": NO_REVERSE_REQUESTS,
  "elicitation-sep1034-defaults": NO_REVERSE_REQUESTS,
  "elicitation-sep1330-enums": NO_REVERSE_REQUESTS,
  "resources-subscribe": NO_SUBSCRIPTIONS,
  "resources-unsubscribe": NO_SUBSCRIPTIONS,
  "sep-2640-skills-directory": NO_SKILL_FILES,
  "sep-2640-skills-enumeration": NO_SKILL_FILES,
  "sep-2640-skills-manifest": NO_SKILL_FILES,
  "tasks-status-notifications": "The suite itself skips it.",
  "tasks-required-task-error": "No agent requires the extension: a client without it gets a handle.",
  "tasks-mrtr-composition": "The task exists before it asks, so no question comes ahead of it.",
  "check tasks-mrtr-partial-fulfillment": "An A2A task shows one question at a time.",
};

let fleet;
beforeAll(async () => {
  const agents = ["greet", "slow-compute", "failing-job", "protocol-error-job", "confirm-delete"];
  const main = new URL("../../protocols/mcp/fixtures/conformance.ts", import.meta.url);
  fleet = await startFleet({
    workers: [hub(), { name: "conformance", kind: "tools", main }, ...agents.map(agent)],
    // The suite sends no credential.
    settings: { FLOTILLA_OPEN: "true" },
  });
});
afterAll(() => fleet?.stop());

/** Each scenario's checks, by its name. */
async function run(label, path, ...options) {
  const folder = join(fleet.persistTo, label);
  const args = ["server", "--url", fleet.url + path, "--output-dir", folder, ...options];
  // It exits non-zero for scenarios that cannot apply too, so its reports are read instead.
  await new Promise((resolve) => execFile("node_modules/.bin/conformance", args, resolve));
  return Object.fromEntries(
    globSync("*/checks.json", { cwd: folder }).map((report) => [
      /^server-(.*)-\d{4}-\d\d-\d\dT/.exec(report)[1],
      JSON.parse(readFileSync(join(folder, report), "utf8")),
    ]),
  );
}

function expectPassed(scenarios, version) {
  for (const [name, checks] of Object.entries(scenarios)) {
    const problems = checks.filter(
      ({ id, status }) => ["FAILURE", "WARNING"].includes(status) && !NOT_APPLICABLE[`check ${id}`],
    );
    const passed = problems.length === 0 && checks.some(({ status }) => status === "SUCCESS");
    const excuse = NOT_APPLICABLE[name] ?? NOT_APPLICABLE[`${version} ${name}`];
    // Both ways, so that an excuse cannot outlive its cause.
    expect.soft(passed, `${name}: ${JSON.stringify(problems)}`).toBe(!excuse);
  }
}

test.each([
  ["2025-11-25", 33],
  ["2026-07-28", 40],
])("a tool server passes the scenarios of %s", async (version, count) => {
  const scenarios = await run(version, "/tools/conformance/mcp", "--suite", "all", "--spec-version", version);
  expect(Object.keys(scenarios)).toHaveLength(count);
  expectPassed(scenarios, version);
});

test("the agents pass the scenarios of the tasks extension", async () => {
  const names = [
    "tasks-lifecycle",
    "tasks-capability-negotiation",
    "tasks-wire-fields",
    "tasks-request-state-removal",
    "tasks-mrtr-input",
    "tasks-request-headers",
    "tasks-dispatch-and-envelope",
  ];
  const reports = await pLimit(2).map(names, (name) => run(name, "/mcp", "--scenario", name));
  expect(reports.flatMap(Object.keys)).toEqual(names);
  expectPassed(Object.assign({}, ...reports));
});
