import { expect, test } from "vitest";
import { poll } from "../../lab/lab.ts";
import { as, fleet, tasksOf } from "./fleet.ts";

export function clientCases() {
  test("acts as the customer that a backend names, and as nobody else", async () => {
    const task = await as("ann")("send", "desk", { order: 7 }, { metadata: { from: "shop" } });
    expect(task).toMatchObject({
      state: "TASK_STATE_COMPLETED",
      data: { data: { order: 7 }, caller: { id: "customer:ann" }, metadata: { from: "shop" } },
    });
    expect((await tasksOf("ann")).map(({ id }) => id)).toEqual([task.taskId]);
    expect(await as("ben")("get", task)).toEqual({ refused: "task_not_found" });
    expect((await as("ann")("send", "desk", "more", { contextId: task.contextId })).data.earlier).toBe(1);
  });

  test("answers the question that it was shown, once", async () => {
    const cy = as("cy");
    const size = await cy("send", "desk", "ask");
    expect(size.question.options).toEqual(["small", "large"]);
    const street = await cy("answer", size, "small", { idempotencyKey: "one" });
    expect((await cy("answer", size, "small", { idempotencyKey: "one" })).question).toEqual(street.question);
    expect(await cy("answer", size, "large")).toEqual({ refused: "unsupported_operation" });
    const ended = cy("wait", street, { until: "ended" });
    expect((await cy("answer", street, "Elm")).text).toBe("A small one to Elm");
    expect((await ended).text).toBe("A small one to Elm");
  });

  test("starts, waits for a while and cancels", async () => {
    const di = as("di");
    const [short, long] = await Promise.all([
      di("start", "desk", "sleep 300"),
      di("start", "desk", "sleep 99000"),
    ]);
    expect((await di("wait", short)).state).toBe("TASK_STATE_COMPLETED");
    expect((await di("wait", long, { timeoutMs: 200 })).state).toBe("TASK_STATE_WORKING");
    expect((await di("cancel", long)).state).toBe("TASK_STATE_CANCELED");
  });

  test("gives a plain message and a failure as tasks", async () => {
    const replied = await as("ed")("send", "desk", "reply");
    expect(replied).toMatchObject({ state: "TASK_STATE_COMPLETED", text: "Just a message." });
    expect((await as("ed")("get", replied)).text).toBe("Just a message.");
    expect((await as("ed")("send", "desk", "fail")).failure.code).toBe("agent_error");
  });

  test("works in a Worker of its own, whose mail a test can read too", async () => {
    await fleet.sendEmail(
      {
        from: "flo@example.org",
        to: "site@example.com",
        raw: "Message-ID: <a@b>\r\nFrom: flo@example.org\r\n\r\nHi",
      },
      "site",
    );
    expect(await fleet.nextEmail("flo@example.org")).toMatchObject({
      subject: "Own",
      text: "Just a message.\n",
    });
  });

  test("starts one task for a Queue message that comes twice", async () => {
    const { PUSH } = await fleet.env("hub");
    for (const id of ["a", "a", "b"]) await PUSH.send({ type: "order", id, text: id });
    const titles = async () => (await tasksOf("queued")).map((task) => task.metadata.flotilla.title).sort();
    await poll(titles).toEqual(["a", "b"]);
  });
}
