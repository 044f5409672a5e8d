// A task's question or its end becomes a mail in the thread that it came from.
import type { Env } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import { Content } from "../../base/protocol/content.ts";
import { choicesOf, isDecision, type Question, questionOf } from "../../base/protocol/metadata.ts";
import type { MailThread } from "../../base/protocol/operations.ts";
import type { Part, Task } from "../../base/protocol/types.ts";
import type { MailboxSettings, Wording } from "./definition.ts";
import { writeTicket } from "./ticket.ts";

/** Cloudflare sends 5 MiB at most, and encoding adds more than a third. */
const MOST_BYTES = 3.4 * 1024 * 1024;
/** A longer text is attached, as it could not be read in a mail's body. */
const MOST_TEXT = 200_000;

export function mailBinding(env: Env): SendEmail {
  const binding = env.EMAIL as SendEmail | undefined;
  if (typeof binding?.send === "function") return binding;
  const next = 'Add [[send_email]] with name = "EMAIL" to its wrangler.toml.';
  throw new FlotillaError("invalid_setting", "The hub cannot send mail.", next);
}

function isForStaff(question: Question): boolean {
  return isDecision(question) || question.by !== undefined;
}

function partsOf(task: Task, wording: Wording): Part[] {
  const { state, message } = task.status;
  const said = message?.parts ?? [];
  const question = questionOf(task);
  if (question) return isForStaff(question) ? [{ text: wording.waiting }] : said;
  if (state === "TASK_STATE_REJECTED") return said;
  if (state === "TASK_STATE_CANCELED") return [{ text: wording.canceled }];
  // An error's own text is not for somebody who has only given an address.
  if (state !== "TASK_STATE_COMPLETED") return [{ text: `${wording.failed}\n\n${task.id}` }];
  return [...(task.artifacts ?? []).flatMap(({ parts }) => parts), ...said];
}

/** Data is written out only where there is no text. A file that does not fit is named, so the rest still goes. */
function compose(parts: Part[], wording: Wording): { text: string; attachments: EmailAttachment[] } {
  const { text: written, data, files } = new Content(parts);
  const whole = written.trim() || (data === undefined ? "" : JSON.stringify(data, null, 2));
  const text = whole.length > MOST_TEXT ? `${whole.slice(0, MOST_TEXT).toWellFormed()}…` : whole;
  const encoder = new TextEncoder();
  if (text !== whole)
    files.unshift({ name: "answer.txt", mediaType: "text/plain", bytes: encoder.encode(whole) });
  const notes: string[] = [];
  const attachments: EmailAttachment[] = [];
  let room = MOST_BYTES - 3 * text.length;
  for (const { name = "attachment", mediaType, bytes, url } of files) {
    const filename = name
      .replace(/[\p{Cc}"\\/]/gu, "_")
      .slice(-200)
      .toWellFormed();
    if (!bytes) notes.push(url ?? "");
    else if (bytes.length > room) notes.push(`${wording.tooLarge} ${filename}`);
    else {
      room -= bytes.length;
      const type = /^[\w.+-]+\/[\w.+-]+/.exec(mediaType)?.[0] ?? "application/octet-stream";
      // A small Buffer is a view of memory that others share.
      attachments.push({ disposition: "attachment", filename, type, content: new Uint8Array(bytes).buffer });
    }
  }
  return { text: [text || wording.completed, ...notes].join("\n\n"), attachments };
}

export async function send(
  { address, name, wording }: MailboxSettings,
  { to, subject, first, last }: MailThread,
  { agent, task }: { agent: string; task: Task },
  env: Env,
): Promise<void> {
  const asked = questionOf(task);
  const question = asked && !isForStaff(asked) ? { id: asked.id, hasOptions: !!choicesOf(asked) } : undefined;
  const parties = { agent, mailbox: address, correspondent: to };
  const ticket = writeTicket(env, parties, { taskId: task.id, contextId: task.contextId, question });
  const { text, attachments } = compose(partsOf(task, wording), wording);
  await mailBinding(env).send({
    from: name ? { name, email: address } : address,
    to,
    subject: /^re:/i.test(subject) ? subject : `Re: ${subject}`.trim(),
    text,
    ...(attachments.length > 0 && { attachments }),
    headers: {
      ...(last && { "In-Reply-To": last }),
      References: [first, ticket, last].filter(Boolean).join(" "),
      "Auto-Submitted": "auto-replied",
      "X-Auto-Response-Suppress": "All",
    },
  });
}
