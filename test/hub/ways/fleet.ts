// The one fleet that the cases of every way in run on, and the calls by which they look into it.
import { startFleet } from "flotilla/testing";
import { SECRET } from "./senders.ts";

const fixture = (name) => new URL(`fixtures/${name}.ts`, import.meta.url);
/** The addresses that mail cannot be sent to. */
export const down = new Set();
export const fleet = await startFleet({
  workers: [
    { name: "desk", main: fixture("desk") },
    {
      name: "site",
      kind: "tools",
      main: fixture("site"),
      agents: ["desk"],
      bindings: { email: { send_email: [{ name: "POST" }] } },
    },
    {
      kind: "hub",
      main: fixture("hub"),
      agents: ["desk"],
      bindings: { email: { send_email: [{ name: "EMAIL" }] } },
    },
    {
      name: "bare",
      kind: "tools",
      source: 'import { defineHub } from "flotilla/hub"; export default defineHub();',
    },
  ],
  settings: {
    SECRET,
    EXAMPLE_SECRET: "It's a Secret to Everybody",
    API_KEYS: "alice:alice-key,shop:shop-key,staff:staff-key,narrow/other:narrow-key",
    ROLES: "shop:backend,staff:operator+approver",
  },
  onEmail({ to: [to] }) {
    if (down.has(to)) throw new Error("The mail service is down.");
  },
});

export async function call(path, key, body, headers) {
  const response = await fetch(fleet.urlOf("hub") + path, {
    method: body ? "POST" : "GET",
    headers: {
      authorization: `Bearer ${key}-key`,
      "a2a-version": "1.0",
      "content-type": "application/json",
      ...headers,
    },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  return answer.error ? { refused: answer.error.details[0].metadata.code } : answer;
}

export const as =
  (customer) =>
  (method, ...args) =>
    call(`/client/${method}?customer=${customer}`, "none", args);
export const tasksOf = async (customer) =>
  (await call("/agents/desk/tasks", "shop", undefined, { "flotilla-on-behalf-of": customer })).tasks;
export const indexed = async (caller) =>
  (await call(`/operator/tasks?caller=${encodeURIComponent(caller)}`, "staff")).tasks;
