// The one handler behind both bindings and both versions.
import type * as z from "zod/mini";
import type { Env } from "../../base/core/env.ts";
import { FlotillaError } from "../../base/core/errors.ts";
import type { WireAnswer, WireClient } from "../../base/fleet/wire.ts";
import { senderOf } from "../../base/net/address.ts";
import type { Access, Caller } from "../../base/protocol/caller.ts";
import type { AgentDescription, CallContext, EventStream } from "../../base/protocol/operations.ts";
import type { AgentExtension } from "../../base/protocol/types.ts";
import { buildCard } from "./card.ts";
import { isStreaming, type Method, PARAMS } from "./params.ts";
import { parseParams } from "./protojson.ts";
import { baseOf } from "./routes.ts";
import { answerWithTextCopy, eventsWithTextCopy, mayReadOnlyText } from "./text-copy.ts";
import type { Version } from "./version.ts";

export interface ServedAgent {
  name: string;
  access: Access;
  role?: string;
  extensions: AgentExtension[];
  describe(env: Env): Promise<AgentDescription>;
  connect(env: Env, context: CallContext): WireClient;
}

/** One admitted request. */
export interface A2aRequest {
  agent: ServedAgent;
  request: Request;
  env: Env;
  caller: Caller;
  version: Version;
  /** For the response. The handler adds to them. */
  headers: Record<string, string>;
}

/** An authenticated request, before its version is checked. */
export type Admitted = Omit<A2aRequest, "version">;

/** A result as JSON, or a stream of events. */
type Handled = { answer: WireAnswer; events?: undefined } | { events: EventStream };

/** §4.6.3: an extension that the agent does not know is ignored, and the response names those in force. */
function activateExtensions({ agent, request, version, headers }: A2aRequest): string[] {
  const { extensions } = agent;
  if (extensions.length === 0) return [];
  const asked = `${request.headers.get("a2a-extensions")},${request.headers.get("x-a2a-extensions")}`
    .split(",")
    .map((uri) => uri.trim());
  const header = version === "0.3" ? "X-A2A-Extensions" : "A2A-Extensions";
  const missing = extensions.filter(({ uri, required }) => required && !asked.includes(uri));
  if (missing.length > 0) {
    throw new FlotillaError(
      "extension_required",
      `This agent requires the extension ${missing.map(({ uri }) => uri).join(", ")}.`,
      `Name it in the ${header} header.`,
    );
  }
  const active = extensions.map(({ uri }) => uri).filter((uri) => asked.includes(uri));
  if (active.length > 0) headers[header] = active.join(", ");
  return active;
}

async function extendedCard({ agent, request, env, caller, version }: A2aRequest): Promise<object> {
  const description = await agent.describe(env);
  if (description.extendedSkills.length === 0) {
    throw new FlotillaError(
      "unsupported_operation",
      "This agent has no extended card.",
      "Use its public card.",
    );
  }
  if (caller.stranger) {
    throw new FlotillaError(
      "unauthenticated",
      "The extended card needs a credential.",
      "Send a key or a token.",
    );
  }
  const skills = [...description.skills, ...description.extendedSkills];
  return buildCard({ ...description, skills }, baseOf(request), env, version);
}

/** `input` is A2A 1.0 JSON, not yet checked. The result is 1.0 too, but a card is in the call's version. */
export async function handle(call: A2aRequest, method: Method, input: unknown): Promise<Handled> {
  const { agent, request, env, caller, version } = call;
  // Each schema's output is its operation's parameters, which the compiler cannot follow through `method`.
  const params = parseParams(PARAMS[method] as z.ZodMiniType, input ?? {}) as never;
  if (method === "GetExtendedAgentCard") return { answer: JSON.stringify(await extendedCard(call)) };

  const context: CallContext = {
    caller,
    sender: caller.stranger ? senderOf(request) : undefined,
    version,
    traceparent: request.headers.get("traceparent") ?? undefined,
  };
  const sends = method === "SendMessage" || method === "SendStreamingMessage";
  if (sends) {
    const extensions = activateExtensions(call);
    if (extensions.length > 0) context.extensions = extensions;
  }
  const client = agent.connect(env, context);
  const needsText = sends && mayReadOnlyText(params);
  if (isStreaming(method)) {
    const events = await client.stream(method, params);
    return { events: needsText ? eventsWithTextCopy(events) : events };
  }
  const answer = await client.answer(method, params);
  return { answer: needsText ? answerWithTextCopy(answer) : answer };
}
