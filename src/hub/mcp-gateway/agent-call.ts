// One tools/call, from the task that it starts or picks up to the result that the client can take.

import type {
  CallToolResult,
  ClientCapabilities,
  InputRequiredResult,
  Server,
  ServerContext,
} from "@modelcontextprotocol/server";
import { SECOND } from "../../base/core/time.ts";
import { questionOf } from "../../base/protocol/metadata.ts";
import type { AgentDescription, EventStream } from "../../base/protocol/operations.ts";
import { isActive, isTerminal, type Task } from "../../base/protocol/types.ts";
import { sentKey } from "../../protocols/mcp/call-tool.ts";
import { reportProgress } from "../../protocols/mcp/server.ts";
import { messageFromArguments } from "./agent-tools.ts";
import { type AgentTask, type FleetView, handleOf } from "./fleet.ts";
import { follow, type Watch } from "./follow.ts";
import { ask, elicitationIn } from "./legacy-elicitation.ts";
import { deliver, type Elicitation, elicitationOf } from "./questions.ts";
import { resultOf } from "./results.ts";
import { capabilitiesOf, createdTask, hasTasks } from "./tasks-extension.ts";

/** A client with the tasks extension gets a task to poll if there is no answer within this time. */
const TASK_AFTER_MS = SECOND;
/** Each costs a call over a binding, and one request may make only 32. */
const MOST_LEGACY_QUESTIONS = 4;

export type CallResult = CallToolResult | InputRequiredResult;

export interface GatewayRequest {
  fleet: FleetView;
  server: Server;
  request: Request;
  waitMs: number;
}

export class AgentCall {
  readonly fleet: FleetView;
  readonly #gateway: GatewayRequest;
  readonly #mcp: ServerContext["mcpReq"];
  /** Absent for a 2025 client. */
  readonly #capabilities?: ClientCapabilities;
  readonly #elicitation: Elicitation;
  readonly #startedAt = Date.now();
  #reports = 0;

  constructor(gateway: GatewayRequest, context: ServerContext) {
    this.fleet = gateway.fleet;
    this.#gateway = gateway;
    this.#mcp = context.mcpReq;
    this.#capabilities = capabilitiesOf(context);
    this.#elicitation = this.#capabilities ? this.#capabilities.elicitation : elicitationIn(gateway.request);
  }

  async start(agent: AgentDescription, sent: Record<string, unknown>): Promise<CallResult> {
    const key = sentKey({ mcp: this.#mcp, caller: this.fleet.caller });
    const inMeta = this.#mcp._meta?.traceparent;
    const traceparent =
      typeof inMeta === "string" ? inMeta : this.#gateway.request.headers.get("traceparent");
    const events = await this.fleet
      .client(agent.name, traceparent ?? undefined)
      .stream("SendStreamingMessage", {
        message: {
          messageId: key ?? crypto.randomUUID(),
          role: "ROLE_USER",
          metadata: { flotilla: { byModel: true } },
          ...messageFromArguments(agent, sent),
        },
        configuration: { historyLength: 0 },
      });
    return this.conclude(agent.name, events);
  }

  /**
   * The client's retry after an elicitation, if that is what this call is. The state is not signed: it only
   * names a task, which its owner could name anyway and which nobody else can open.
   */
  async resume(): Promise<CallResult | undefined> {
    const handle = this.#mcp.requestState<string>();
    if (handle === undefined) return undefined;
    const { inputResponses = {} } = this.#mcp;
    const found = await deliver(this.fleet, await this.fleet.open(handle), inputResponses);
    const question = questionOf(found.task);
    // The person dismissed this question, so eliciting it again would loop.
    if (question && Object.hasOwn(inputResponses, question.id)) return resultOf(this.fleet, found);
    return this.conclude(found.agent, found.task);
  }

  /** Waits a while for the task, then gives its answer, its question or a way to come back to it. */
  async conclude(agent: string, from: EventStream | Task): Promise<CallResult> {
    const polls = hasTasks(this.#capabilities);
    const { waitMs } = this.#gateway;
    const found = await this.#follow(agent, from, {
      waitMs: polls ? Math.min(waitMs, TASK_AFTER_MS) : waitMs,
    });
    if (isTerminal(found.task.status.state)) return resultOf(this.fleet, found);
    if (!this.#capabilities) return resultOf(this.fleet, await this.#askInStream(found));

    const question = questionOf(found.task);
    const request = question && elicitationOf(agent, question, this.#elicitation);
    if (polls && (request || !question)) return createdTask(found, this.#startedAt);
    if (!request) return resultOf(this.fleet, found);
    return {
      resultType: "input_required",
      inputRequests: { [question.id]: request },
      requestState: handleOf(found),
    };
  }

  /** A 2025 client is asked while its call is open. The person gets twice the wait, and may answer later. */
  async #askInStream(first: AgentTask): Promise<AgentTask> {
    const { server, waitMs } = this.#gateway;
    let found = first;
    let asked: string | undefined;
    for (let round = 0; round < MOST_LEGACY_QUESTIONS; round++) {
      const question = questionOf(found.task);
      const request = question && elicitationOf(found.agent, question, this.#elicitation);
      const leftMs = this.#startedAt + 2 * waitMs - Date.now();
      if (!request || question.id === asked || leftMs <= 0) break;
      asked = question.id;
      await ask(server, this.#mcp.id, found, question.id, request);
      found = await this.#follow(found.agent, found.task, {
        waitMs: leftMs,
        while: (status) => isActive(status.state) || questionOf({ status })?.id === question.id,
      });
    }
    return found;
  }

  async #follow(
    agent: string,
    from: EventStream | Task,
    watch: Pick<Watch, "waitMs" | "while">,
  ): Promise<AgentTask> {
    const report = reportProgress(this.#mcp);
    const task = await follow(this.fleet.client(agent), from, {
      ...watch,
      signal: this.#mcp.signal,
      onProgress: (text) => report(++this.#reports, undefined, text),
    });
    return { agent, task };
  }
}
