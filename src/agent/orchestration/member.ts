import { Content, parts, type Sendable } from "../../base/protocol/content.ts";
import type { KnownAgent } from "../../kernel/run/names.ts";
import type { TaskContext } from "../../kernel/run/types.ts";

/** Whoever does a pattern's work: an agent by name, or a function, which may run another pattern. */
export type Member<Name extends string = string> =
  KnownAgent<Name> | ((content: Content) => Sendable | Promise<Sendable>);

export async function consult(task: TaskContext, member: Member, content: Sendable): Promise<Content> {
  if (typeof member === "string") return task.delegate(member, content);
  const answer = await member(parts(content));
  return answer instanceof Content ? answer : parts(answer);
}

export function nameOf(member: Member, index = 0): string {
  return typeof member === "string" ? member : member.name || `member ${index + 1}`;
}

/** An answer as text, for a person to read or for another agent to weigh. */
export function textOf(content: Content): string {
  const data = content.data === undefined ? "" : JSON.stringify(content.data);
  return [content.text, data].filter(Boolean).join("\n");
}

export function excerpt(text: string, length = 500): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}

/** The value of `field` in whichever data part has it. */
export function fieldOf(content: Content, field: string): unknown {
  const values = content.parts.map(
    ({ data }) => (data as Record<string, unknown> | null | undefined)?.[field],
  );
  return values.find((value) => value !== undefined);
}

/**
 * The option that an answer names in its data's `field`, or alone on its first line, where a label and
 * Markdown may surround it. Prose is never searched: "not approved" holds the word "approved".
 */
export function readChoice<Option extends string>(
  content: Content,
  field: string,
  options: readonly Option[],
): Option | undefined {
  const named = fieldOf(content, field) ?? (typeof content.data === "object" ? undefined : content.data);
  const line = String(named ?? content.text.trim().split("\n", 1)[0])
    .slice(0, 300)
    .trim();
  const bare = line
    .replace(/[*`"“”]/g, "")
    .replace(/^[#\s]*((choice|verdict|vote|answer)\s*:)?\s*(candidate\s)?/i, "")
    .replace(/[\s.!。:]+$/, "");
  const find = (text: string) => options.find((option) => option.toLowerCase() === text.toLowerCase());
  return find(line) ?? find(bare);
}
