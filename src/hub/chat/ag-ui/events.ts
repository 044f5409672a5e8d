// AG-UI's events. One stream is one run.
import type { AGUIEvent, Interrupt, RunFinishedOutcome } from "@ag-ui/core";
import { describeFailure, type Failure } from "../../../base/core/errors.ts";
import type { ChatEvent, ChatTurn, QuestionItem, TextItem, ToolItem } from "../../../base/protocol/chat.ts";
import { isDecision } from "../../../base/protocol/metadata.ts";
import { stateLabel, type TaskState } from "../../../base/protocol/types.ts";
import { handleOf } from "../conversation.ts";
import type { Renderer } from "../stream.ts";
import { ACTIVITY_TYPES, activityOf, argumentsOf, callIdOf, messagesOf, resultOf } from "./messages.ts";

/** With a string for the enum, so that the package is needed only for its types. */
type Event<Each = AGUIEvent> = Each extends AGUIEvent
  ? Omit<Each, "type"> & { type: `${Each["type"]}` }
  : never;

const DECISION = {
  type: "object",
  properties: { approved: { type: "boolean" }, reason: { type: "string" } },
  required: ["approved"],
};

function interruptOf(question: QuestionItem): Interrupt {
  const { kind, text: message, action, options, freeText, schema, url } = question;
  const asking = { id: handleOf(question), message, metadata: { kind, action, url } };
  if (isDecision(question)) return { ...asking, reason: "confirmation", responseSchema: DECISION };
  const text = { type: "string", [freeText ? "examples" : "enum"]: options };
  return { ...asking, reason: "input_required", responseSchema: schema ?? text };
}

export class Events implements Renderer {
  readonly #run: { threadId: string; runId: string };
  readonly #openTexts = new Set<string>();
  /** The calls that the client has. */
  readonly #calls = new Set<string>();
  #hasStarted = false;
  #taskId?: string;
  #question?: QuestionItem;

  constructor(threadId: string, runId: string) {
    this.#run = { threadId, runId };
  }

  render(event: ChatEvent): Event[] {
    const events = this.#eventsOf(event);
    if (!this.#hasStarted) events.unshift({ type: "RUN_STARTED", ...this.#run, protocolVersion: "1.0" });
    this.#hasStarted = true;
    return events;
  }

  breakOff(failure: Failure): Event[] {
    return [
      ...this.#endTexts(),
      { type: "RUN_ERROR", message: describeFailure(failure), code: failure.code },
    ];
  }

  #eventsOf(event: ChatEvent): Event[] {
    switch (event.type) {
      case "start":
        this.#taskId = event.taskId;
        return [];
      case "snapshot":
        return this.#snapshot(event.turns);
      case "text":
        return this.#text(event);
      case "tool":
        return this.#tool(event);
      case "progress":
        return [{ type: "CUSTOM", name: "progress", value: event.text }];
      case "end":
        return event.failure ? this.breakOff(event.failure) : this.#finish(event.state);
      default: {
        if (event.type === "question") this.#question = event;
        const { id: messageId, activityType, content } = activityOf(event);
        return [{ type: "ACTIVITY_SNAPSHOT", messageId, activityType, content }];
      }
    }
  }

  /** Text that is still being written is opened again by its next piece, which the client adds to the message. */
  #snapshot(turns: ChatTurn[]): Event[] {
    const { taskId, items = [] } = turns.at(-1) ?? {};
    this.#taskId = taskId;
    this.#question = items.findLast((item) => item.type === "question");
    this.#calls.clear();
    for (const { type, id } of items) if (type === "tool") this.#calls.add(id);
    // Without this, the client would keep an activity that has been withdrawn.
    const metadata = { "@ag-ui/client": { authoritativeActivityTypes: ACTIVITY_TYPES } };
    return [
      ...this.#endTexts(),
      { type: "MESSAGES_SNAPSHOT", messages: turns.flatMap(messagesOf), metadata },
    ];
  }

  #text({ id: messageId, text, done }: TextItem): Event[] {
    const events: Event[] = [];
    if (!this.#openTexts.has(messageId))
      events.push({ type: "TEXT_MESSAGE_START", messageId, role: "assistant" });
    if (text) events.push({ type: "TEXT_MESSAGE_CONTENT", messageId, delta: text });
    if (done) events.push({ type: "TEXT_MESSAGE_END", messageId });
    this.#openTexts[done ? "delete" : "add"](messageId);
    return events;
  }

  #endTexts(): Event[] {
    return [...this.#openTexts].flatMap((id) => this.#text({ type: "text", id, text: "", done: true }));
  }

  #tool(tool: ToolItem): Event[] {
    const toolCallId = callIdOf(tool);
    const events: Event[] = this.#calls.has(tool.id)
      ? []
      : [
          { type: "TOOL_CALL_START", toolCallId, toolCallName: tool.name, parentMessageId: tool.id },
          { type: "TOOL_CALL_ARGS", toolCallId, delta: argumentsOf(tool) },
          { type: "TOOL_CALL_END", toolCallId },
        ];
    this.#calls.add(tool.id);
    if (tool.state === "running") return events;
    const { id: messageId, content } = resultOf(tool);
    return [...events, { type: "TOOL_CALL_RESULT", messageId, toolCallId, content, role: "tool" }];
  }

  #finish(state: TaskState | undefined): Event[] {
    const question = this.#question;
    const result = state && { taskId: this.#taskId, state: stateLabel(state) };
    const ending: { outcome: RunFinishedOutcome; result?: unknown } =
      question?.open && question.by === "user"
        ? { outcome: { type: "interrupt", interrupts: [interruptOf(question)] } }
        : state === "TASK_STATE_CANCELED"
          ? { outcome: { type: "cancelled" } }
          : { outcome: { type: "success" }, result };
    return [...this.#endTexts(), { type: "RUN_FINISHED", ...this.#run, ...ending }];
  }
}
