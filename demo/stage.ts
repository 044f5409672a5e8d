// Talks to a fleet through its hub with the official A2A client, and prints what happens.

import { randomUUID } from "node:crypto";
import { styleText } from "node:util";
import { SendMessageRequest, Task } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import type { Question } from "flotilla";
import { type TestFleet, textOf } from "flotilla/testing";

type WireTask = Awaited<ReturnType<ReturnType<TestFleet["agent"]>["get"]>>;
type Artifacts = NonNullable<WireTask["artifacts"]>;

type Span = Record<"spanId" | "kind" | "agent" | "name", string> & { error?: Error; children: Span[] };

export interface Result {
  taskId: string;
  contextId: string;
  /** `completed`, `input-required`, ... */
  state: string;
  /** The artifacts' text or, where there are none, the status message's. */
  text: string;
  artifacts: Artifacts;
  question?: Question;
}

export class Stage {
  readonly fleet: TestFleet;
  readonly #shown = new Set<string>();
  readonly #print: (line: string) => void;

  constructor(fleet: TestFleet, print: (line: string) => void = console.log) {
    this.fleet = fleet;
    this.#print = print;
  }

  scene(title: string): void {
    this.#print(`\n${styleText(["bold", "underline"], title)}`);
  }

  /** Resolves once the task has ended or asks. `replyTo` is answered if it asks, and else followed up. */
  async send(agent: string, content: string | Artifacts[number]["parts"], replyTo?: Result): Promise<Result> {
    const parts = typeof content === "string" ? [{ text: content }] : content;
    this.#say(`you → ${agent}`, parts.map((part) => part.text ?? `[${part.filename ?? "data"}]`).join("\n"));
    const message = {
      messageId: randomUUID(),
      role: "ROLE_USER",
      parts,
      contextId: replyTo?.contextId,
      taskId: replyTo?.state.endsWith("-required") ? replyTo.taskId : undefined,
      // Naming the question keeps the answer from counting for any other.
      metadata: replyTo?.question && { flotilla: { answers: replyTo.question.id } },
    };

    const client = await this.#connect(agent);
    let id = "";
    for await (const { payload } of client.sendMessageStream(SendMessageRequest.fromJSON({ message }))) {
      if (payload?.$case === "task") id = payload.value.id;
      await this.#showHops(agent, id);
    }

    const task = Task.toJSON(await client.getTask({ id, tenant: "" })) as WireTask;
    const state = task.status.state.replace("TASK_STATE_", "").replace("_", "-").toLowerCase();
    const text = textOf(task);
    this.#say(`${agent} → you (${state})`, text);
    const { question } = (task.status.message?.metadata?.flotilla ?? {}) as { question?: Question };
    return { taskId: id, contextId: task.contextId, state, text, artifacts: task.artifacts ?? [], question };
  }

  /** Each event of the task is a cue to read its trace, which also has the hops that its children make. */
  async #showHops(agent: string, taskId: string): Promise<void> {
    const show = (span: Span, depth: number) => {
      const hop = span.kind === "delegate" || span.kind === "tool";
      const indent = "  ".repeat(depth);
      if (hop) this.#once(span.spanId, `${indent}${span.agent} → ${span.name}`);
      else if (span.kind === "task" && span.error)
        this.#once(span.spanId, `${indent}${span.agent}: ${span.error.message}`);
      for (const child of span.children) show(child, depth + Number(hop));
    };
    const response = await this.fleet.fetch(`/traces/${agent}/${taskId}`);
    show(((await response.json()) as { root: Span }).root, 1);
  }

  #once(key: string, line: string): void {
    if (!this.#shown.has(key)) this.#print(styleText("dim", line));
    this.#shown.add(key);
  }

  #connect(agent: string) {
    const fetchImpl = (url: unknown, init?: RequestInit) => this.fleet.fetch(String(url), init);
    const factory = new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl })] });
    return factory.createFromUrl(`${this.fleet.url}/agents/${agent}/`);
  }

  #say(who: string, text: string): void {
    this.#print(`\n${styleText("bold", who)}\n${text.replace(/^(?=.)/gm, "  ")}`);
  }
}
