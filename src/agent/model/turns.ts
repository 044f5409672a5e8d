// The model loop. The order and the names of its steps are part of the stored format.
import { FlotillaError } from "../../base/core/errors.ts";
import type { Content } from "../../base/protocol/content.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { Model } from "./call.ts";
import { offerMcpTools } from "./mcp-tools.ts";
import { BYTES_PER_TOKEN, userMessage } from "./messages.ts";
import type { AnswerOptions, LoopOptions } from "./options.ts";
import { answerChecker, nextArtifactId } from "./output.ts";
import { paragraphs, section } from "./prompts.ts";
import { textOf } from "./reply.ts";
import { setUp } from "./setup.ts";
import type { OfferedTool } from "./tool.ts";

type Setup = Awaited<ReturnType<typeof setUp>>;

/** `fixed` is what `modelLoop` worked out once, for all requests. */
export async function runTurns(
  task: TaskContext,
  request: Content,
  options: LoopOptions<unknown> & AnswerOptions,
  fixed: { tools: OfferedTool[]; outputInstructions?: string },
): Promise<unknown> {
  const { maxTurns = 10, maxHistoryTokens = 60_000, remember = false } = options;
  const model = new Model(task, options);
  const artifactId = options.stream && !options.output ? nextArtifactId(task) : undefined;
  const setup = await setUp(task, request, options, fixed.tools);
  const { toolbox, transcript, delegations } = setup;
  const instructions = paragraphs(setup.instructions, fixed.outputInstructions);

  // Before the opening, which loads a skill again if the summary has replaced its body.
  await transcript.summarize(model, maxHistoryTokens, undefined, toolbox.canRead);
  const opening = await setup.opening(maxHistoryTokens * BYTES_PER_TOKEN);
  transcript.add(userMessage(...opening));

  const check = answerChecker(options);
  let calledTools = false;
  try {
    for (let turns = 0; ; ) {
      const reply = await askModel(model, { ...setup, instructions }, { artifactId, remember });
      const said = { role: "assistant", content: reply.content } as const;
      const calls = reply.content.some(({ type }) => type === "tool-call");
      const waits = !calls && delegations.pending;
      const answer = calls || waits ? undefined : await check(textOf(reply));
      if (answer && "value" in answer) {
        transcript.add(said);
        if (remember) await transcript.commit(delegations.children);
        return answer.value;
      }
      // The last turn's calls are not run, since no turn is left to read their results. A turn that only
      // waits is not counted: it ends with news of a background task, which a counted turn started.
      if (!waits && ++turns === maxTurns) throw tooManyTurns(maxTurns);

      if (calls) transcript.add(said, ...(await toolbox.answer(reply)));
      else if (textOf(reply)) transcript.add(said);
      if (answer) transcript.add(answer.repair);
      calledTools ||= calls;
      await reportBackgroundTasks(setup, waits);
      setup.down = await offerMcpTools(task, setup.down, toolbox);
      await transcript.summarize(model, maxHistoryTokens, opening, toolbox.canRead);
    }
  } catch (error) {
    // The next request must know what the tools did. A request that failed before any tool ran may be one
    // that the model can never take, and is left out so that it does not spoil the conversation.
    if (remember && calledTools && error instanceof FlotillaError)
      await transcript.commit(delegations.children);
    throw error;
  }
}

function askModel(
  model: Model,
  { instructions, down, transcript, toolbox }: Setup,
  { artifactId, remember }: { artifactId?: string; remember: boolean },
) {
  const names = down.map(({ name }) => name);
  return model.call(
    {
      name: "turn",
      instructions: paragraphs(instructions, section("These tool servers are down for now", names)),
      messages: (step) => transcript.messages(step),
      tools: toolbox.definitions,
      artifactId,
      cache: remember || !toolbox.isEmpty,
    },
    (reply) => reply,
  );
}

/** Tells the model of background tasks that have ended or ask something. With `wait`, waits until one has. */
async function reportBackgroundTasks(
  { delegations, toolbox, transcript }: Setup,
  wait: boolean,
): Promise<void> {
  for (const { call, child, outcome } of await delegations.updates(wait)) {
    const { text, files } = await toolbox.report(call, outcome);
    const label = `[An update on the task ${child.taskId}, from the agent ${child.agent} and not from the user]`;
    transcript.add(userMessage(`${label}\n${text}`, ...files));
  }
}

function tooManyTurns(maxTurns: number): FlotillaError {
  const message = `The model had not finished after ${maxTurns} turns.`;
  return new FlotillaError("too_many_turns", message, "Ask for less at a time, or raise maxTurns.");
}
