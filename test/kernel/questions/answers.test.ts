import { textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import { failureOf, LATER, labWorker, questionOf, startLab, stateOf } from "../../lab/lab.ts";

const main = new URL("fixtures/answers.ts", import.meta.url);
const { fleet, recorder } = await startLab([
  labWorker("front", main, { agents: ["back"] }),
  labWorker("back", main),
]);
const front = fleet.agent("front");
/** As a client that knows nothing of Flotilla answers. */
const say = (task, input) => front.send(input, { taskId: task.id });
const until = (task, text) => front.wait(task, (current) => questionOf(current)?.text === text);

test.each([
  ["refund 10 11", "10", "11"],
  ["relay refund 20 21", "20", "21"],
])(
  "a repeated approval approves nothing more, and the code that is shown does: %s",
  async (text, one, two) => {
    const first = await front.send(text);
    expect(textOf(first)).toBe(`Refund ${one}?\nAnswer "approve" or "deny".`);
    await say(first, "approve");
    for (const repeat of ["approve", "Yes", { approve: true }, "deny"]) {
      expect(textOf(await say(first, repeat))).toMatch(/^That may have been meant for an earlier question/);
    }
    expect([recorder.at(`/refund/${one}`).length, recorder.at(`/refund/${two}`).length]).toEqual([1, 0]);
    const [, shown] = /Answer "(.+?)"/.exec(textOf(await front.get(first)));
    expect(textOf(await say(first, `${shown.toLowerCase()}.`))).toBe(`${one},${two}`);
  },
);

test("an earlier question's code or id is refused, and the test client sends the id", async () => {
  const first = await front.send("refund 30 31 32");
  const second = await front.answer(first, "approve");
  const coded = `approve ${questionOf(second).code}`;
  const third = await say(second, coded);
  await expect(say(third, coded)).rejects.toMatchObject({ code: -32004 });
  await expect(front.answer(first, "approve")).rejects.toMatchObject({ code: -32004 });
  expect(textOf(await say(third, [{ data: { approve: false } }, { text: questionOf(third).code }]))).toBe(
    "30,31",
  );
});

test("a late approval does not count for the question that came after", async () => {
  const task = await until(await front.send("late", LATER), "Delete the account?");
  expect(stateOf(await say(task, "approve"))).toBe("input_required");
  expect(textOf(await front.answer(task, "deny"))).toBe("kept");
});

test("a yes to a plain question, sent again, approves nothing", async () => {
  const task = await say(await front.send("confirm"), "yes");
  expect(stateOf(await say(task, "Yes."))).toBe("input_required");
  expect(textOf(await say(task, "approve"))).toBe("refunded");
});

test("free text needs no code, unless it repeats an answer or one was never given", async () => {
  expect(textOf(await say(await say(await front.send("form"), "Ann"), "Rome"))).toBe("Ann/Rome");
  const again = await say(await say(await front.send("form"), "Paris"), "Paris");
  expect(textOf(again)).toContain(`End your answer with ${questionOf(again).code}.`);
  expect(textOf(await say(again, `Paris ${questionOf(again).code}`))).toBe("Paris/Paris");

  const lapsed = await until(await front.send("lapsed", LATER), "Town?");
  expect(stateOf(await say(lapsed, "Ann"))).toBe("input_required");
  expect(textOf(await say(lapsed, `Rome, ${questionOf(lapsed).code}`))).toBe("Rome");
});

test("text that only looks like a code is kept", async () => {
  expect(textOf(await say(await say(await front.send("form"), "Ann Q1ZZ"), "Rome"))).toBe("Ann Q1ZZ/Rome");
});

test("the same options twice need the code, and a parent's answers name their questions", async () => {
  const second = await say(await front.send("pickTwice"), "retry");
  expect(stateOf(await say(second, "retry"))).toBe("input_required");
  expect(textOf(await say(second, `stop ${questionOf(second).code}`))).toBe("retry/stop");
  expect(textOf(await front.send("fillIn"))).toBe("Paris/Paris");
});

describe("questions", () => {
  test("concurrent ones are shown one at a time, and a replay repeats no output", async () => {
    const first = await front.send("twice");
    const second = await front.answer(first, "1");
    expect([first, second].map((task) => questionOf(task).text)).toEqual(["A?", "B?"]);
    const stale = { metadata: { flotilla: { answers: questionOf(first).id } } };
    await expect(front.answer(second, "x", stale)).rejects.toMatchObject({ code: -32004 });
    expect(textOf(await front.answer(second, "2"))).toBe("first\n12");
  });

  test("an option counts in any case, and anything else is asked again", async () => {
    const again = await front.answer(await front.send("pick"), "blue");
    expect(stateOf(again)).toBe("input_required");
    expect(textOf(await front.answer(again, " GREEN. "))).toBe("Green");
  });

  test("with freeText the options are shown, and any answer counts", async () => {
    const asked = await front.send("relay suggest");
    expect([textOf(asked), questionOf(asked).options]).toEqual(["Which?", ["Red", "Green"]]);
    expect(textOf(await front.answer(asked, "blue"))).toBe("blue");
  });

  test("one that nobody answers expires", async () => {
    const task = await front.wait(await front.send("hurry"), (current) => stateOf(current) === "failed");
    expect(failureOf(task).code).toBe("question_expired");
  });

  test("only an explicit approval by a person counts", async () => {
    const task = await front.send("pay /pay");
    const unclear = ["maybe", "yes, but not yet", "don't approve", "approve?", { approve: "true" }];
    const mixed = [{ text: "no" }, { data: { approve: false } }, { data: { note: "only half" } }].map(
      (part) => [{ data: { approve: true } }, part],
    );
    for (const answer of [...unclear, ...mixed]) {
      expect(stateOf(await front.answer(task, answer))).toBe("input_required");
    }
    const byModel = { metadata: { flotilla: { byModel: true } } };
    await expect(front.answer(task, "approve", byModel)).rejects.toMatchObject({ code: -32004 });
    const { message } = await front.sendMessage("yes", { contextId: task.contextId });
    expect(textOf(message)).toContain(task.id);
    expect(recorder.at("/pay")).toEqual([]);

    await Promise.allSettled([front.answer(task, "Approve."), front.answer(task, { approve: true })]);
    expect([stateOf(await front.wait(task)), recorder.at("/pay").length]).toEqual(["completed", 1]);
  });

  test("a denial does nothing", async () => {
    expect(textOf(await front.answer(await front.send("pay /denied"), "No"))).toBe("not paid");
    expect(recorder.at("/denied")).toEqual([]);
  });
});
