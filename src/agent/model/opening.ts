import { parts } from "../../base/protocol/content.ts";
import { kernelOf } from "../../kernel/run/internal.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import type { Equipment } from "./equipment.ts";
import { textPart, type UserPart } from "./messages.ts";
import { show } from "./results.ts";

export interface Opening {
  /** The request as a model sees it, and its text. */
  asked: UserPart[];
  text: string;
  /** Text past this is shown by reference. */
  maxChars: number;
  /** The skills whose bodies the model has. Those that the request triggers are added. */
  known: string[];
}

export function isTooLong(part: UserPart, maxChars: number): part is UserPart & { type: "text" } {
  return part.type === "text" && part.text.length > maxChars;
}

/** The request after the skills that it triggers. */
export async function openingOf(
  task: TaskContext,
  { asked, text, maxChars, known }: Opening,
  equip: () => Promise<Equipment>,
): Promise<UserPart[]> {
  const { triggered, shortened } = await kernelOf(task).group("opening", undefined, async () => {
    const { skills, toolbox } = await equip();
    const shorten = async (part: UserPart) =>
      isTooLong(part, maxChars) && toolbox.canRead
        ? (await show(task, parts(part.text), maxChars)).text
        : null;
    return {
      triggered: (await skills?.triggered(text, known)) ?? [],
      shortened: await Promise.all(asked.map(shorten)),
    };
  });
  known.push(...triggered.map(({ id }) => id));
  const request = asked.map((part, index) => (shortened[index] ? textPart(shortened[index]) : part));
  return [...triggered.map(({ body }) => textPart(body)), ...request];
}
