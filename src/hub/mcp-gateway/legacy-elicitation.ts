// Elicitation for 2025 clients, with no session to keep. They state their capabilities once, so the
// session id that they echo repeats them. Their response comes in a request of its own, perhaps to another
// isolate, so the elicitation's id names the task and the question, and the task carries the answer across.
import type { RequestId, Server } from "@modelcontextprotocol/server";
import { FlotillaError } from "../../base/core/errors.ts";
import type { UncheckedMessage } from "../../protocols/mcp/http.ts";
import { type AgentTask, type FleetView, handleOf } from "./fleet.ts";
import { deliver, type Elicitation, type elicitationOf } from "./questions.ts";

export const SESSION_HEADER = "mcp-session-id";
const SESSION = /^elicit(-form)?(-url)?\./;
const REQUEST_ID = /^ask (\S+) (.+)$/s;

/** The session id for a client that has just initialized, if it can elicit. It grants nothing. */
export function sessionFor(messages: UncheckedMessage[]): string | undefined {
  const params = messages.find(({ method }) => method === "initialize")?.params;
  const { elicitation } = Object(params?.capabilities) as { elicitation?: Elicitation };
  if (!elicitation) return undefined;
  return `elicit${elicitation.form ? "-form" : ""}${elicitation.url ? "-url" : ""}.${crypto.randomUUID()}`;
}

export function elicitationIn(request: Request): Elicitation {
  const match = SESSION.exec(request.headers.get(SESSION_HEADER) ?? "");
  return match ? { ...(match[1] && { form: {} }), ...(match[2] && { url: {} }) } : undefined;
}

/** Sent past the SDK's own bookkeeping, which would wait for the response on this connection. */
export async function ask(
  server: Server,
  relatedRequestId: RequestId,
  found: AgentTask,
  questionId: string,
  { method, params }: NonNullable<ReturnType<typeof elicitationOf>>,
): Promise<void> {
  const id = `ask ${handleOf(found)} ${questionId}`;
  const full = params.mode === "url" ? { ...params, elicitationId: id } : params;
  await server.transport?.send({ jsonrpc: "2.0", id, method, params: full }, { relatedRequestId });
}

export async function takeResponses(fleet: FleetView, messages: UncheckedMessage[]): Promise<void> {
  for (const { id, result } of messages) {
    if (!result || typeof id !== "string") continue;
    const [, handle, questionId] = REQUEST_ID.exec(id) ?? [];
    if (!handle || !questionId) continue;
    try {
      await deliver(fleet, await fleet.open(handle), { [questionId]: result });
    } catch (error) {
      // A response has no reply, and one to a question that is gone is dropped like any late one.
      if (!(error instanceof FlotillaError) || error.retryable) throw error;
    }
  }
}
