import { type Progress, UrlElicitationRequiredError } from "@modelcontextprotocol/client";
import { FlotillaError } from "../../base/core/errors.ts";
import { type ConnectionOptions, connected, type Work } from "./connection.ts";
import { failureOf, Refusal } from "./failures.ts";
import type { Link } from "./link.ts";
import { Authorization } from "./oauth.ts";
import { throughBreaker } from "./protection.ts";
import { inSlot } from "./slots.ts";

const PROGRESS_EVERY_MS = 500;

/** Sends a request that asks nothing of the person, apart from signing in. */
export async function request<T>(
  link: Link,
  work: Work<T>,
  onElicit?: ConnectionOptions["onElicit"],
): Promise<T> {
  const { server, task, step } = link;
  const authorization = server.oauth && new Authorization(link, server.oauth);
  let reportedAt = 0;
  const report = ({ message, progress, total }: Progress) => {
    if (Date.now() - reportedAt < PROGRESS_EVERY_MS) return;
    reportedAt = Date.now();
    task.progress(
      `${server.name}: ${message?.slice(0, 500) ?? (total ? `${progress} of ${total}` : progress)}`,
    );
  };
  const send = (accessToken: string | undefined) =>
    inSlot(link, (renew) =>
      connected(link, { accessToken, onElicit }, (client, options) => {
        renew();
        const onprogress = (progress: Progress) => {
          renew();
          report(progress);
        };
        return work(client, { ...options, onprogress, resetTimeoutOnProgress: true });
      }),
    );

  for (;;) {
    const accessToken = await authorization?.token();
    try {
      return await throughBreaker(link, () =>
        send(accessToken).catch((error) => {
          throw step.signal.aborted || isQuestion(error) ? error : failureOf(server, error);
        }),
      );
    } catch (error) {
      const cause = error instanceof FlotillaError && error.cause;
      if (!(cause instanceof Refusal && (await authorization?.renew(cause.response, accessToken))))
        throw error;
    }
  }
}

/** Ends a call to a 2025 server, which would otherwise have to stay open while a person thinks. */
export class Unanswered extends Error {}

function isQuestion(error: unknown): boolean {
  return error instanceof Unanswered || error instanceof UrlElicitationRequiredError;
}
