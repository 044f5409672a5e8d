import { labWorker } from "../../lab/lab.ts";

export const agent = (name) => labWorker(name, new URL("fixtures/agents.ts", import.meta.url));

/** With `?impatient` a call soon gets a handle. Other calls wait, so that no test depends on speed. */
export const hub = (bindings = {}) => ({
  kind: "hub",
  bindings,
  main: new URL("fixtures/hub.ts", import.meta.url),
});

export const till = {
  name: "till",
  kind: "tools",
  main: new URL("../../protocols/mcp/fixtures/till.ts", import.meta.url),
};

/** Holds each `fetch` of https://gate.test/<name> until `open(name)`. */
export function gates() {
  const all = new Map();
  const gate = (name) => all.get(name) ?? all.set(name, Promise.withResolvers()).get(name);
  return {
    open: (name) => gate(name).resolve(),
    outbound: ({ url }) => gate(new URL(url).pathname.slice(1)).promise.then(() => new Response()),
  };
}

export const say = (client, message, more) =>
  client.callTool({ name: "front_desk", arguments: { message, ...more } });

/** Checks on a task, as a model would, until it has stopped working. */
export async function settled(client, result) {
  let latest = await result;
  while (["submitted", "working"].includes(latest.structuredContent?.state)) {
    latest = await client.callTool({
      name: "tasks__check",
      arguments: { task: latest.structuredContent.task },
    });
  }
  return latest;
}

export const idOf = (result) => result.structuredContent.task.split("/")[1];
