// The Worker's side of the lab: an agent whose message names one of its scripts.
import process from "node:process";
import { defineAgent } from "flotilla";
import { labOptions } from "./options.ts";
import { inProduction } from "./production.ts";

/** Posts to the test's recorder. */
export async function hit(step, path) {
  const headers = { "idempotency-key": step.idempotencyKey };
  const response = await fetch(process.env.RECORDER + path, { method: "POST", headers, signal: step.signal });
  if (!response.ok) throw new Error(`answered ${response.status}`);
  return response.text();
}

/** `scripts` are `(task, ...words) => answer`. The test gives the name and other options, through `labWorker`. */
export function scriptedAgent(scripts, definition = {}) {
  return inProduction(
    defineAgent({
      description: "Does what a test says.",
      run(task) {
        const [script, ...words] = task.text.split(" ");
        return (scripts[script] ?? scripts.otherwise)(task, ...words);
      },
      ...definition,
      ...labOptions(),
    }),
  );
}
