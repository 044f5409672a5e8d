import { FlotillaError } from "../../base/core/errors.ts";
import { type Content, parts, type Sendable } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import type { AgentFeature } from "../worker/feature.ts";
import { askUser } from "./agent-tools.ts";
import { Model } from "./call.ts";
import { offerMcpTools } from "./mcp-tools.ts";
import { BYTES_PER_TOKEN, userMessage } from "./messages.ts";
import { checkOptions, type LoopOptions } from "./options.ts";
import { answerChecker, nextArtifactId, outputInstructions } from "./output.ts";
import { paragraphs, section } from "./prompts.ts";
import { textOf } from "./reply.ts";
import { setUp } from "./setup.ts";
import { localTool, type OfferedTool } from "./tool.ts";

export interface AnswerOptions {
  /** Also sends a text answer to the caller as it comes, as an artifact. */
  stream?: boolean;
  /** Shows the model the conversation so far, and adds this exchange to it. */
  remember?: boolean;
}

export interface ModelLoop<Output> {
  /** As an agent's `run`. Text is streamed, and so is not returned a second time. */
  (task: TaskContext): Promise<Output | undefined>;
  /** From other code. `request` is the task's own message by default. */
  answer(task: TaskContext, request?: Sendable, options?: AnswerOptions): Promise<Output>;
  readonly use: AgentFeature[];
}

/** A `run` in which a model calls tools until it can answer. Each model call and tool call is a step. */
export function modelLoop<Output = string>(options: LoopOptions<Output>): ModelLoop<Output> {
  checkOptions(options);
  const tools = Object.entries(options.tools ?? {}).map(([name, tool]) => localTool(name, tool));
  const fixed = {
    tools: options.askUser ? [...tools, askUser] : tools,
    outputInstructions: outputInstructions(options.output),
  };
  const answer: ModelLoop<Output>["answer"] = (task, request = task.content, how = {}) =>
    work(task, parts(request), { ...options, ...how }, fixed);
  const run = async (task: TaskContext) => {
    const value = await answer(task, undefined, { stream: true, remember: true });
    return options.output ? value : undefined;
  };
  return Object.assign(run, { answer, use: options.skills ? [options.skills] : [] });
}

async function work<Output>(
  task: TaskContext,
  request: Content,
  options: LoopOptions<Output> & AnswerOptions,
  fixed: { tools: OfferedTool[]; outputInstructions?: string },
): Promise<Output> {
  const { maxTurns = 10, maxHistoryTokens = 60_000, remember = false } = options;
  const model = new Model(task, options);
  const artifactId = options.stream && !options.output ? nextArtifactId(task) : undefined;
  const setup = await setUp(task, request, options, fixed.tools);
  const { toolbox, transcript, delegations } = setup;

  // First, so that a skill whose body is summarized away is loaded again.
  await transcript.summarize(model, maxHistoryTokens, undefined, toolbox.canRead);
  const opening = await setup.opening(maxHistoryTokens * BYTES_PER_TOKEN);
  transcript.add(userMessage(...opening));

  const check = answerChecker(options);
  let { down } = setup;
  let acted = false;
  try {
    for (let turns = 0; ; ) {
      const unavailable = section(
        "These tool servers are down for now",
        down.map(({ name }) => name),
      );
      const reply = await model.call(
        {
          name: "turn",
          instructions: paragraphs(setup.instructions, fixed.outputInstructions, unavailable),
          messages: (step) => transcript.messages(step),
          tools: toolbox.definitions,
          artifactId,
          cache: remember || !toolbox.isEmpty,
        },
        (whole) => whole,
      );
      const said = { role: "assistant", content: reply.content } as const;
      const calls = reply.content.some(({ type }) => type === "tool-call");
      const waits = !calls && delegations.pending;
      const answer = calls || waits ? undefined : await check(textOf(reply));
      if (answer && "value" in answer) {
        transcript.add(said);
        if (remember) await transcript.commit(delegations.children);
        return answer.value;
      }
      // Checked before the calls run, since no turn is left in which to read their results. Waiting is
      // free: each wait ends with news of a task that a counted turn set going.
      if (!waits && ++turns === maxTurns) throw tooManyTurns(maxTurns);

      if (calls) transcript.add(said, ...(await toolbox.answer(reply)));
      else if (textOf(reply)) transcript.add(said);
      if (answer) transcript.add(answer.repair);
      acted ||= calls;
      for (const { call, child, outcome } of await delegations.updates(waits)) {
        const { text, files } = await toolbox.report(call, outcome);
        const label = `[An update on the task ${child.taskId}, from the agent ${child.agent} and not from the user]`;
        transcript.add(userMessage(`${label}\n${text}`, ...files));
      }
      down = await offerMcpTools(task, down, toolbox);
      await transcript.summarize(model, maxHistoryTokens, opening, toolbox.canRead);
    }
  } catch (error) {
    // The next request must know what the tools did. A request that failed at once may be one that the
    // model can never take, and is left out so that it does not spoil the conversation.
    if (remember && acted && error instanceof FlotillaError) await transcript.commit(delegations.children);
    throw error;
  }
}

function tooManyTurns(maxTurns: number): FlotillaError {
  return new FlotillaError(
    "too_many_turns",
    `The model had not finished after ${maxTurns} turns.`,
    "Ask for less at a time, or raise maxTurns.",
  );
}
