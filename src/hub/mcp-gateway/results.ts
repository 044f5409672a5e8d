// A task in any state as a tool's result: the answer, or a handle and what to do with it.

import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { Content, mediaTypeOf } from "../../base/protocol/content.ts";
import { flotillaOf, needsPerson, type Question, questionOf } from "../../base/protocol/metadata.ts";
import { type Artifact, isActive, isTerminal, type Part, stateLabel } from "../../base/protocol/types.ts";
import { textBlock, toBlock } from "../../protocols/mcp/results.ts";
import { FAILURE } from "../../protocols/mcp/wire.ts";
import { type AgentTask, type FleetView, handleOf } from "./fleet.ts";
import { textOf } from "./follow.ts";
import { questionText } from "./questions.ts";

/** In base64. A larger file would swamp a model's context, so it is left to its resource. */
const MOST_INLINE_FILE = 1_000_000;

export function taskUri(found: AgentTask): string {
  return `flotilla://tasks/${handleOf(found)}`;
}

export function artifactUri(found: AgentTask, { artifactId }: Artifact): string {
  return `${taskUri(found)}/artifacts/${encodeURIComponent(artifactId)}`;
}

function blocksOf(parts: Part[], uri: string, linked: boolean): ContentBlock[] {
  const inline = parts.filter(({ raw = "" }) => !linked || raw.length <= MOST_INLINE_FILE);
  return inline.map((part) => toBlock(part, uri));
}

function linkTo(found: AgentTask, artifact: Artifact) {
  const [first, ...others] = artifact.parts;
  return {
    uri: artifactUri(found, artifact),
    name: artifact.name ?? first?.filename ?? artifact.artifactId,
    description: artifact.description,
    mimeType: first && others.length === 0 ? mediaTypeOf(first) : undefined,
  };
}

function howToAnswer(question: Question, url: string): string {
  if (question.by)
    return `Staff with the role ${question.by} are deciding, at ${url}. Call tasks__check later.`;
  if (needsPerson(question)) {
    return `Only the user can answer this. Give them this link, then call tasks__check: ${url}`;
  }
  if (question.kind === "auth") {
    return `Have the user sign in at ${question.url ?? url}, then call tasks__check. If it still asks, call tasks__answer with "done".`;
  }
  const verb = question.freeText ? "may" : "must";
  const options = question.options ? ` It ${verb} be one of ${JSON.stringify(question.options)}.` : "";
  const schema = question.schema ? ` It must fit ${JSON.stringify(question.schema)}.` : "";
  return `Ask the user, and pass their answer to tasks__answer.${options}${schema} They can also answer at ${url}`;
}

export function resultOf(fleet: FleetView, found: AgentTask): CallToolResult {
  const { task, agent } = found;
  const { state, message } = task.status;
  const question = questionOf(task);
  const url = fleet.consoleUrl(found);
  // What is still being written is not shown as if it were the answer.
  const artifacts = isActive(state) ? [] : (task.artifacts ?? []);
  const said = question ? [{ text: `${agent} asks: ${questionText(question)}` }] : (message?.parts ?? []);
  const all = [...artifacts.flatMap(({ parts }) => parts), ...said];
  const links = artifacts.map((artifact) => linkTo(found, artifact));

  const status = {
    state: stateLabel(state),
    task: handleOf(found),
    conversation_id: task.contextId,
    question_id: question?.id,
    next: question
      ? howToAnswer(question, url)
      : isActive(state)
        ? "Call tasks__check to wait for it."
        : undefined,
  };
  const { failure } = flotillaOf(message);
  return {
    content: [
      ...artifacts.flatMap((artifact) => blocksOf(artifact.parts, artifactUri(found, artifact), true)),
      ...blocksOf(said, taskUri(found), false),
      textBlock(JSON.stringify(status)),
      ...links.map((link) => ({ type: "resource_link" as const, ...link })),
    ],
    // Repeats all of `content` that matters, since some clients show a model only this.
    structuredContent: {
      ...status,
      text: textOf(all) || undefined,
      data: new Content(all).data,
      artifacts: links,
      url,
    },
    isError: isTerminal(state) && state !== "TASK_STATE_COMPLETED",
    _meta: failure && { [FAILURE]: failure },
  };
}
