import { expect, test } from "vitest";
import { poll } from "../../lab/lab.ts";
import { call, fleet } from "./fleet.ts";

export const HELP = "help@example.com";
/** Mails as `from`, and gives the mail that comes back. */
async function exchange(from, mail) {
  expect(await fleet.sendEmail({ from, to: HELP, ...mail })).toEqual({ rejected: undefined });
  return fleet.nextEmail(from);
}
const mailsTo = (to) => fleet.emails.filter((email) => email.to[0] === to);
const seen = (email) => JSON.parse(email.text);

export function emailCases() {
  test("a mail and its attachments start one task, and the answer comes back in its thread", async () => {
    const mail = {
      from: "Ann <Ann@example.org>",
      to: "Help+orders@example.com",
      subject: "Größe",
      text: "> Forwarded\nWhat is this?",
      attachments: [{ name: "ü.csv", mediaType: "text/csv", bytes: "a,b" }],
      headers: {
        "Message-ID": "<one@example.org>",
        Date: "1 Jan 2027 10:00 +0000",
        "Reply-To": "x@example.net",
      },
    };
    await Promise.all([fleet.sendEmail(mail), fleet.sendEmail(mail)]);
    const answer = await fleet.nextEmail("ann@example.org");
    expect(answer).toMatchObject({
      from: HELP,
      subject: "Re: Größe",
      headers: { "in-reply-to": "<one@example.org>", "auto-submitted": "auto-replied" },
    });
    expect(seen(answer)).toMatchObject({
      text: "Größe\n\n> Forwarded\nWhat is this?",
      files: [["ü.csv", "text/csv", "a,b"]],
      caller: { id: "email:ann@example.org", unverified: true },
      metadata: { email: { name: "Ann" } },
    });
    await fleet.sendEmail(mail);
    const next = await exchange("ann@example.org", { inReplyTo: answer, text: "And now?" });
    expect(seen(next)).toMatchObject({ text: "And now?", earlier: 1 });
    expect(next.headers.references).toMatch(/^<one@example.org> <flotilla\.\S+> <\S+>$/);
    expect(mailsTo("ann@example.org")).toHaveLength(2);
  });

  test("a reply is read without what it quotes", async () => {
    const from = "quoter@example.org";
    const inReplyTo = await exchange(from, { text: "Hello" });
    for (const [mail, text = "Yes"] of [
      [{ text: `Yes\r\n\r\nOn Fri, Jan 1, 2027 at 10:00 AM Help desk <\r\n${HELP}> wrote:\r\n\r\n> Hi` }],
      [{ text: `Yes\nAm 01.01.27 um 10:00 schrieb Help desk:\n> Hi` }],
      [{ text: `Yes\n\nFrom: Help desk <${HELP}>\nSent: Friday\n\nHi` }],
      [{ text: "Yes\n-----Original Message-----\nHi" }],
      [{ text: "Yes\n-- \nAnn" }],
      [{ text: "My answers:\n> Size?\nSmall\n> Street?\nElm" }, "My answers:\nSmall\nElm"],
      [
        {
          html: `<style>p{}</style><p>A &amp;\n<b>B</b></p><div>On 1 Jan 2027 you wrote:</div><blockquote><p>Hi</p>there<br>you</blockquote>`,
        },
        "A & B",
      ],
    ]) {
      expect(seen(await exchange(from, { inReplyTo, ...mail })).text).toBe(text);
    }
  });

  test("a reply answers the question that it replies to, and no later one", async () => {
    const from = "ben@example.org";
    const size = await exchange(from, { text: "ask" });
    expect(size.text).toBe('Which size?\nAnswer "small" or "large".');
    const again = await exchange(from, { inReplyTo: size, text: "medium" });
    expect(again.text).toContain("That does not answer the question.");
    const headers = { "Message-ID": "<large@example.org>", Date: "1 Jan 2027 10:00 +0000" };
    const answer = { inReplyTo: again, text: "Large\n\nThanks, Ben", headers };
    const street = await exchange(from, answer);
    expect(street.text).toBe("Which street?");
    await fleet.sendEmail({ from, to: HELP, ...answer });
    expect(seen(await exchange(from, { inReplyTo: size, text: "small" })).text).toBe("small");
    expect((await exchange(from, { inReplyTo: street, text: "Elm" })).text).toBe("A large one to Elm");
    expect(mailsTo(from)).toHaveLength(5);
  });

  test("neither an address nor somebody else's mail opens a conversation", async () => {
    const [owner, other] = ["cy@example.org", "eve@example.org"];
    const headers = { "Message-ID": "<known@example.org>" };
    const asked = await exchange(owner, { subject: "Order", text: "ask", headers });
    const { references } = asked.headers;
    const altered = references.replace(/\.options\./, ".text.");
    expect(altered).not.toBe(references);
    for (const [from, mail] of [
      [owner, { subject: "Re: Order", headers: { References: "<known@example.org>" } }],
      [owner, { subject: "Order", headers }],
      [owner, { headers: { References: altered } }],
      [other, { inReplyTo: asked }],
    ]) {
      expect(seen(await exchange(from, { ...mail, text: "small" })).earlier).toBe(0);
    }
    expect((await exchange(owner, { inReplyTo: asked, text: "small" })).text).toBe("Which street?");
  });

  test("staff decide an approval, even one that is left to the caller", async () => {
    const from = "di@example.org";
    const waiting = await exchange(from, { text: "refund" });
    expect(waiting.text).toContain("Our staff need to decide");
    expect(seen(await exchange(from, { inReplyTo: waiting, text: "approve" })).text).toBe("approve");
    const [, taskId] = /<flotilla\.([^.]+)/.exec(waiting.headers.references);
    await poll(async () => (await call(`/operator/approvals/${taskId}`, "staff")).refused).toBeUndefined();
    const approval = await call(`/operator/approvals/${taskId}`, "staff");
    await call(`/operator/approvals/${taskId}`, "staff", { question: approval.question.id, answer: "deny" });
    expect((await fleet.nextEmail(from)).text).toBe("Approved: false");
  });

  test("files are attached while they fit, and an error's text is not mailed", async () => {
    const { text, attachments } = await exchange("ed@example.org", { text: "files" });
    expect(text).toBe("Two files.\n\nToo large to attach: b.bin");
    expect(attachments).toEqual([{ name: "a.txt", mediaType: "text/plain", bytes: Buffer.from("small") }]);
    const failure = await exchange("ed@example.org", { text: "fail" });
    expect(failure.text).toMatch(
      /^Something went wrong with your request. Please write again later.\n\nt0-\w+$/,
    );
  });

  test.for([
    ["starts new threads", "hello", false],
    ["never answers the question", "ask", true],
  ])("an unmarked responder that %s is cut off", async ([, text, replies]) => {
    const mail = { from: `${text}@example.org`, to: "few@example.com", text };
    for (let round = 0; round < 3; round++) {
      const answer = await exchange(mail.from, mail);
      if (replies) mail.inReplyTo = answer;
    }
    expect((await fleet.sendEmail(mail)).rejected).toContain("has sent 3 messages");
  });

  test("a caller of A2A cannot have an answer mailed", async () => {
    const mail = { mailbox: HELP, to: "zed@example.org", subject: "Hi", perDay: 9 };
    const message = { messageId: "m", role: "ROLE_USER", parts: [{ text: "hi" }] };
    const configuration = { taskPushNotificationConfig: { url: "mailto:zed@example.org", mail } };
    expect(await call("/agents/desk/message:send", "alice", { message, configuration })).toEqual({
      refused: "invalid_params",
    });
  });
}
