// One request to a server, through whatever comes between it and its result: questions and restarts.

import {
  type Client,
  type ElicitRequestParams,
  type ElicitResult,
  type InputRequiredResult,
  isInputRequiredResult,
  type RequestOptions,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import { FlotillaError } from "../../base/core/errors.ts";
import { digest } from "../../base/core/hash.ts";
import type { Question } from "../../base/protocol/metadata.ts";
import type { KernelStep } from "../../kernel/run/internal.ts";
import type { Work } from "./connection.ts";
import { answerInCode, elicit } from "./elicitation.ts";
import { failureOf, isOutage, wasDeclined } from "./failures.ts";
import type { Link } from "./link.ts";
import { request, Unanswered } from "./request.ts";

const MAX_ROUNDS = 10;

/** What a step remembers of its exchange. It is saved before each pause and each risky request. */
interface Saved {
  round: number;
  /** The last round's questions by the server's key, and the state that it wants back (2026-07-28). */
  questions?: Record<string, ElicitRequestParams>;
  requestState?: string;
  /** Every question that a 2025 server has asked mid-call. It asks them again on each new call. */
  midCall?: Record<string, ElicitRequestParams>;
  /** A call that has left, of which nothing has come back to say what became of it. */
  inDoubt?: Question["action"];
  repeats?: number;
}

function savedBy(step: KernelStep): Saved {
  return (step.saved as Saved | undefined) ?? { round: 0 };
}

export type Send<T> = (
  client: Client,
  retry: { inputResponses?: Record<string, ElicitResult>; requestState?: string },
  options: RequestOptions,
) => Promise<T>;

/** Sends a request that the server may answer with questions. `risky` names one that must not run twice. */
export async function sendInRounds<T>(link: Link, send: Send<T>, risky?: Question["action"]): Promise<T> {
  const { server, step } = link;
  let saved = savedBy(step);
  const save = (change: Partial<Saved>) => {
    saved = { ...saved, ...change };
    step.save(saved);
  };
  const answers = (questions: Saved["questions"], prefix: string, note?: string) =>
    questions &&
    Object.fromEntries(
      Object.entries(questions).map(([key, params]) => [
        key,
        answerInCode(link, params) ?? elicit(link, `${prefix} ${key}`, params, note),
      ]),
    );

  while (saved.round < MAX_ROUNDS) {
    settleDoubt(step);
    saved = savedBy(step);
    const note = risky && `\nAnswering runs ${risky.name} again from its start.`;
    const midCall = answers(saved.midCall, "mid-call", note);
    const inputResponses = answers(saved.questions, `round ${saved.round}`);
    let asked = 0;
    const onElicit = (params: ElicitRequestParams) => {
      // An answer counts only for the same question in the same place. A link differs from call to call.
      const key = `${asked++} ${digest(JSON.stringify(params.mode === "url" ? params.message : [params.message, params.requestedSchema]))}`;
      const known = midCall?.[key] ?? answerInCode(link, params);
      if (known) return known;
      save({ inDoubt: undefined, round: saved.round + 1, midCall: { ...saved.midCall, [key]: params } });
      throw new Unanswered();
    };
    const work: Work<T> = async (client, options) => {
      const modern = client.getProtocolEra() === "modern";
      const retry = modern ? { inputResponses, requestState: saved.requestState } : {};
      if (risky) save({ inDoubt: risky });
      try {
        return await send(client, retry, { ...options, allowInputRequired: true });
      } catch (error) {
        if (risky && wasDeclined(options.signal?.reason ?? error)) save({ inDoubt: undefined });
        throw error;
      }
    };

    try {
      const result = await request(link, work, onElicit);
      if (!isInputRequiredResult(result)) return result;
      const questions = questionsOf(link, result);
      save({ inDoubt: undefined, round: saved.round + 1, questions, requestState: result.requestState });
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

/** If an earlier call of this step was cut off, returns only once a person wants it made again. */
export function settleDoubt(step: KernelStep): void {
  const { inDoubt: action, repeats = 0, ...rest } = savedBy(step);
  if (!action) return;
  const doubt = `The call to ${action.name} was cut off, and may or may not have taken effect.`;
  if (
    !step.ask(`repeat ${repeats}`, { kind: "approval", text: `${doubt} Make it again?`, action })?.approved
  ) {
    throw new FlotillaError("tool_outcome_unknown", `${doubt} It was not repeated.`, "Check whether it did.");
  }
  step.save({ ...rest, repeats: repeats + 1 });
}
