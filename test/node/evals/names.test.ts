import { afterAll, expect, test } from "vitest";
import { checkUnwanted } from "../../../src/node/evals/names.ts";
import { Project } from "../../support/project.ts";

const project = new Project();
afterAll(() => project.remove());
const config = (name) => `name = "acme-${name}"\nmain = "index.ts"\ncompatibility_date = "2026-12-01"\n`;
const OBJECT =
  'durable_objects.bindings = [{ name = "TASKS", class_name = "Tasks" }]\nexports.Tasks = { type = "durable-object", storage = "sqlite" }';
project.write("workers/desk/wrangler.toml", config("desk") + OBJECT);
project.write(
  "workers/desk/index.ts",
  `import { refund } from "../../lib/tools.ts";
   const crm = mcpServer({ name: "crm", url: "https://crm.example/mcp" });
   const loop = modelLoop({ mcp: [crm, mcpServer("shop")], tools: { lookup, refund_order: refund, ...defineMemory().tools } });
   const wishes = { refund: /money/, tools: { search: other({ order: 1, note: "}, fake" }), last } };
   defineAgent({ delegates: { carrier: remoteAgent("https://carrier.example") } });`,
);
project.write(
  "lib/tools.ts",
  'export const more = {\n  // It cannot be undone.\n  "close-account": tool() };',
);
project.write("workers/desk/desk.test.ts", "const unused = { only_in_a_test: 1 };");
project.write("workers/shop/wrangler.toml", config("shop"));
project.write("workers/shop/index.ts", "defineToolServer({ tools: { order_status: tool() } });");

const caseWith = (expected) => ({ file: "a.yaml", name: "a", agent: "desk", turns: [{ expect: expected }] });
const check = (expected, root = project.root) =>
  checkUnwanted(root, [caseWith(expected), caseWith({ tools: "made_at_run_time" })], [caseWith(expected)]);

test("names that the project has pass", () => {
  const notTools = [
    ...["lookup", "refund_order", "close-account", "forget_fact", "made_at_run_time", "search", "last"],
    ...["order_status", "shop/order_status", "shop/*", "crm/*", "*"],
  ];
  expect(check({ notTools, notAgents: ["desk", "carrier", "*"] })).toEqual([]);
});

test.each([
  ["notTools", "refund_ordr"],
  ["notTools", "refund"],
  ["notTools", "Lookup"],
  ["notTools", "note"],
  ["notTools", "only_in_a_test"],
  ["notTools", "shop/lookup"],
  ["notTools", "shpo/*"],
  ["notAgents", "dsek"],
  ["notAgents", "shop"],
])("%s refuses %s", (field, name) => {
  expect(() => check({ [field]: name })).toThrow(
    `a.yaml, case "a": ${field} has "${name}", and there is no such`,
  );
});

test("names that only another's server or fleet knows are reported", () => {
  expect(check({ notTools: "crm/delete_contact" })).toEqual(["crm/delete_contact"]);
  expect(check({ notTools: "refund", notAgents: "till" }, project.scratch)).toEqual(["refund", "till"]);
});
