// A2A calls that check their answers, over each interface.
import assert from "node:assert/strict";
import type { Part, StreamResponse, Task } from "flotilla";
import { textOf } from "flotilla/testing";
import { http, type Reply, resultOf, sseData } from "./http.ts";

export const COMPLETED = "TASK_STATE_COMPLETED";

/** What the probe streams for `stream N`. */
export function tokens(count: number): string {
  return Array.from({ length: count }, (_, index) => `token${index} `).join("");
}

export function message(content: string | Part[], fields?: { contextId?: string }) {
  const parts = typeof content === "string" ? [{ text: content }] : content;
  return { messageId: crypto.randomUUID(), role: "ROLE_USER", parts, ...fields };
}

function legacyMessage(text: string) {
  return { kind: "message", messageId: crypto.randomUUID(), role: "user", parts: [{ kind: "text", text }] };
}

function checkAnswer(task: Task, expected: string, completed = COMPLETED): Task {
  assert.equal(task.status.state, completed, task.status.message && textOf(task.status.message));
  assert.equal(textOf(task), expected);
  return task;
}

function streamedText(events: StreamResponse[]): string {
  const artifacts = events.flatMap((event) => event.artifactUpdate?.artifact ?? event.task?.artifacts ?? []);
  return artifacts.flatMap(({ parts }) => parts.map((part) => part.text)).join("");
}

function checkStream(events: StreamResponse[], expected: string, completed = COMPLETED): void {
  const { status } = events.at(-1)?.statusUpdate ?? events.at(-1)?.task ?? {};
  assert.equal(status?.state, completed, status?.message && textOf(status.message));
  assert(streamedText(events) === expected, "The chunks do not add up to the expected text.");
}

export class A2aClient {
  readonly url: string;
  readonly headers: Record<string, string>;

  constructor(url: string, key: string) {
    this.url = url;
    this.headers = { authorization: `Bearer ${key}`, "a2a-version": "1.0" };
  }

  post(method: string, params: object, version = "1.0"): Promise<Reply> {
    const headers = { ...this.headers, "a2a-version": version };
    return http(`${this.url}/`, headers, { jsonrpc: "2.0", id: 1, method, params });
  }

  async call<Result>(method: string, params: object, version?: string): Promise<Result> {
    return resultOf((await this.post(method, params, version)).text);
  }

  /** Sends, and gives the task in whatever state it is answered. */
  async start(content: string | Part[], configuration?: object): Promise<Task> {
    return (await this.call<{ task: Task }>("SendMessage", { message: message(content), configuration }))
      .task;
  }

  async send(text = "hello", expected = text): Promise<Task> {
    return checkAnswer(await this.start(text), expected);
  }

  async sendRest(text = "hello"): Promise<Task> {
    const reply = await http(`${this.url}/message:send`, this.headers, { message: message(text) });
    return checkAnswer(JSON.parse(reply.text).task, text);
  }

  async sendLegacy(text = "hello"): Promise<Task> {
    const params = { message: legacyMessage(text), configuration: { blocking: true } };
    return checkAnswer(await this.call("message/send", params, "0.3"), text, "completed");
  }

  async get(id: string, expected = "hello"): Promise<Task> {
    return checkAnswer(await this.call("GetTask", { id }), expected);
  }

  async erase(contextId: string): Promise<void> {
    const response = await fetch(`${this.url}/contexts/${contextId}`, {
      method: "DELETE",
      headers: this.headers,
    });
    assert.equal(response.status, 200, await response.text());
  }

  async list(total: number): Promise<void> {
    const page = await this.call<{ tasks: Task[]; totalSize: number }>("ListTasks", { pageSize: 50 });
    assert.equal(page.tasks.length, 50);
    assert(page.totalSize >= total, `ListTasks counts ${page.totalSize} tasks, of at least ${total}.`);
  }

  async stream(text: string, expected: string, fields?: { contextId?: string }): Promise<Reply> {
    const reply = await this.post("SendStreamingMessage", { message: message(text, fields) });
    checkStream(sseData(reply.text).map(resultOf<StreamResponse>), expected);
    return reply;
  }

  async streamRest(text: string, expected: string): Promise<Reply> {
    const reply = await http(`${this.url}/message:stream`, this.headers, { message: message(text) });
    const events = sseData(reply.text).map((json) => JSON.parse(json));
    checkStream(events, expected);
    return reply;
  }

  async streamLegacy(text: string, expected: string): Promise<Reply> {
    const reply = await this.post("message/stream", { message: legacyMessage(text) }, "0.3");
    const wrappers: Record<string, string> = {
      "status-update": "statusUpdate",
      "artifact-update": "artifactUpdate",
    };
    const events = sseData(reply.text).map(resultOf<{ kind: string }>);
    const wrapped = events.map((event) => ({ [wrappers[event.kind] ?? event.kind]: event }));
    checkStream(wrapped, expected, "completed");
    return reply;
  }
}
