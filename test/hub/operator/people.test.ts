// Who is calling, who decides and who pays.
import { dataOf, textOf } from "flotilla/testing";
import { describe, expect, test } from "vitest";
import { failureOf, LATER, poll, questionOf, stateOf } from "../../lab/lab.ts";
import { startCompany } from "./company.ts";

const { as, customers, staff, model, http, get, indexed, recorder } = await startCompany({
  books: { role: "finance" },
  door: { access: "public" },
  small: { budget: { steps: 2 } },
  daily: { dailyBudget: { steps: 40 } },
  capped: { perCaller: { openTasks: 3, messagesPerMinute: 30 }, perTenant: { openTasks: 5 } },
});
const ann = await customers.token("ann", { org: "acme", plan: "gold", email: "ann@example.com" });
const callerOf = async (client, text = "whoami") => dataOf(await client.send(text)).caller;
const approvalOf = (task, key = "dave-key") => indexed(task).then(() => get(`/approvals/${task.id}`, key));
const decide = async (task, answer, key = "dave-key", reason = undefined) => {
  const { question } = await approvalOf(task, key);
  return http(key, "POST", `/operator/approvals/${task.id}`, { question: question.id, answer, reason });
};
const ended = (client, task) => client.wait(task, (now) => /completed|failed/.test(stateOf(now)));

describe.concurrent("while staff decide", () => {
  const customer = async (name) => as(await customers.token(name));

  test("the agent can withdraw its caller's approval from any conversation, shown yet or not", async () => {
    const [wes, xia] = await Promise.all([customer("wes"), customer("xia")]);
    const waiting = await wes.send("buy tea cups");
    const { question } = await approvalOf(waiting);
    expect(textOf(await xia.send("withdraw tea"))).toBe("false");
    expect(textOf(await wes.send("pending cups"))).toBe("true");
    expect(textOf(await wes.send("withdraw cups"))).toBe("true");
    expect(textOf(await wes.send("pending cups"))).toBe("false");
    expect(textOf(await wes.send("withdraw tea"))).toBe("true");
    const body = { question: question.id, answer: "approve" };
    const late = await http("dave-key", "POST", `/operator/approvals/${waiting.id}`, body);
    expect([late.status, JSON.stringify(late.json)]).toEqual([
      409,
      expect.stringContaining("Already withdrawn"),
    ]);
    expect(textOf(await ended(wes, waiting))).toBe("withdrawn,withdrawn");
  });

  test("a follow-up starts one task, even if it comes again after the decision, which stands", async () => {
    const yan = await customer("yan");
    const waiting = await yan.send("buy jam");
    const followUp = () => yan.send("pending jam", { taskId: waiting.id, messageId: "again" });
    const next = await followUp();
    expect([next.contextId, textOf(next)]).toEqual([waiting.contextId, "true"]);
    await decide(waiting, "approve");
    expect(textOf(await yan.send("withdraw jam"))).toBe("false");
    expect(textOf(await ended(yan, waiting))).toBe("true");
    expect((await followUp()).id).toBe(next.id);
  });
});

