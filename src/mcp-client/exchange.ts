// One request to a server, through whatever comes between it and its result: sign-ins, questions, restarts.
import {
  type Client,
  type ElicitRequestParams,
  type ElicitResult,
  type InputRequiredResult,
  isInputRequiredResult,
  type Progress,
  type RequestOptions,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import { FlotillaError } from "../core/errors.ts";
import { digest } from "../core/hash.ts";
import type { Question } from "../protocol/metadata.ts";
import { type ConnectionOptions, connected, type Work } from "./connection.ts";
import { elicit } from "./elicitation.ts";
import { failureOf, isOutage, Refusal, wasDeclined } from "./failures.ts";
import type { Link } from "./link.ts";
import { Authorization } from "./oauth.ts";
import { inSlot, throughBreaker } from "./protection.ts";

const MAX_ROUNDS = 10;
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
class Unanswered extends Error {}

function isQuestion(error: unknown): boolean {
  return error instanceof Unanswered || error instanceof UrlElicitationRequiredError;
}

/** What a step remembers of its exchange. It is saved before each pause and each risky request. */
interface Saved {
  round: number;
  /** The last round's questions by the server's key, and the state that it wants back (2026-07-28). */
  questions?: Record<string, ElicitRequestParams>;
  requestState?: string;
  /** Every question that a 2025 server has asked mid-call. It asks them again on each new call. */
  midCall?: Record<string, ElicitRequestParams>;
  /** A request has left, and nothing has come back that says what became of it. */
  inDoubt?: boolean;
  repeats?: number;
}

export type Send<T> = (
  client: Client,
  retry: { inputResponses?: Record<string, ElicitResult>; requestState?: string },
  options: RequestOptions,
) => Promise<T>;

/** Sends a request that the server may answer with questions. `risky` names one that must not run twice. */
export async function exchange<T>(link: Link, send: Send<T>, risky?: Question["action"]): Promise<T> {
  const { server, step } = link;
  let saved = (step.saved as Saved | undefined) ?? { round: 0 };
  const save = (change: Partial<Saved>) => {
    saved = { ...saved, ...change };
    step.save(saved);
  };
  const answers = (questions: Saved["questions"], prefix: string, note?: string) =>
    questions &&
    Object.fromEntries(
      Object.entries(questions).map(([key, params]) => [key, elicit(link, `${prefix} ${key}`, params, note)]),
    );

  while (saved.round < MAX_ROUNDS) {
    if (saved.inDoubt && risky) {
      confirmRepeat(link, risky, saved.repeats ?? 0);
      save({ inDoubt: false, repeats: (saved.repeats ?? 0) + 1 });
    }
    const note = risky && `\nAnswering runs ${risky.name} again from its start.`;
    const midCall = answers(saved.midCall, "mid-call", note);
    const inputResponses = answers(saved.questions, `round ${saved.round}`);
    let asked = 0;
    const onElicit = (params: ElicitRequestParams) => {
      // An answer counts only for the same question in the same place. A link differs from call to call.
      const key = `${asked++} ${digest(JSON.stringify(params.mode === "url" ? params.message : [params.message, params.requestedSchema]))}`;
      const known = midCall?.[key];
      if (known) return known;
      save({ inDoubt: false, round: saved.round + 1, midCall: { ...saved.midCall, [key]: params } });
      throw new Unanswered();
    };
    const work: Work<T> = async (client, options) => {
      const modern = client.getProtocolEra() === "modern";
      const retry = modern ? { inputResponses, requestState: saved.requestState } : {};
      if (risky) save({ inDoubt: true });
      try {
        return await send(client, retry, { ...options, allowInputRequired: true });
      } catch (error) {
        if (risky && wasDeclined(options.signal?.reason ?? error)) save({ inDoubt: false });
        throw error;
      }
    };

    try {
      const result = await request(link, work, onElicit);
      if (!isInputRequiredResult(result)) return result;
      const questions = questionsOf(link, result);
      save({ inDoubt: false, round: saved.round + 1, questions, requestState: result.requestState });
      // With nothing to ask, the server only wants to be called again later.
      if (!questions) step.wait(250 * 2 ** saved.round);
    } catch (error) {
      if (error instanceof UrlElicitationRequiredError) {
        // This way of asking has no place for an answer, so a refusal shows as the same error again.
        if (Object.values(inputResponses ?? {}).some(({ action }) => action !== "accept")) {
          throw failureOf(server, error);
        }
        save({ round: saved.round + 1, questions: Object.fromEntries(error.elicitations.entries()) });
      } else if (!(error instanceof Unanswered || (saved.inDoubt && isOutage(error)))) throw error;
    }
  }
  throw new FlotillaError(
    "mcp_error",
    `The MCP server "${server.name}" still wanted more after ${MAX_ROUNDS} rounds of questions.`,
    "Give the tool what it needs as arguments.",
  );
}

function questionsOf({ server }: Link, { inputRequests = {} }: InputRequiredResult): Saved["questions"] {
  const questions = Object.entries(inputRequests).map(([key, request]) => {
    if (request.method === "elicitation/create") return [key, request.params];
    throw new FlotillaError(
      "mcp_error",
      `The MCP server "${server.name}" asked for ${request.method}, which this client does not offer.`,
      "Use a tool that needs neither sampling nor roots.",
    );
  });
  return questions.length > 0 ? Object.fromEntries(questions) : undefined;
}

/** Returns only if a person wants the call made again. */
function confirmRepeat({ step }: Link, action: NonNullable<Question["action"]>, repeats: number): void {
  const doubt = `The call to ${action.name} was cut off, and may or may not have taken effect.`;
  const question = { kind: "approval" as const, text: `${doubt} Make it again?`, action };
  if (step.ask(`repeat ${repeats}`, question)?.approved) return;
  throw new FlotillaError("tool_outcome_unknown", `${doubt} It was not repeated.`, "Check whether it did.");
}
