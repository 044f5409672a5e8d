// A task's question as an elicitation, and the person's response as the task's answer.

import {
  type ClientCapabilities,
  type ElicitRequestFormParams,
  type ElicitRequestParams,
  type ElicitResult,
  isSpecType,
} from "@modelcontextprotocol/server";
import { FlotillaError } from "../../base/core/errors.ts";
import { parseIfJson } from "../../base/core/exact-numbers.ts";
import { type Sendable, toParts } from "../../base/protocol/content.ts";
import { isDecision, type Question, questionOf } from "../../base/protocol/metadata.ts";
import type { SendMessageRequest, Task } from "../../base/protocol/types.ts";
import type { AgentTask, FleetView } from "./fleet.ts";

type Form = ElicitRequestFormParams["requestedSchema"];
export type Elicitation = ClientCapabilities["elicitation"];

/** The question with all that a person needs in order to decide. */
export function questionText({ text, action }: Question): string {
  if (!action) return text;
  const details = action.arguments === undefined ? "" : ` ${JSON.stringify(action.arguments)}`;
  return `${text}\nAction: ${action.name}${details}`;
}

/** The question's own schema, if it is flat enough for an MCP form. */
function ownForm({ schema, options }: Question): Form | undefined {
  const params = { message: "", requestedSchema: schema };
  if (options || !isSpecType.ElicitRequestFormParams(params)) return undefined;
  const { type, properties, required } = params.requestedSchema as Form;
  return Object.keys(properties).length > 0 ? { type, properties, required } : undefined;
}

function oneField(name: string, field: Omit<Form["properties"][string], "type"> & { enum?: string[] }): Form {
  return { type: "object", properties: { [name]: { type: "string", ...field } as never }, required: [name] };
}

function formOf(question: Question): Form {
  // No default, so that a client that fills in forms unasked approves nothing.
  if (isDecision(question)) return oneField("decision", { title: "Decision", enum: ["approve", "deny"] });
  const { options, schema } = question;
  if (options && !question.freeText) return oneField("answer", { title: "Answer", enum: options });
  const description = schema && `JSON that fits ${JSON.stringify(schema)}`;
  return ownForm(question) ?? oneField("answer", { title: "Answer", description });
}

/** Nothing, if it is for staff, or the client cannot put this kind of question to its user. */
export function elicitationOf(agent: string, question: Question, client: Elicitation) {
  if (!client || question.by) return undefined;
  const message = `${agent} asks: ${questionText(question)}`;
  const method = "elicitation/create" as const;
  if (question.kind === "auth") {
    // Credentials must never be typed into a form.
    const { url } = question;
    return client.url && url
      ? { method, params: { mode: "url", message, url } as ElicitRequestParams }
      : undefined;
  }
  // A client that names neither mode takes forms.
  if (client.url && !client.form) return undefined;
  return {
    method,
    params: { mode: "form", message, requestedSchema: formOf(question) } as ElicitRequestParams,
  };
}

/** Text for a question that asks for data is read as JSON where it is JSON. The agent judges the rest. */
export function asAsked(question: Question, answer: Sendable): Sendable {
  if (!question.schema || typeof answer !== "string") return answer;
  const value = parseIfJson(answer, "The answer");
  return typeof value === "object" && value ? value : answer;
}

/** What the person said. Nothing, if they put the question aside: it then stays open. */
function answerIn(question: Question, response: unknown): Sendable | undefined {
  if (!isSpecType.ElicitResult(response)) return undefined;
  const { action, content = {} } = response as ElicitResult;
  if (isDecision(question) && action === "decline") return "deny";
  if (action !== "accept") return undefined;
  if (isDecision(question)) return ["approve", "deny"].find((word) => word === content.decision);
  if (question.kind === "auth") return "done";
  if (ownForm(question)) return content;
  return typeof content.answer === "string" ? asAsked(question, content.answer) : undefined;
}

export function answerRequest(
  task: Task,
  question: Question,
  answer: Sendable,
  byModel: boolean,
): SendMessageRequest {
  return {
    message: {
      messageId: crypto.randomUUID(),
      role: "ROLE_USER",
      taskId: task.id,
      parts: toParts(answer),
      metadata: { flotilla: { answers: question.id, byModel } },
    },
    configuration: { historyLength: 0, returnImmediately: true },
  };
}

/** Passes on the person's response, if `responses` has one under the id of the question that is open. */
export async function deliver(
  fleet: FleetView,
  found: AgentTask,
  responses: Record<string, unknown> = {},
): Promise<AgentTask> {
  const { agent, task } = found;
  const question = questionOf(task);
  const answer = question && answerIn(question, responses[question.id]);
  if (!question || answer === undefined) return found;
  const sent = await fleet.client(agent).call("SendMessage", answerRequest(task, question, answer, false));
  return { agent, task: sent.task ?? task };
}

export function onlyAPerson(url: string): FlotillaError {
  return new FlotillaError(
    "approval_needs_person",
    "Only a person can answer this question.",
    `Ask them to open ${url} and answer there.`,
  );
}