describe("who is calling", () => {
  test("a token's tenant and listed claims follow a delegation and reach a tool server", async () => {
    const caller = { id: customers.idOf("ann"), tenant: "acme", claims: { plan: "gold" } };
    for (const text of ["whoami", "relay back whoami", "relay back till whoami"]) {
      expect(await callerOf(as(ann), text)).toEqual(caller);
    }
    expect(await callerOf(as("erin-key"))).toEqual({ id: "erin", roles: ["approver", "finance"] });
    expect(await callerOf(as("bob-key"))).toEqual({ id: "bob" });
  });

  test("only the issuer that is trusted with roles gives any, and neither signs for the other", async () => {
    const claims = { realm: { roles: ["Operator"] } };
    expect((await callerOf(as(await staff.token("sam", claims)))).roles).toEqual(["Operator"]);
    expect(await callerOf(as(await customers.token("sam", claims)))).not.toHaveProperty("roles");
    const forged = await customers.token("sam", { ...claims, iss: staff.url });
    await expect(as(forged).send("whoami")).rejects.toMatchObject({ status: 401 });
  });

  test("a tenant claim that names no single tenant is refused, not taken for none", async () => {
    for (const org of [["a", "b"], { a: 1 }, true]) {
      await expect(as(await staff.token("sam", { org })).send("whoami")).rejects.toThrow("tenant claim");
    }
    expect((await callerOf(as(await customers.token("sam", { org: 42 })))).tenant).toBe("42");
  });

  test("an agent's or a tool's role holds from outside and through a sibling", async () => {
    await expect(as(ann, "books").send("hello")).rejects.toMatchObject({ status: 403 });
    expect(failureOf(await as(ann).send("relay books hello")).message).toContain("role finance");
    expect(stateOf(await as("erin-key").send("relay books hello"))).toBe("completed");
    expect(stateOf(await as(ann).send("till empty"))).toBe("failed");
    expect(textOf(await as("erin-key").send("till empty"))).toBe("emptied");
    const names = async (key) => (await http(key, "GET", "/agents")).json.agents.map(({ name }) => name);
    expect(await names(ann)).not.toContain("books");
    expect(await names("erin-key")).toContain("books");
  });

  test("a backend acts for a customer, who owns the task, and the task records both", async () => {
    const send = async (key, headers) => {
      const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text: "whoami" }] };
      return http(key, "POST", "/agents/desk/message:send", { message }, headers);
    };
    const forJo = { "flotilla-on-behalf-of": "jo", "flotilla-tenant": "acme" };
    const { task } = (await send("shop-key", forJo)).json;
    expect(dataOf(task).caller).toEqual({ id: "customer:acme/jo", tenant: "acme", actor: "shop" });
    expect(await indexed(task)).toMatchObject({ caller: "customer:acme/jo", actor: "shop" });
    const read = async (headers) =>
      (await http("shop-key", "GET", `/agents/desk/tasks/${task.id}`, undefined, headers)).status;
    expect([await read(forJo), await read({ ...forJo, "flotilla-tenant": "globex" }), await read()]).toEqual([
      200, 404, 404,
    ]);

    const callerFor = async (key, name) =>
      dataOf((await send(key, { "flotilla-on-behalf-of": name })).json.task).caller.id;
    expect(await callerFor("shop-key", "carol")).toBe("customer:carol");
    expect(await callerFor("shop-key", customers.idOf("ann"))).toBe(customers.idOf("ann"));
    const globex = await staff.token("api", { org: "globex", realm: { roles: ["backend"] } });
    expect(await callerFor(globex, customers.idOf("ann"))).toMatch(/^customer:globex\//);
    for (const key of ["bob-key", "carol-key", ann, globex])
      expect((await send(key, forJo)).status).toBe(403);
  });
});

