import { dataOf, textOf } from "flotilla/testing";
import { beforeEach, describe, expect, test } from "vitest";
import { call, failureOf, last, questionOf, resultsIn, startThinker, using } from "./support.ts";

const { model, world, agent } = await startThinker();
beforeEach(() => world.hits.splice(0));

describe("answers", () => {
  test("tokens stream into one artifact, which holds the answer once", async () => {
    model.script("One two three.");
    const events = await Array.fromAsync(agent.stream("Count."));
    const chunks = events.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts ?? []);
    expect(chunks[0].text).toBe("One ");
    expect(chunks.map(({ text }) => text).join("")).toBe("One two three.");
    const task = await agent.get(events[0].task);
    expect(textOf(task)).toBe("One two three.");
    expect(task.metadata.flotilla.usage.tokens).toBeGreaterThan(0);
    expect(model.requests).toMatchObject([
      { system: "Be brief.", messages: [{ text: "Count." }], tools: [] },
    ]);
  });

  test("the answer replaces what the model said before a tool call", async () => {
    model.script({ text: "Let me look.", ...call("look", { what: "a" }) }, "Found it.");
    expect(textOf(await agent.send("Go.", using("tools")))).toBe("Found it.");
  });

  test("a wrong answer goes back with its faults, and a fenced one is read", async () => {
    model.script("no idea", { json: { score: 3 } }, 'Here:\n```json\n{"score": 4}\n```');
    const task = await agent.send("Rate it.", using("typed"));
    expect(task.artifacts.flatMap(({ parts }) => parts)).toMatchObject([{ data: { score: 4 } }]);
    expect(model.requests[0].system).toContain('"required":["score"]');
    expect(last(model.requests[1])).toContain("It is not JSON");
    expect(last(model.requests[2])).toContain("The score must be even.");
  });

  test.each(["typed", "generate"])("%s gives up after two repairs", async (loop) => {
    model.script(...Array(3).fill({ json: { score: 1 } }), { json: { score: 2 } });
    expect(failureOf(await agent.send("Rate it.", using(loop))).code).toBe("invalid_model_output");
    expect(model.requests).toHaveLength(3);
  });

  test.each([
    ["<think>Say {it}.</think>Hello.", "Hello."],
    ["\n<think>\n\n</think>\n\nHello.", "Hello."],
    ["[THINK]So. [/THINK] Hello.", "Hello."],
    ["The template opened it.\n</think>\n\nHello.", "Hello."],
    ["Write <think> before it, and </think> after.", "Write <think> before it, and </think> after."],
    ["<thing>Hello.</thing>", "<thing>Hello.</thing>"],
    ["<", "<"],
  ])("reasoning is no part of the answer or the history: %j", async (said, answer) => {
    model.script(said, "Again.");
    const task = await agent.send("Go.");
    await agent.send("More.", { contextId: task.contextId });
    expect(textOf(task)).toBe(answer);
    expect(model.requests[1].body.messages[2]).toEqual({ role: "assistant", content: answer });
  });

  test("reasoning before JSON needs no repair", async () => {
    model.script('<think>Not {"score": 3}.</think>\n{"score": 4}');
    expect(dataOf(await agent.send("Rate it.", using("generate")))).toEqual({ score: 4 });
  });

  test("an empty answer is asked for again", async () => {
    model.script("", "Now.");
    expect(textOf(await agent.send("Go."))).toBe("Now.");
  });

  test("an answer that was cut off does not count as complete", async () => {
    model.script({ text: "The total is 1", finishReason: "length" });
    expect(failureOf(await agent.send("Go.")).code).toBe("model_cut_off");
  });

  test("the eleventh turn never comes, and the tenth's calls do not run", async () => {
    model.script(...Array(11).fill(call("look", { what: "again" })));
    expect(failureOf(await agent.send("Go.", using("tools"))).code).toBe("too_many_turns");
    expect([model.requests.length, world.hits.length]).toEqual([10, 9]);
  });

  test("code can call a loop, and a single call", async () => {
    model.script("inner", { json: { score: 2 } }, "A.", "B.");
    expect(textOf(await agent.send("hi", using("fromCode")))).toBe("<inner>");
    expect(last(model.requests[0])).toBe('{"wrapped":"hi"}');
    expect(dataOf(await agent.send("hi", using("generate")))).toEqual({ score: 2 });
    expect(textOf(await agent.send("hi", using("twice")))).toBe("A.\nB.");
  });
});

