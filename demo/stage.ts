// Talks to a fleet through its hub with the official A2A client, and prints what happens.
import { randomUUID } from "node:crypto";
import { styleText } from "node:util";
import { SendMessageRequest, StreamResponse, Task } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { type TestFleet, textOf } from "flotilla/testing";

type WireTask = Awaited<ReturnType<ReturnType<TestFleet["agent"]>["get"]>>;
type Artifacts = NonNullable<WireTask["artifacts"]>;

export interface Outcome {
  taskId: string;
  contextId: string;
  /** `completed`, `input-required`, ... */
  state: string;
  /** The artifacts' text or, where there are none, the status message's. */
  text: string;
  artifacts: Artifacts;
}

export class Stage {
  readonly fleet: TestFleet;
  readonly #print: (line: string) => void;

  constructor(fleet: TestFleet, print: (line: string) => void = console.log) {
    this.fleet = fleet;
    this.#print = print;
  }

  scene(title: string): void {
    this.#print(`\n${styleText(["bold", "underline"], title)}`);
  }

  /** Resolves once the task has ended or asks. `replyTo` is answered if it asks, and else followed up. */
  async send(
    agent: string,
    content: string | Artifacts[number]["parts"],
    replyTo?: Outcome,
  ): Promise<Outcome> {
    const parts = typeof content === "string" ? [{ text: content }] : content;
    this.#say(`you → ${agent}`, parts.map((part) => part.text ?? `[${part.filename ?? "data"}]`).join("\n"));
    const message = {
      messageId: randomUUID(),
      role: "ROLE_USER",
      parts,
      contextId: replyTo?.contextId,
      taskId: replyTo?.state.endsWith("-required") ? replyTo.taskId : undefined,
    };

    const client = await this.#connect(agent);
    let id = "";
    for await (const event of client.sendMessageStream(SendMessageRequest.fromJSON({ message }))) {
      const { task, statusUpdate } = StreamResponse.toJSON(event) as {
        task?: WireTask;
        statusUpdate?: WireTask;
      };
      id = task?.id ?? id;
      const { state, message } = statusUpdate?.status ?? {};
      if (state === "TASK_STATE_WORKING" && message) this.#print(styleText("dim", `  · ${textOf(message)}`));
    }

    const task = Task.toJSON(await client.getTask({ id, tenant: "" })) as WireTask;
    const state = task.status.state.replace("TASK_STATE_", "").replace("_", "-").toLowerCase();
    const text = textOf(task);
    this.#say(`${agent} → you (${state})`, text);
    return { taskId: id, contextId: task.contextId, state, text, artifacts: task.artifacts ?? [] };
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
