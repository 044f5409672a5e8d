// The client, webhooks and e-mail share one fleet. Each case has callers of its own, so they run at once. The first
// test here needs the fleet empty, and the last one kills it.
import { afterAll, describe, expect, test } from "vitest";
import { poll } from "../../lab/lab.ts";
import { clientCases } from "./client-cases.ts";
import { emailCases, HELP } from "./email-cases.ts";
import { as, call, down, fleet } from "./fleet.ts";
import { SIGNERS } from "./senders.ts";
import { deliver, webhookCases } from "./webhook-cases.ts";

afterAll(() => fleet.stop());

test("what is refused or ignored stores nothing", async () => {
  const event = { id: "refused", text: "hello" };
  for (const name of Object.keys(SIGNERS)) {
    const statusOf = async (...args) => [name, (await deliver(name, ...args)).status];
    expect(await statusOf(event, { secret: "whsec_b3RoZXI=" })).toEqual([name, 401]);
    expect(await statusOf(event, { sent: JSON.stringify(event) })).toEqual([name, 401]);
    expect(await statusOf({ ...event, text: "x".repeat(10_000) })).toEqual([name, 413]);
    expect(await statusOf({ ...event, ignore: true })).toEqual([name, 200]);
    expect(await statusOf({ ...event, customer: "" })).toEqual([name, 400]);
    const unsigned = await fetch(`${fleet.urlOf("hub")}/webhooks/${name}`, { method: "POST", body: "{}" });
    expect(unsigned.status).toBe(401);
    if (name === "github" || name === "own") continue;
    for (const age of [330, -330]) expect(await statusOf(event, { age })).toEqual([name, 401]);
  }
  expect(await deliver("github", event, { path: "unset", secret: "" })).toMatchObject({
    status: 503,
    text: expect.stringContaining("UNSET_SECRET is not set"),
  });

  const mail = { from: "robot@example.org", to: HELP, text: "I am away." };
  expect((await fleet.sendEmail({ ...mail, text: "x".repeat(20_000) })).rejected).toContain("20000 bytes");
  expect((await fleet.sendEmail({ ...mail, to: "nobody@example.com" })).rejected).toContain(
    "no such mailbox",
  );
  expect((await fleet.sendEmail({ ...mail, headers: { from: "Somebody" } })).rejected).toContain("no From");
  for (const automatic of [
    { headers: { "Auto-Submitted": "auto-replied" } },
    { headers: { Precedence: "bulk" } },
    { headers: { "List-Id": "<news.example.org>" } },
    { from: "MAILER-DAEMON@example.org" },
    { from: HELP },
  ]) {
    expect(await fleet.sendEmail({ ...mail, ...automatic })).toEqual({ rejected: undefined });
  }

  expect(await call("/client/send", "narrow", ["desk", "hi"])).toEqual({ refused: "forbidden" });
  expect(await as("x")("send", "nobody", "hi")).toEqual({ refused: "not_bound" });
  expect(await as("x")("send", "desk", "hi", { idempotencyKey: "" })).toEqual({ refused: "invalid_params" });
  expect(await as("x")("answer", { agent: "desk" }, "hi")).toEqual({ refused: "invalid_params" });

  expect([await fleet.objects("desk"), fleet.emails]).toEqual([[], []]);
});

test("a hub bundles only the ways in that it imports", () => {
  for (const mark of [/PostalMime/, /x-slack-signature/, /fleetClient/, /Auto-Submitted/]) {
    expect([mark.test(fleet.bundles.hub), mark.test(fleet.bundles.bare)]).toEqual([true, false]);
  }
});

describe.concurrent("the client", clientCases);
describe.concurrent("webhooks", webhookCases);
describe.concurrent("e-mail", emailCases);

test("an answer that cannot be sent is shown to operators, survives a crash and goes once", async () => {
  const from = "late@example.org";
  down.add(from);
  await fleet.sendEmail({ from, to: HELP, text: "reply" });
  const failing = async () => (await call("/operator/webhooks", "staff")).webhooks;
  await poll(failing).toMatchObject([{ configId: "email", lastError: "The mail service is down." }]);
  const before = fleet.emails.length;
  await fleet.kill();
  down.clear();
  await fleet.restart();
  expect((await fleet.nextEmail(from)).text).toBe("Just a message.");
  await poll(failing).toEqual([]);
  expect(fleet.emails).toHaveLength(before + 1);
});
