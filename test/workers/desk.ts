import { startFleet } from "flotilla/testing";
import { Stage } from "../../demo/stage.ts";
import { poll } from "../lab/lab.ts";

/** The desk behind a hub. Alice is staff, and bob is a backend that writes for customers. */
export async function startDesk({ settings, ...options } = {}, shop = {}) {
  const agents = ["support", "orders", "translator", "reply"];
  const fleet = await startFleet({
    workers: [
      "wrangler.toml",
      { config: "workers/shop/wrangler.toml", ...shop },
      ...agents.map((name) => `workers/${name}/wrangler.toml`),
    ],
    settings: { ROLES: "alice:operator+approver,bob:backend", ...settings },
    ...options,
  });
  const printed = [];
  const stage = new Stage(fleet, (line) => printed.push(line));
  let serial = 0;

  async function sql(query, ...params) {
    const { DB } = await fleet.env("shop");
    const statement = DB.prepare(query).bind(...params);
    return (await statement.all()).results;
  }

  /** A new customer, who owns a copy of each of these sample orders. `ids` are the copies' numbers. */
  async function customer(...samples) {
    const name = `c${++serial}`;
    const ids = samples.map((_, index) => String(2030000 + serial * 10 + index));
    const copy = `INSERT INTO orders SELECT ?, item, cents, currency, state, paid_at, carrier, tracking, ?
                  FROM orders WHERE id = ?`;
    for (const [index, id] of ids.entries()) await sql(copy, id, `customer:${name}`, samples[index]);

    async function rpc(method, params) {
      const response = await fleet.fetch("/agents/support/", {
        method: "POST",
        headers: {
          authorization: `Bearer ${fleet.keys.bob}`,
          "flotilla-on-behalf-of": name,
          "a2a-version": "1.0",
          "content-type": "application/json",
        },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
      });
      const { result, error } = await response.json();
      if (error) throw new Error(error.message);
      const { id, contextId, status, artifacts = [] } = result.task ?? result;
      const { text } = (artifacts[0] ?? status.message)?.parts[0] ?? {};
      const question = status.message?.metadata?.flotilla?.question;
      return { id, contextId, state: status.state, text, question, artifacts };
    }

    /** As most clients do: it writes to the task of `last` if that waits, and else to its conversation. */
    function say(text, last) {
      const answers = last?.question?.id;
      const place = { contextId: last?.contextId, taskId: answers && last.id };
      const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], ...place };
      return rpc("SendMessage", { message: { ...message, metadata: { flotilla: { answers } } } });
    }

    async function ended({ id }) {
      await poll(async () => (await rpc("GetTask", { id })).state).toBe("TASK_STATE_COMPLETED");
      return rpc("GetTask", { id });
    }
    const tickets = () => sql("SELECT * FROM tickets WHERE caller = ?", `customer:${name}`);
    return { name, ids, say, ended, tickets, rpc };
  }

  /** Opens a task's approval as staff do, through the hub. Gives the function that decides it. */
  async function review({ question: { taskId } }) {
    const path = `/operator/approvals/${taskId}`;
    await poll(async () => (await fleet.fetch(path)).status).toBe(200);
    const question = (await (await fleet.fetch(path)).json()).question.id;
    const headers = { "content-type": "application/json" };
    return (answer) =>
      fleet.fetch(path, { method: "POST", headers, body: JSON.stringify({ question, answer }) });
  }

  const say = (text, replyTo) => stage.send("support", text, replyTo);
  return { fleet, stage, printed, say, sql, customer, review };
}

/** The data part beside the reply. */
export function factsOf({ artifacts }) {
  return artifacts.flatMap(({ parts }) => parts).find(({ data }) => data).data;
}