describe("tools", () => {
  test("calls run side by side, and their results keep their order", async () => {
    const release = world.hold("/slow");
    const toolCalls = ["slow", "quick"].map((what) => ({ name: "look", input: { what } }));
    model.script({ toolCalls }, "Done.");
    const task = agent.send("Go.", using("tools"));
    await expect.poll(() => world.hits).toContain("/quick");
    release();
    await task;
    expect(resultsIn(model.requests[1])).toEqual(["did /slow", "did /quick"]);
  });

  test.each([
    ["a throw", call("broken"), "The printer is on fire."],
    ["wrong arguments", call("refund", { order: "seven" }), "expected number"],
    ["arguments that are not JSON", call("look", '{"what": oops}'), "not a JSON object"],
    ["an unknown tool", call("teleport"), 'There is no tool "teleport"'],
  ])("%s goes back to the model", async (_, reply, told) => {
    model.script(reply, "Sorry.");
    expect(textOf(await agent.send("Go.", using("tools")))).toBe("Sorry.");
    expect(last(model.requests[1])).toContain(told);
  });

  test.each([
    ["enabled", ["look", "read_result"]],
    ["disabled", ["look", "pad", "read_result"]],
  ])("%sTools decides what is offered and what can run", async (loop, offered) => {
    model.script(call("refund", { order: 1 }), "Sorry.");
    expect(textOf(await agent.send("Go.", using(loop)))).toBe("Sorry.");
    expect(model.requests[0].tools).toEqual(offered);
    expect(world.hits).toEqual([]);
  });

  test.each([
    [['{\n  "b": "\\u00e9",\n  "a": 1.0\n}'], { a: 1, b: "é" }, false],
    [["Found it.", '{ "a": 1 }'], { a: 1 }, false],
    [["plain"], { result: "plain" }, false],
    [['{ "a": 1 }', "two"], { result: [{ a: 1 }, "two"] }, false],
    [['{ "a": 1 }'], { a: 1, more: true }, true],
    [["plain"], { result: "plain", more: true }, true],
  ])("beside the texts %j, the data %j is sent: %s", async (texts, data, isSent) => {
    model.script(call("both", { texts, data }), "Done.");
    await agent.send("Go.", using("odd"));
    expect(last(model.requests[1])).toBe([...texts, ...(isSent ? [JSON.stringify(data)] : [])].join("\n"));
  });

  test("hooks deny a call, change its arguments and change its result", async () => {
    model.script(call("look", { what: "safe" }), call("look", { what: "desk" }), "Done.");
    await agent.send("Go.", using("hooked"));
    expect(resultsIn(model.requests[2])).toEqual([
      "The call was denied: Not the safe.",
      "look: DID /CHANGED",
    ]);
    expect(world.hits).toEqual(["/changed"]);
  });

  test.each([
    ["approve", ["/refund-7"], "did /refund-7"],
    ["deny", [], "did not approve"],
  ])("a destructive tool waits for a person: %s", async (answer, hits, told) => {
    model.script(call("refund", { order: 7 }), "Done.");
    const paused = await agent.send("Go.", using("tools"));
    expect(questionOf(paused)).toMatchObject({
      kind: "approval",
      action: { name: "refund", arguments: { order: 7 } },
    });
    expect(world.hits).toEqual([]);
    expect(textOf(await agent.answer(paused, answer))).toBe("Done.");
    expect(world.hits).toEqual(hits);
    expect(last(model.requests[1])).toContain(told);
  });

  test("two approvals in one turn are each bound to their own call", async () => {
    model.script({ toolCalls: [1, 2].map((order) => ({ name: "refund", input: { order } })) }, "Done.");
    let task = await agent.send("Go.", using("tools"));
    for (let asked = 0; asked < 2; asked++) {
      task = await agent.answer(task, questionOf(task).action.arguments.order === 2 ? "approve" : "deny");
    }
    expect([textOf(task), world.hits]).toEqual(["Done.", ["/refund-2"]]);
  });

  test("approval can be lifted, and can depend on the arguments", async () => {
    model.script(
      call("refund", { order: 1 }),
      call("look", { what: "a" }),
      call("look", { what: "salaries" }),
    );
    const paused = await agent.send("Go.", using("approvals"));
    expect(questionOf(paused).action).toEqual({ name: "look", arguments: { what: "salaries" } });
    expect(world.hits).toEqual(["/refund-1", "/a"]);
  });

  test("a model may ask the caller", async () => {
    model.script(call("ask_user", { question: "Which order?" }), (request) => `Got ${last(request)}.`);
    const paused = await agent.send("Go.", using("asking"));
    expect(textOf(paused)).toContain("Which order?");
    expect(textOf(await agent.answer(paused, "2024001"))).toBe("Got 2024001.");
  });
});

