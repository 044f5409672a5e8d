import { describe, expect, test } from "vitest";
import { actor, call, failureOf, HUB, inTurn, questionOf, resultOf, useStage } from "./stage.ts";

const stage = useStage({
  workers: [
    HUB,
    actor("top", { agents: ["boss"] }),
    actor("boss", { agents: ["ann", "ben"] }),
    actor("ann"),
    actor("ben"),
  ],
});
const says = (...answers) => answers.map((answer) => ({ answers: answer }));

describe("a vote", () => {
  const vote = (voters, more) => call("vote", "Ship?", { voters, options: ["yes", "no"], ...more });

  test.each([
    ["Yes.", "yes"],
    ["  **NO**\r\nbecause yes would be rash", "no"],
    ["Vote: `yes`", "yes"],
    [{ choice: "No" }, "no"],
    ["I would not say yes", undefined],
    ["yes or no", undefined],
    ["", undefined],
  ])("reads the ballot %j as %s", async (answer, choice) => {
    const { ballots } = await stage.run(vote(says(answer, "yes", "yes")));
    expect(ballots[0].choice).toBe(choice);
  });

  test("counts a failed voter as absent", async () => {
    stage.cues = { ann: () => "no", ben: () => ({ fail: "away" }) };
    expect(await stage.run(vote(["ann", "ben", ...says("no")]))).toMatchObject({
      winner: "no",
      decidedBy: "votes",
      tally: { yes: 0, no: 2 },
    });
    expect((await stage.fail(vote(["ann", "ben"]))).code).toBe("no_quorum");
  });

  test("breaks a tie by order, by a judge or by a person", async () => {
    const tied = says("no", "yes");
    stage.cues.ann = () => "no";
    expect(await stage.run(vote(tied, { tie: "first" }))).toMatchObject({
      winner: "yes",
      decidedBy: "tie rule",
    });
    expect((await stage.run(vote(tied, { tie: { judge: "ann" } }))).winner).toBe("no");
    expect(resultOf(await stage.answer(await stage.send(vote(tied)), "NO")).winner).toBe("no");
    expect((await stage.fail(vote(tied, { escalation: false }))).code).toBe("no_agreement");
  });

  test.each([{ quorum: 3 }, { quorum: 0 }, { options: ["yes", "YES"] }, { voters: [] }])(
    "refuses %j",
    async (wrong) => {
      expect((await stage.fail(vote(["ann", "ben"], wrong))).code).toBe("invalid_params");
    },
  );
});

describe("a review", () => {
  const review = (more) => call("review", "Write it.", { author: "ann", validator: "ben", ...more });

  test("passes a conditional verdict's issues to the author", async () => {
    stage.cues.ann = inTurn("one", "two");
    stage.cues.ben = inTurn({ answer: { verdict: "conditional", issues: ["Add a title."] } }, "Approved");
    expect(await stage.run(review())).toMatchObject({ draft: "two", acceptedBy: "validator" });
    expect(stage.heard("ann")[1]).toMatch(/Write it.*one.*Change only.*Add a title/s);
  });

  test("asks a person after two rounds, and again after two more; an unclear verdict approves nothing", async () => {
    stage.cues.ben = () => "This is not approved";
    const paused = await stage.send(review());
    expect(questionOf(paused).text).toMatch(/round 2.*This is not approved/s);
    const again = await stage.answer(paused, "revise");
    expect(stage.heard("ann")).toHaveLength(4);
    expect(resultOf(await stage.answer(again, "accept")).acceptedBy).toBe("escalation");
  });

  test("never shows the validator a draft that fails a check", async () => {
    const failure = await stage.fail(review({ checks: says(["Too long.", "No title."]), escalation: false }));
    expect(failure).toMatchObject({ code: "review_failed", message: expect.stringContaining("No title.") });
    expect(stage.heard("ben")).toEqual([]);
  });
});

