import { expect, test } from "vitest";
import { poll } from "../../lab/lab.ts";
import { as, call, fleet, indexed, tasksOf } from "./fleet.ts";
import { SECRET, SIGNERS } from "./senders.ts";

/** `sent` takes the place of the body after it has been signed. */
export async function deliver(name, event, { age = 0, secret = SECRET, sent, path = name } = {}) {
  const body = typeof event === "string" ? event : JSON.stringify(event, null, 1);
  const time = Math.floor(Date.now() / 1000) - age;
  const headers = SIGNERS[name](body, { secret, time, id: event.id ?? "msg_1" });
  const response = await fetch(`${fleet.urlOf("hub")}/webhooks/${path}`, {
    method: "POST",
    headers,
    body: sent ?? body,
  });
  return {
    status: response.status,
    taskId: response.headers.get("flotilla-task-id"),
    text: await response.text(),
  };
}

export function webhookCases() {
  test.for(Object.keys(SIGNERS))("%s is answered before the task ends, and starts it once", async (name) => {
    const event = {
      id: "e1",
      note: "Grüße",
      event_id: "e1",
      text: "sleep 99000",
      customer: name,
      contextId: "thread 1",
    };
    const first = await deliver(name, event);
    expect(first).toEqual({ status: 200, taskId: expect.any(String), text: "" });
    expect(await Promise.all([deliver(name, event, { age: 200 }), deliver(name, event)])).toEqual([
      first,
      first,
    ]);
    await deliver(name, { ...event, id: "e2", event_id: "e2" });
    expect((await tasksOf(name)).map(({ contextId }) => contextId)).toEqual(["thread 1", "thread 1"]);
  });

  test("the owner is the event's customer, the webhook's key, or the webhook", async () => {
    const { taskId } = await deliver(
      "stripe",
      '{"id":"e3","type":"paid","customer":"fay","big":9007199254740993}',
    );
    expect((await as("fay")("wait", { agent: "desk", taskId })).data).toMatchObject({
      data: { type: "paid", body: { big: "9007199254740993" } },
      caller: { id: "customer:fay", actor: "webhook:stripe" },
      metadata: { webhook: { name: "stripe", id: "e3", type: "paid" } },
    });
    const keyed = await deliver("own", { id: "e4" });
    expect((await call(`/agents/desk/tasks/${keyed.taskId}`, "alice")).id).toBe(keyed.taskId);
    const unowned = await deliver("github", { number: 1 });
    await poll(() => indexed("webhook:github")).toMatchObject([{ id: unowned.taskId }]);
  });

  test("Slack's handshake is answered, and its forms are read", async () => {
    const handshake = { type: "url_verification", challenge: "abc" };
    expect((await deliver("slack", handshake)).text).toBe('{"challenge":"abc"}');
    expect((await deliver("slack", handshake, { secret: "other" })).status).toBe(401);
    const payload = JSON.stringify({ type: "block_actions", customer: "gus" });
    for (const [form, type] of [
      [{ command: "/ask", customer: "gus" }, "/ask"],
      [{ payload }, "block_actions"],
    ]) {
      const { taskId } = await deliver("slack", String(new URLSearchParams(form)));
      expect((await as("gus")("wait", { agent: "desk", taskId })).data.data.type).toBe(type);
    }
  });

  test("the example in GitHub's documentation passes the signature check", async () => {
    const signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    const response = await fetch(`${fleet.urlOf("hub")}/webhooks/example`, {
      method: "POST",
      headers: { "x-hub-signature-256": signature },
      body: "Hello, World!",
    });
    expect((await response.json()).error.message).toContain("The body is not an event");
  });
}
