import { startFleet } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";

// defineAgent runs only on workerd, so a Worker tries each definition and reports what was thrown.
const main = new URL("fixtures/definer.ts", import.meta.url);
const fleet = await startFleet({ workers: [{ name: "definer", main }] });
afterAll(() => fleet.stop());

test.each([
  [{}, "accepted"],
  [
    { name: "Order Status" },
    'name must be lower-case letters and digits, with single hyphens, such as "order-status"',
  ],
  [{ description: " " }, "description must say in a sentence what the agent does"],
  [{ run: null }, "run must be a function"],
  [{ instructions: "Be nice." }, "has no field instructions; its fields are name, description, run"],
  [{ input: { type: "object" } }, "input must be a schema"],
  [{ budget: { steps: 0 } }, "budget.steps must be more than 0"],
  [{ budget: { token: 5 } }, "budget has no field token; its fields are steps, tokens, timeMs"],
  [{ skills: [{ id: "x" }] }, "skills.0.description must say what the skill does"],
  [{ delegates: ["orders"] }, "a sibling needs only a binding"],
  [{ access: "open" }, 'access must be "keys", "public" or "siblings"'],
  [{ shards: 0 }, "shards must be a whole number from 1 to 256"],
])("%j: %s", async (change, message) => {
  const response = await fleet.fetch("/", { method: "POST", body: JSON.stringify(change) });
  expect(await response.text()).toContain(message);
});