describe("a debate", () => {
  const debate = call("debate", "Tabs?", { debaters: ["ann", "ben"] });

  test("ends when the debaters agree, each having read the other", async () => {
    stage.cues = { ann: () => "Tabs\nThey are shorter.", ben: inTurn("Spaces", "tabs\nConvinced.") };
    const { decidedBy, rounds } = await stage.run(debate);
    expect([decidedBy, rounds.length]).toEqual(["agreement", 2]);
    expect(stage.heard("ben")[1]).toMatch(/ann said:\nTabs\nThey are shorter.\nYou said:\nSpaces/);
  });

  test("goes to a person after three rounds", async () => {
    stage.cues = { ann: () => "Tabs", ben: () => "Spaces" };
    const paused = await stage.send(debate);
    expect(stage.heard("ann")).toHaveLength(3);
    expect(questionOf(paused).text).toContain("1. ann: Tabs\n2. ben: Spaces");
    expect(resultOf(await stage.answer(paused, "2"))).toMatchObject({
      answer: "Spaces",
      decidedBy: "escalation",
    });
  });
});

describe("a handoff", () => {
  const handoff = (table) => call("handoff", "Help", { start: "ann", table });
  const to = (agent) => () => ({ answer: [{ handTo: agent }] });

  test("keeps to the table", async () => {
    stage.cues.ann = to("ben");
    expect((await stage.fail(handoff({ ben: ["ann"] }))).code).toBe("handoff_not_allowed");
    expect(stage.heard("ben")).toEqual([]);
  });

  test("cannot go round for ever", async () => {
    stage.cues = { ann: to("ben"), ben: to("ann") };
    expect(await stage.fail(handoff({ ann: ["ben"], ben: ["ann"] }))).toMatchObject({
      code: "handoff_loop",
      message: expect.stringContaining("ann → ben → ann → ben → ann → ben → ann"),
    });
  });
});

describe("an escalation", () => {
  const escalate = (more) =>
    call("escalate", "It is late.", { options: ["resend", "wait"], fallback: "wait", ...more });

  test("rises past a parent's own answer to the person", async () => {
    const paused = await stage.send({ do: "delegate", to: "boss", send: escalate(), reply: "wait" }, "top");
    expect(questionOf(paused).text).toContain("It is late.");
    expect(resultOf(await stage.answer(paused, "resend", "top"))).toEqual({ result: "resend" });
  });

  test("takes the fallback when nobody answers", async () => {
    const task = await stage.send(escalate({ timeoutMs: 50 }));
    const ended = await stage.fleet
      .agent("boss")
      .wait(task, (now) => !questionOf(now) && now.artifacts?.length);
    expect(resultOf(await stage.wait(ended))).toBe("wait");
  });

  test("takes silence about a risky action as a denial", async () => {
    const task = await stage.send(call("requireApproval", "Wipe it?", { timeoutMs: 50 }));
    expect(failureOf(await stage.fleet.agent("boss").wait(task, failureOf)).code).toBe("action_denied");
  });

  test("refuses a fallback that is no option", async () => {
    expect((await stage.fail(escalate({ fallback: "shrug" }))).code).toBe("invalid_params");
  });
});

describe("a grade", () => {
  const rules = [
    { when: { regexp: "hours" }, risk: "low" },
    { when: { regexp: "pay" }, risk: "high" },
  ];

  test.each([
    ["hours", { complexity: "low", risk: "low", model: "cheap", review: false }],
    ["hours ".repeat(500), { complexity: "high", risk: "low", model: "strong", review: false }],
    ["hours to pay", { complexity: "low", risk: "high", model: "strong", review: true }],
    ["anything else", { complexity: "low", risk: "high", model: "strong", review: true }],
  ])("case %#", async (text, expected) => {
    expect(await stage.run(call("grade", text, { rules }))).toEqual(expected);
  });

  test("the decider fills in only what the rules leave open", async () => {
    const decider = { answers: { complexity: "high", risk: "low" } };
    expect(await stage.run(call("grade", "pay", { rules, decider }))).toMatchObject({
      complexity: "high",
      risk: "high",
    });
    expect((await stage.run(call("grade", "other", { rules, decider }))).risk).toBe("low");
    expect((await stage.run(call("grade", "x".repeat(9000), { decider }))).risk).toBe("high");
  });
});
