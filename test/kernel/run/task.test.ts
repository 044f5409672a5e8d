import { dataOf, textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import { failureOf, HANG, LATER, labAgent, objectOf, questionOf, startLab, stateOf } from "../../lab/lab.ts";

const { fleet, recorder, sql } = await startLab([
  labAgent(
    "solo",
    `{
    read: (task) => ({
      text: task.text, data: task.data, caller: task.caller.id,
      files: task.files.map((f) => [f.name, f.mediaType, f.url ?? new TextDecoder().decode(f.bytes)]),
    }),
    outputs(task) {
      task.progress("one");
      task.artifact("# Notes", { name: "notes", mediaType: "text/markdown" });
      return parts("see", file({ name: "a.txt", mediaType: "text/plain", bytes: "é" }), { n: 1 });
    },
    plain: (task) => task.reply("hello"),
    refuse(task) { try { task.reject("Not mine."); } catch {} return "carried on"; },
    crash() { throw new Error("boom"); },
    nothing() {},
    history: async (task) => ({ turns: (await task.conversation()).map((t) => t.role + ":" + t.content.text) }),
    refer: async (task) => (await task.references()).map((t) => t.id).join(),
    async twice(task) {
      task.progress("begun");
      task.artifact("first");
      const [a, b] = await Promise.all([task.ask("A?"), task.ask("B?")]);
      return a.text + b.text;
    },
    pick: (task) => task.ask("Which?", { options: ["Red", "Green"] }),
    hurry: (task) => task.ask("Quick?", { timeoutMs: 50 }),
    async pay(task, path) {
      if (!(await task.approve("Pay?", { action: { name: "pay" } }))) return "not paid";
      return task.step("pay", (step) => hit(step, path));
    },
    retry: (task, path, retries) => task.step("try", (step) => hit(step, path), { retries: +retries, backoffMs: 20 }),
    slow: (task, path) => task.step("slow", (step) => hit(step, path), { timeoutMs: 300, retries: 0 }),
    poll: (task) => task.step("poll", (step) => {
      task.artifact("each time");
      if (step.saved) return task.artifact("result");
      task.artifact("receipt");
      step.save(true);
      step.wait(20);
    }),
    never: (task) => task.step("wait", (step) => step.wait(NaN)),
    odd() { throw Object.create(null); },
    async beside(task) {
      let woke = false;
      task.sleep(20).then(() => { woke = true; });
      while (!woke) await task.step("quick", () => 1);
      return "woke";
    },
    nested: (task) => task.step("outer", () => task.step("inner", () => 1)),
    json: async (task) => typeof (await task.step("date", () => new Date())),
    weeks: (task) => task.sleep(21 * 24 * 3600 * 1000),
    big: (task, length) => task.step("big", () => "😀😀字😀字".repeat(+length)).then((text) => task.ask("?").then(() => text)),
    otherwise: (task) => "heard " + task.text,
  }`,
  ),
  labAgent("typed", "{}", {
    options: `{
      input: z.object({ n: z.number() }), output: z.object({ double: z.number().max(10) }),
      run: (task) => ({ double: task.data.n * 2, secret: "not in the schema" }),
    }`,
  }),
]);
const solo = fleet.agent("solo");

describe("what run reads and gives", () => {
  test("reads text, data and files", async () => {
    const task = await solo.send([
      { text: "read" },
      { data: { a: 1 } },
      { raw: btoa("inline"), filename: "a.txt", mediaType: "text/plain" },
      { url: "https://example.com/b.png", mediaType: "image/png" },
    ]);
    expect(dataOf(task)).toEqual({
      text: "read",
      data: { a: 1 },
      caller: "alice",
      files: [
        ["a.txt", "text/plain", "inline"],
        [null, "image/png", "https://example.com/b.png"],
      ],
    });
  });

  test("streams progress and artifacts in order", async () => {
    const events = await Array.fromAsync(solo.stream("outputs"));
    expect(events.map((event) => Object.keys(event)[0])).toEqual([
      "task",
      "statusUpdate",
      "statusUpdate",
      "artifactUpdate",
      "artifactUpdate",
      "statusUpdate",
    ]);
    expect(textOf(events[2].statusUpdate.status.message)).toBe("one");
    expect((await solo.get(events[0].task)).artifacts).toMatchObject([
      { name: "notes", parts: [{ text: "# Notes", mediaType: "text/markdown" }] },
      { parts: [{ text: "see" }, { raw: "w6k=", filename: "a.txt" }, { data: { n: 1 } }] },
    ]);
  });

  test("a plain message is the whole answer, streamed or not", async () => {
    expect(await solo.sendMessage("plain")).toMatchObject({ message: { parts: [{ text: "hello" }] } });
    expect(await Array.fromAsync(solo.stream("plain"))).toMatchObject([{ message: { role: "ROLE_AGENT" } }]);
  });

  test("a rejection cannot be caught", async () => {
    const task = await solo.send("refuse");
    expect([stateOf(task), failureOf(task).message, task.artifacts]).toEqual([
      "rejected",
      "Not mine.",
      undefined,
    ]);
  });

  test("a throw fails the task with its message and no stack", async () => {
    const task = await solo.send("crash");
    expect([stateOf(task), failureOf(task).code, failureOf(task).message]).toEqual([
      "failed",
      "agent_error",
      "boom",
    ]);
    expect(JSON.stringify(task)).not.toMatch(/\.(ts|js):\d+/);
  });

  test("returning nothing completes with no artifact", async () => {
    const task = await solo.send("nothing");
    expect([stateOf(task), task.artifacts]).toEqual(["completed", undefined]);
  });

  test("the conversation holds earlier turns of this context only", async () => {
    const { contextId } = await solo.send("one");
    await solo.send("elsewhere");
    await solo.sendMessage("plain", { contextId });
    expect(dataOf(await solo.send("history", { contextId })).turns).toEqual([
      "user:one",
      "agent:heard one",
      "user:plain",
      "agent:hello",
    ]);
  });

  test("references give the caller's own tasks only", async () => {
    const own = await solo.send("x");
    const other = await fleet.agent("solo", { key: fleet.keys.bob }).send("x");
    expect(textOf(await solo.send("refer", { referenceTaskIds: [other.id, own.id, "none"] }))).toBe(own.id);
  });
});

describe("schemas", () => {
  const typed = fleet.agent("typed");

  test.each([[{ n: 2 }], ['{"n": 2}']])("%j fits", async (input) => {
    expect(dataOf(await typed.send(input))).toEqual({ double: 4 });
  });

  test("input that does not fit is refused by field, and nothing is stored", async () => {
    const bob = fleet.agent("typed", { key: fleet.keys.bob });
    await expect(bob.send({ n: "2" })).rejects.toMatchObject({
      code: -32602,
      message: expect.stringMatching(/n: .*number/),
    });
    expect((await bob.call("ListTasks")).totalSize).toBe(0);
  });

  test("output that does not fit fails the task", async () => {
    expect(failureOf(await typed.send({ n: 6 }))).toMatchObject({ code: "invalid_output" });
  });
});

describe("questions", () => {
  test("concurrent ones are shown one at a time, and a replay repeats no output", async () => {
    const first = await solo.send("twice");
    const second = await solo.answer(first, "1");
    expect([first, second].map((task) => questionOf(task).text)).toEqual(["A?", "B?"]);
    const stale = { metadata: { flotilla: { answers: questionOf(first).id } } };
    await expect(solo.answer(second, "x", stale)).rejects.toMatchObject({ code: -32004 });
    expect(textOf(await solo.answer(second, "2"))).toBe("first\n12");
  });

  test("an option counts in any case, and anything else is asked again", async () => {
    const again = await solo.answer(await solo.send("pick"), "blue");
    expect(stateOf(again)).toBe("input_required");
    expect(textOf(await solo.answer(again, " GREEN. "))).toBe("Green");
  });

  test("one that nobody answers expires", async () => {
    const task = await solo.wait(await solo.send("hurry"), (current) => stateOf(current) === "failed");
    expect(failureOf(task).code).toBe("question_expired");
  });

  test("only an explicit approval by a person counts", async () => {
    const task = await solo.send("pay /pay");
    const unclear = ["maybe", "yes, but not yet", "don't approve", "approve?", { approve: "true" }];
    const mixed = [{ text: "no" }, { data: { approve: false } }, { data: { note: "only half" } }].map(
      (part) => [{ data: { approve: true } }, part],
    );
    for (const answer of [...unclear, ...mixed]) {
      expect(stateOf(await solo.answer(task, answer))).toBe("input_required");
    }
    const byModel = { metadata: { flotilla: { byModel: true } } };
    await expect(solo.answer(task, "approve", byModel)).rejects.toMatchObject({ code: -32004 });
    const { message } = await solo.sendMessage("yes", { contextId: task.contextId });
    expect(textOf(message)).toContain(task.id);
    expect(recorder.at("/pay")).toEqual([]);

    await Promise.allSettled([solo.answer(task, "Approve."), solo.answer(task, { approve: true })]);
    expect([stateOf(await solo.wait(task)), recorder.at("/pay").length]).toEqual(["completed", 1]);
  });

  test("a denial does nothing", async () => {
    expect(textOf(await solo.answer(await solo.send("pay /denied"), "No"))).toBe("not paid");
    expect(recorder.at("/denied")).toEqual([]);
  });
});

describe("steps", () => {
  test("are retried under one key, with growing pauses", async () => {
    recorder.script("/flaky", 500, 500, 500, "at last");
    expect(textOf(await solo.send("retry /flaky 3"))).toBe("at last");
    const tries = recorder.at("/flaky");
    expect(new Set(tries.map(({ headers }) => headers["idempotency-key"])).size).toBe(1);
    expect(tries[3].at - tries[2].at).toBeGreaterThanOrEqual(59);
  });

  test("fail once their retries are used", async () => {
    recorder.on("/down", () => 500);
    expect(failureOf(await solo.send("retry /down 1")).message).toBe("answered 500");
    expect(recorder.at("/down")).toHaveLength(2);
  });

  test("time out", async () => {
    recorder.on("/slow", () => HANG);
    expect(failureOf(await solo.send("slow /slow")).code).toBe("step_timeout");
  });

  test("keep what they sent before a wait, once", async () => {
    expect(textOf(await solo.send("poll"))).toBe("each time\nreceipt\nresult");
  });

  test.each([
    ["never", "invalid_params"],
    ["odd", "agent_error"],
  ])("%s ends its task instead of hanging it", async (script, code) => {
    expect(failureOf(await solo.send(script)).code).toBe(code);
  });

  test("that wait are not starved by quick ones", async () => {
    expect(textOf(await solo.send("beside"))).toBe("woke");
  });

  test("do not nest", async () => {
    expect(failureOf(await solo.send("nested")).code).toBe("nested_step");
  });

  test("give a first run what a replay would get", async () => {
    expect(textOf(await solo.send("json"))).toBe("string");
  });

  test("keep a result larger than a row whole, wherever the cuts fall", async () => {
    const task = await solo.answer(await solo.send("big 300000"), "go");
    expect(textOf(await solo.get(task)) === "😀😀字😀字".repeat(300_000)).toBe(true);
  });

  test("a long wait is stored as a time, and leaves nothing running", async () => {
    const task = await solo.send("weeks", LATER);
    const wake = async () =>
      (await sql("solo", objectOf(task), "SELECT wake FROM tasks WHERE id = ?", task.id))[0].wake;
    await expect.poll(wake).toBeGreaterThan(Date.now() + 20 * 24 * 3600 * 1000);
  });
});

test("a task fails at its deadline, also while it waits", async () => {
  const task = await solo.send("weeks", { metadata: { flotilla: { deadline: Date.now() + 500 } } });
  expect(failureOf(task).code).toBe("deadline_exceeded");
});
