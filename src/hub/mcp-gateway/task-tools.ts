// The tools with which a model comes back to a task.

import type { Tool } from "@modelcontextprotocol/server";
import * as z from "zod/mini";
import { FlotillaError } from "../../base/core/errors.ts";
import { needsPerson, questionOf } from "../../base/protocol/metadata.ts";
import { stateLabel } from "../../base/protocol/types.ts";
import { toToolResult } from "../../protocols/mcp/results.ts";
import type { AgentCall, CallResult } from "./agent-call.ts";
import { agentNameOf, inputSchemaOf, parseArguments } from "./agent-tools.ts";
import { type FleetView, handleOf } from "./fleet.ts";
import { textOf } from "./follow.ts";
import { answerRequest, asAsked, onlyAPerson } from "./questions.ts";
import { resultOf } from "./results.ts";
import { cancel } from "./tasks-extension.ts";

const LISTED = 20;
const EXCERPT_LENGTH = 200;

const text = (description: string) => z.string().register(z.globalRegistry, { description });
const task = text("The `task` of an earlier result.");

interface TaskTool {
  listing: Omit<Tool, "name">;
  run(call: AgentCall, sent: unknown): Promise<CallResult>;
}

function taskTool<Schema extends z.ZodMiniType>(
  listing: Pick<Tool, "title" | "description" | "annotations">,
  input: Schema,
  run: (call: AgentCall, input: z.output<Schema>) => Promise<CallResult>,
): TaskTool {
  return {
    listing: { ...listing, inputSchema: inputSchemaOf(input) },
    run: (call, sent) => run(call, parseArguments(input, sent)),
  };
}

const TOOLS = new Map(
  Object.entries({
    tasks__check: taskTool(
      {
        title: "Check a task",
        description: "Waits a while for an agent's task, and gives its result, its question or its progress.",
        annotations: { readOnlyHint: true },
      },
      z.object({ task }),
      async (call, input) => {
        const found = await call.fleet.open(input.task);
        return call.conclude(found.agent, found.task);
      },
    ),

    tasks__answer: taskTool(
      {
        title: "Answer a task's question",
        description: "Gives the user's answer to a task that asked a question. It cannot approve anything.",
      },
      z.object({
        task,
        question_id: text("The `question_id` of the result that asked."),
        answer: text("The user's answer; JSON if the question has a schema."),
      }),
      async (call, input) => {
        const { fleet } = call;
        const found = await fleet.open(input.task);
        const question = questionOf(found.task);
        if (question?.id !== input.question_id) {
          const problem = "question_id: the task is not waiting for an answer to that question.";
          throw new FlotillaError("invalid_params", problem, "Call tasks__check to see where it stands.");
        }
        if (needsPerson(question)) throw onlyAPerson(fleet.consoleUrl(found));
        const request = answerRequest(found.task, question, asAsked(question, input.answer), true);
        return call.conclude(
          found.agent,
          await fleet.client(found.agent).stream("SendStreamingMessage", request),
        );
      },
    ),

    tasks__cancel: taskTool(
      {
        title: "Cancel a task",
        description: "Stops an agent's task and all that it started. One that has ended stays as it is.",
        annotations: { idempotentHint: true },
      },
      z.object({ task }),
      async ({ fleet }, input) => {
        const found = await cancel(fleet, await fleet.open(input.task));
        return { ...resultOf(fleet, found), isError: false };
      },
    ),

    tasks__list: taskTool(
      {
        title: "List an agent's tasks",
        description:
          "Lists the user's latest tasks at one agent. A call that was cut off goes on, so look here before repeating one.",
        annotations: { readOnlyHint: true },
      },
      z.object({ agent: text("The name of the agent's tool.") }),
      async ({ fleet }, input) => {
        const agent = agentNameOf(input.agent);
        if (!(await fleet.find(agent))) {
          throw new FlotillaError(
            "invalid_params",
            "agent: there is none of that name.",
            "Give its tool's name.",
          );
        }
        const { tasks } = await fleet.client(agent).call("ListTasks", { pageSize: LISTED });
        return toToolResult({
          tasks: tasks.map((task) => {
            const parts = task.history?.[0]?.parts;
            const request = textOf(parts) || JSON.stringify(parts?.[0]?.data ?? null);
            return {
              task: handleOf({ agent, task }),
              state: stateLabel(task.status.state),
              conversation_id: task.contextId,
              updated: task.status.timestamp,
              request: request.slice(0, EXCERPT_LENGTH).toWellFormed(),
            };
          }),
        });
      },
    ),
  }),
);

/** Strangers share one caller, so a list would show them each other's tasks. */
export function taskTools({ caller }: FleetView): Map<string, TaskTool> {
  return caller.stranger ? new Map([...TOOLS].filter(([name]) => name !== "tasks__list")) : TOOLS;
}