describe.concurrent("who decides", () => {
  test("a key holder decides on their own task, which is none of an approver's business", async () => {
    const task = await as("bob-key").send("relay back refund");
    await indexed(task);
    expect((await http("dave-key", "GET", `/operator/approvals/${task.id}`)).status).toBe(404);
    const answer = { approve: false, reason: "Changed my mind." };
    expect(textOf(await as("bob-key").answer(task, answer))).toBe("not refunded: Changed my mind.");
  });

  test.each([
    ["a token's holder", () => as(ann), "refund"],
    ["a token's holder, two agents down", () => as(ann), "relay back refund"],
    ["a stranger", () => as(null, "door"), "refund"],
    ["a key holder, where the agent names a role", () => as("bob-key"), "refund approver"],
  ])("%s sees that staff are deciding, and gets their reason through run alone", async (_, client, text) => {
    const task = await client().send(text);
    expect(questionOf(task).by).toBe("approver");
    expect(textOf(task)).toContain("Staff are deciding");
    await expect(client().answer(task, "approve")).rejects.toMatchObject({ status: 403 });
    await indexed({ id: questionOf(task).taskId });

    expect((await decide(task, "deny", "dave-key", "Already shipped.")).json.question.decision).toMatchObject(
      { by: "dave" },
    );
    const done = await ended(client(), task);
    expect(textOf(done)).toBe("not refunded: Already shipped.");
    expect(JSON.stringify(done.history)).not.toMatch(/dave|shipped/);
  });

  test("the agent can leave a decision to a customer, also through a parent, and the owner can cancel", async () => {
    expect(textOf(await as(ann).answer(await as(ann).send("relay back refund caller"), "approve"))).toBe(
      "refunded",
    );
    const task = await as(ann).send("refund");
    const { question } = await approvalOf(task);
    await as(ann).cancel(task);
    const late = await http("dave-key", "POST", `/operator/approvals/${task.id}`, {
      question: question.id,
      answer: "approve",
    });
    expect(late.status).toBe(404);
  });

  test("an approver's queue has the action, who asked, and the conversation that led to it", async () => {
    const first = await as(ann).send("my kettle leaks");
    const task = await as(ann).send("relay back refund finance", { contextId: first.contextId });
    const id = questionOf(task).taskId;
    await indexed({ id }, ({ questions }) => questions);
    const queue = async (key, query = "") =>
      (await get(`/approvals${query}`, key)).approvals.filter((each) => each.task.id === id);
    expect(await queue("dave-key")).toEqual([]);
    expect(await queue("erin-key")).toMatchObject([
      { task: { agent: "back", caller: customers.idOf("ann"), tenant: "acme" } },
    ]);
    const detail = await get(`/approvals/${id}`, "erin-key");
    expect(detail.question.action).toEqual({ name: "refund", arguments: { amount: 400 } });
    expect(detail.conversation[0]).toMatchObject({ role: "user", text: "my kettle leaks" });
    expect(detail.root.id).toBe(task.id);

    await decide({ id }, "approve", "erin-key");
    await poll(() => queue("erin-key")).toEqual([]);
    expect(await queue("erin-key", "?decided=true")).toMatchObject([
      { question: { decision: { answer: "approve" } } },
    ]);
    expect(textOf(await ended(as(ann), task))).toBe("refunded");
    expect(JSON.stringify(await get(`/tasks/${task.id}/trace`))).toContain('"flotilla.approval.by":"erin"');
  });

  test("of two approvers at once one wins, the other is told, and the winner may repeat", async () => {
    const task = await as(ann).send("refund");
    const { question } = await approvalOf(task);
    const say = (name, answer) =>
      http(`${name}-key`, "POST", `/operator/approvals/${task.id}`, { question: question.id, answer });
    const [dave, erin] = await Promise.all([say("dave", "approve"), say("erin", "deny")]);
    const [winner, loser, told] =
      dave.status === 200 ? ["dave", erin, "approved by dave"] : ["erin", dave, "denied by erin"];
    expect(loser).toMatchObject({
      status: 409,
      code: "already_decided",
      text: expect.stringContaining(`Already ${told}`),
    });
    expect((await say(winner, winner === "dave" ? "approve" : "deny")).status).toBe(200);
    expect(textOf(await ended(as(ann), task))).toMatch(winner === "dave" ? /^refunded/ : /^not refunded/);
  });

  test("an owner with the role decides, unless the rule forbids that", async () => {
    const dave = as("dave-key");
    expect(textOf(await dave.answer(await dave.send("relay back refund approver"), "approve"))).toBe(
      "refunded",
    );
    for (const text of ["refund approver four-eyes", "relay back refund approver four-eyes"]) {
      const task = await dave.send(text);
      await expect(dave.answer(task, "approve")).rejects.toThrow("may not decide");
      await indexed({ id: questionOf(task).taskId });
      expect((await decide(task, "approve")).status).toBe(403);
      expect((await decide(task, "approve", "erin-key")).status).toBe(200);
    }
  });

  test("requireApproval and an escalation go to staff too, and a plain question does not", async () => {
    const [must, escalated, asked] = await Promise.all(
      ["must", "escalate", "ask"].map((text) => as(ann).send(text)),
    );
    await expect(as(ann).answer(escalated, "right")).rejects.toMatchObject({ status: 403 });
    expect((await decide(escalated, "up")).code).toBe("invalid_params");
    await decide(escalated, "Right");
    await decide(must, "deny", "dave-key", "It is in use.");
    expect(textOf(await ended(as(ann), escalated))).toBe("right");
    expect(failureOf(await ended(as(ann), must)).message).toContain("It is in use.");
    expect(textOf(await as(ann).answer(asked, "this"))).toBe("you said this");
  });

  test("a loop's rule names a role, and the model gets the reason", async () => {
    const pay = (amount) => ({ toolCalls: [{ name: "pay", input: { amount } }] });
    model.script(pay(5), pay(500), "Sorry.");
    const task = await as("bob-key").send("loop");
    expect(questionOf(task).by).toBe("finance");
    await decide(task, "deny", "erin-key", "Over the limit.");
    await ended(as("bob-key"), task);
    expect(model.requests[2].messages.at(-1).text).toContain("Over the limit.");
    expect(recorder.requests.map(({ path }) => path)).toEqual(["/pay/5"]);
    expect(model.requests[0].tools).not.toContain("audit");
  });

  test("only key holders and operators extend a budget", async () => {
    const [hers, his, own] = await Promise.all(
      [ann, "bob-key", "bob-key"].map((key) => as(key, "small").send("steps 3")),
    );
    await expect(as(ann, "small").answer(hers, "approve")).rejects.toThrow("role operator");
    await indexed(hers);
    expect((await http("dave-key", "GET", `/operator/approvals/${hers.id}`)).status).toBe(404);
    await Promise.all([decide(hers, "approve", "carol-key"), decide(his, "approve", "carol-key")]);
    expect(textOf(await ended(as(ann, "small"), hers))).toBe("worked");
    expect(textOf(await ended(as("bob-key", "small"), his))).toBe("worked");
    expect(textOf(await as("bob-key", "small").answer(own, "approve"))).toBe("worked");
    const tightened = await as(ann).send("steps 2", { metadata: { flotilla: { budget: { steps: 1 } } } });
    expect(textOf(await as(ann).answer(tightened, "approve"))).toBe("worked");
  });
});

