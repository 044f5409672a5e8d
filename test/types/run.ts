// Checked by `tsc`, and never run. A line that stops being an error fails the check.
import { type Content, defineAgent, type ErrorCode, FlotillaError, parts, type TaskContext } from "flotilla";
import { modelLoop } from "flotilla/model";
import { expectTypeOf } from "vitest";
import * as z from "zod/mini";

const output = z.object({ total: z.number(), state: z.enum(["open", "paid"]) });
const about = { name: "a", description: "Does." };

defineAgent({ ...about, output, run: async (task) => ({ total: task.text.length, state: "open" }) });
defineAgent({ ...about, output, run: () => ({ total: 1, state: "open" }) });
defineAgent({ ...about, output, run: (task) => task.delegate("translator", task.text) });
defineAgent({ ...about, output, run: (task) => task.reply({ total: 1, state: "open" }) });
defineAgent({ ...about, output, run: modelLoop({ instructions: "Add up.", output }) });
// @ts-expect-error: a field has the wrong type.
defineAgent({ ...about, output, run: async () => ({ total: "1", state: "open" }) });
// @ts-expect-error: nothing is returned.
defineAgent({ ...about, output, async run() {} });
// @ts-expect-error: the loop answers with text.
defineAgent({ ...about, output, run: modelLoop({ instructions: "Add up." }) });

export async function steps(task: TaskContext) {
  const kept = await task.step("s", async () => ({
    at: [new Date()],
    bytes: new Uint8Array(),
    content: parts(""),
  }));
  expectTypeOf(kept).toEqualTypeOf<{ at: string[]; bytes: Uint8Array<ArrayBuffer>; content: Content }>();
  expectTypeOf(await task.step("u", (): unknown => 1)).toBeUnknown();
  // @ts-expect-error: a Date comes back as a string.
  (await task.step("d", () => new Date())).getTime();
  // @ts-expect-error: a Map cannot be kept.
  (await task.step("m", () => new Map())).size;
  // @ts-expect-error: only the library has finalizers.
  await task.step("e", (step) => step.onEnd);
}

export async function content(task: TaskContext) {
  const forgotten = task.delegate("translator", "Hallo");
  task.artifact({ any: ["data"], at: new Date() });
  // @ts-expect-error: a promise is no content.
  await task.delegate("orders", forgotten);
  // @ts-expect-error: a promise is no content.
  task.artifact(forgotten);
  // @ts-expect-error: a promise is no content.
  parts("Text", forgotten);
}

export async function questions(task: TaskContext) {
  expectTypeOf((await task.ask("Which?", { options: ["tea", "coffee"] })).text).toEqualTypeOf<
    "tea" | "coffee"
  >();
  expectTypeOf((await task.ask("What?")).text).toEqualTypeOf<string>();
}

new FlotillaError("a_code_of_my_own", "It failed.", "Try again.");
// @ts-expect-error: there is no such code.
"invalid_argument" satisfies ErrorCode;
