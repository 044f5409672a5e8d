// Holds an outcome to what a case expects.
import { partialDeepStrictEqual } from "node:assert";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { count, formatDuration } from "../../kernel/trace/format.ts";
import { listOf } from "./suite.ts";
import type { Expectation, Outcome, Pattern } from "./types.ts";

export function occursIn(text: string, pattern: Pattern): boolean {
  // Unlike `test`, `search` keeps no position from one run of a case to the next.
  return typeof pattern === "string"
    ? text.toLowerCase().includes(pattern.toLowerCase())
    : text.search(pattern) >= 0;
}

export const quoted = (value: unknown) => (value instanceof RegExp ? String(value) : JSON.stringify(value));

export const formatCost = (cost: number) => cost.toLocaleString("en", { maximumSignificantDigits: 3 });

function hasMembers(actual: unknown, expected: object): boolean {
  try {
    partialDeepStrictEqual(actual, expected);
    return true;
  } catch {
    return false;
  }
}

/** A name without its server stands for that tool on any. */
export function isNamed(actual: string, name: string): boolean {
  if (name.endsWith("*")) return actual.startsWith(name.slice(0, -1));
  return actual === name || actual.endsWith(`/${name}`);
}

function* answerFaults(
  { state = "completed", equals, contains, excludes, data }: Expectation,
  outcome: Outcome,
) {
  const { text } = outcome;
  if (outcome.state !== state) yield `The task is ${outcome.state}, not ${state}.`;
  if (equals !== undefined && text.trim() !== equals.trim()) yield `The answer is not ${quoted(equals)}.`;
  for (const each of listOf(contains)) if (!occursIn(text, each)) yield `The answer lacks ${quoted(each)}.`;
  for (const each of listOf(excludes)) if (occursIn(text, each)) yield `The answer has ${quoted(each)}.`;
  if (data && !hasMembers(outcome.data, data)) yield `The answer's data lacks ${quoted(data)}.`;
}

function* callFaults(expected: Expectation, { tools, agents }: Outcome) {
  for (const wanted of listOf(expected.tools)) {
    const { name, input } = typeof wanted === "string" ? { name: wanted, input: undefined } : wanted;
    const inputs = tools.filter((call) => isNamed(call.name, name)).map((call) => call.input);
    if (inputs.length === 0) yield `The tool ${name} was not called.`;
    else if (input && !inputs.some((given) => hasMembers(given, input))) {
      yield `The tool ${name} was not called with ${quoted(input)}, but with ${inputs.map(quoted).join(", ")}.`;
    }
  }
  for (const name of listOf(expected.agents)) {
    if (!agents.some((agent) => isNamed(agent, name))) yield `The agent ${name} was not called.`;
  }
  const unwanted = [
    ["tool", new Set(tools.map(({ name }) => name)), listOf(expected.notTools)],
    ["agent", agents, listOf(expected.notAgents)],
  ] as const;
  for (const [kind, called, names] of unwanted) {
    for (const each of called)
      if (names.some((name) => isNamed(each, name))) yield `The ${kind} ${each} was called.`;
  }
}

function* spendingFaults(
  { maxTokens, maxCost, maxMs }: Expectation,
  { tokens, cost, unpriced, ms }: Outcome,
) {
  if (tokens > (maxTokens ?? Infinity)) yield `It spent ${count(tokens, "token")}, over ${maxTokens}.`;
  if (maxMs && ms > maxMs) yield `It took ${formatDuration(ms)}, over ${formatDuration(maxMs)}.`;
  if (maxCost === undefined) return;
  if (cost === undefined) {
    const problem = `maxCost needs a price for ${unpriced.join(", ")}.`;
    throw new FlotillaError("invalid_setting", problem, "Add it to PRICES, in .dev.vars or the environment.");
  }
  if (cost > maxCost) yield `It cost ${formatCost(cost)}, over ${maxCost}.`;
}

async function codeFaults({ check }: Expectation, outcome: Outcome): Promise<string[]> {
  try {
    const verdict = await check?.(outcome);
    // Anything else is a mistake such as giving a failed `match`, which must not pass for success.
    return verdict === true || verdict === undefined ? [] : [`The check gave ${quoted(verdict)}.`];
  } catch (error) {
    return [`The check threw: ${messageOf(error)}`];
  }
}

/** A sentence for each expectation that is not met, the judge's aside. */
export async function faultsOf(expected: Expectation, outcome: Outcome): Promise<string[]> {
  return [
    ...answerFaults(expected, outcome),
    ...callFaults(expected, outcome),
    ...spendingFaults(expected, outcome),
    ...(await codeFaults(expected, outcome)),
  ];
}