describe("who pays", () => {
  const member = async (name, org, agent) => as(await customers.token(name, { org }), agent);

  test("by default one customer stops at a tenth of the day's budget, and one tenant at half", async () => {
    const spend = async (name, org) => (await member(name, org, "daily")).send("steps 30");
    const tasks = [];
    for (const name of "abcdef") tasks.push(await spend(name, "acme"));
    expect(tasks.map(({ metadata }) => metadata.flotilla.usage.steps)).toEqual([4, 4, 4, 4, 4, 0]);
    expect(textOf(tasks[0])).toContain("perCaller.dailyBudget");
    expect(textOf(tasks[5])).toContain("perTenant.dailyBudget");
    expect(textOf(await (await member("g", "globex", "daily")).send("steps 4"))).toBe("worked");
    expect(textOf(await as("bob-key", "daily").send("steps 12"))).toBe("worked");
  });

  test("open tasks are limited across a caller's shards and across a tenant's callers", async () => {
    const [one, two, other] = await Promise.all(
      [
        ["one", "acme"],
        ["two", "acme"],
        ["three", "globex"],
      ].map(([name, org]) => member(name, org, "capped")),
    );
    for (let n = 0; n < 5; n++) expect(stateOf(await one.send("hello"))).toBe("completed");
    const open = async (client) => {
      const sends = [0, 1, 2, 3, 4, 5].map((n) =>
        client.send("ask", { messageId: `m${n}`, contextId: `chat ${n}` }),
      );
      const settled = await Promise.allSettled(sends);
      return {
        tasks: settled.flatMap(({ value }) => value ?? []),
        refusal: settled.find(({ reason }) => reason).reason,
      };
    };
    const [first, second] = [await open(one), await open(two)];
    expect([first.tasks.length, second.tasks.length, (await open(other)).tasks.length]).toEqual([3, 2, 3]);
    expect(first.refusal).toMatchObject({
      status: 429,
      message: expect.stringContaining("perCaller.openTasks"),
    });
    expect(second.refusal.message).toContain("perTenant.openTasks");
    expect((await open(one)).tasks.map(({ id }) => id)).toEqual(first.tasks.map(({ id }) => id));
    await one.answer(first.tasks[0], "this");
    expect(stateOf(await two.send("ask"))).toBe("input_required");
  });

  test("a caller who sends too fast is slowed, alone, and a limit that the agent sets holds for a key too", async () => {
    const sends = await Promise.allSettled(
      Array.from({ length: 40 }, () => as("bob-key", "capped").send("hello", LATER)),
    );
    expect(
      sends.filter(({ reason }) => /perCaller.messagesPerMinute/.test(reason?.message)).length,
    ).toBeGreaterThan(5);
    expect(stateOf(await as("carol-key", "capped").send("hello"))).toBe("completed");
  });
});