describe("files", () => {
  const image = { raw: Buffer.from([251, 255]).toString("base64"), mediaType: "image/png" };
  const sent = (index: number) => JSON.stringify(model.requests[index].body.messages);

  test("images, text files and files by URL reach the model, also in later turns", async () => {
    model.script("Seen.", "Still seen.");
    const csv = { raw: btoa("a,b"), mediaType: "text/csv", filename: "t.csv" };
    const { contextId } = await agent.send([{ text: "Look." }, image, csv, { url: `${world.url}/far.csv` }]);
    await agent.send("Again.", { contextId });
    for (const part of ["data:image/png;base64,+/8=", "a,b", "did /far.csv"]) {
      expect([sent(0), sent(1)]).toEqual([expect.stringContaining(part), expect.stringContaining(part)]);
    }
    expect(world.hits).toEqual(["/far.csv"]);
  });

  test.each([
    [{ mediaType: "text/csv; charset=windows-1252", raw: Buffer.from("café", "latin1").toString("base64") }],
    [{ filename: "T.CSV", raw: Buffer.from("\uFEFFcafé").toString("base64") }],
    [
      {
        filename: "t.csv",
        mediaType: "application/vnd.ms-excel",
        raw: Buffer.from("café").toString("base64"),
      },
    ],
  ])("a CSV file sent as %j is read as text", async (part) => {
    model.script("Read.");
    await agent.send([part]);
    expect(last(model.requests[0])).toMatch(/\(text\/csv\)]\ncafé$/);
  });

  test("a text file too long for the history is shown by reference", async () => {
    const search = (request) =>
      call("read_result", { reference: /"(\w{10})"/.exec(last(request))[1], search: "tail" });
    model.script(search, last);
    const csv = { raw: btoa(`${"a,b\n".repeat(100_000)}tail,end`), mediaType: "text/csv" };
    expect(textOf(await agent.send([{ text: "Find it." }, csv], using("tools")))).toContain("tail,end");
    expect(last(model.requests[0]).length).toBeLessThan(3000);
  });

  test("a file that cannot be fetched fails the task by name", async () => {
    const task = await agent.send([{ url: `${world.url}/missing` }]);
    expect(failureOf(task).message).toContain("/missing answered with status 404");
  });

  test("a file that the model refuses is named to it instead, and the others stay", async () => {
    model.script({ status: 400, message: "No images." }, "Cannot see.");
    const zip = { raw: btoa("PK"), mediaType: "application/zip", filename: "a.zip" };
    expect(textOf(await agent.send([image, zip]))).toBe("Cannot see.");
    expect(sent(0)).toContain("data:image/png");
    expect(last(model.requests[0])).toContain(
      '"a.zip" (application/zip) was attached, but you cannot read it',
    );
    expect(sent(1)).not.toContain("data:image/png");
  });

  test("a tool's image reaches the model as an image", async () => {
    model.script(call("photo"), "Nice.");
    await agent.send("Go.", using("tools"));
    expect(model.requests[1].body.messages.at(-1).content.at(-1).image_url.url).toBe(
      `data:image/png;base64,${btoa("png")}`,
    );
  });
});

describe("failing providers", () => {
  test("429s and 5xxs are retried, no sooner than the provider asks", async () => {
    const times = [];
    const at = (reply) => () => times.push(Date.now()) && reply;
    model.script(at({ status: 429, retryAfterMs: 1200 }), at({ status: 503, retryAfterMs: 1 }), "At last.");
    expect(textOf(await agent.send("Go."))).toBe("At last.");
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(1150);
  });

  test("an outage that outlasts three retries is waited out, with longer pauses than it asks for", async () => {
    model.script(...Array(4).fill({ status: 503, retryAfterMs: 1 }), "Back.");
    const task = await agent.send("Go.", { returnImmediately: true });
    await expect.poll(() => model.requests.length).toBeGreaterThanOrEqual(4);
    const since = Date.now();
    expect(textOf(await agent.get(task))).toContain("The model is not available.");
    expect(textOf(await agent.wait(task))).toBe("Back.");
    expect(Date.now() - since).toBeGreaterThan(1500);
  });

  test("a refused key is not retried, and is not quoted to the caller", async () => {
    model.script({ status: 401, message: "Incorrect key sk-abc123." }, "Never.");
    const task = await agent.send("Go.");
    expect(failureOf(task)).toMatchObject({ code: "model_failed", message: expect.stringContaining("401") });
    expect(JSON.stringify(task)).not.toContain("sk-abc");
    expect(model.requests).toHaveLength(1);
  });

  test.each([
    ["after the retries", [1, 1], ["scripted", "scripted", "spare", "spare"]],
    ["at once, rather than wait long", [3_600_000], ["scripted", "spare", "spare"]],
  ])("the fallback takes over %s, and keeps the task", async (_, pauses, models) => {
    const refusals = pauses.map((retryAfterMs) => ({ status: 429, retryAfterMs }));
    model.script(...refusals, call("look", { what: "a" }), "Spare here.");
    expect(textOf(await agent.send("Go.", using("backed")))).toBe("Spare here.");
    expect(model.requests.map(({ body }) => body.model)).toEqual(models);
  });

  test("any AI SDK model object works", async () => {
    model.script("Own.");
    expect(textOf(await agent.send("Go.", using("object")))).toBe("Own.");
    expect(model.requests[0].body.model).toBe("own-model");
  });
});
