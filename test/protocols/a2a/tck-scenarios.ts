// What the A2A conformance kit's `scenarios/` ask of the agent under test. A message's id selects one.
import { type Env, file, type TaskContext } from "flotilla";

const output = { name: "output.txt", mediaType: "text/plain" };
const outputFile = () => file({ ...output, bytes: "Generated file content" });

/** Twice the kit's streaming time-out. */
const RESUBSCRIBE_MS = 4000;

/** By prefix. The first that matches wins, so `file-url` stands before `file`. */
const SCENARIOS: [string, (task: TaskContext) => unknown][] = [
  ["tck-complete-task", () => "Hello from TCK"],
  ["tck-artifact-text", () => "Generated text content"],
  ["tck-artifact-file-url", () => file({ ...output, url: "https://example.com/output.txt" })],
  ["tck-artifact-file", outputFile],
  ["tck-artifact-data", () => ({ key: "value", count: 42 })],
  ["tck-message-response", (task) => task.reply("Direct message response")],
  ["tck-input-required", askUntilTold],
  ["tck-reject-task", (task) => task.reject("rejected")],
  ["tck-stream-001", () => "Stream hello from TCK"],
  ["tck-stream-002", () => undefined],
  ["tck-stream-003", () => "Stream task lifecycle"],
  ["tck-stream-ordering-001", () => "Ordered output"],
  ["tck-stream-artifact-text", () => "Streamed text content"],
  ["tck-stream-artifact-file", outputFile],
  ["tck-stream-artifact-chunked", (task) => task.stream(["chunk-1 ", "chunk-2"]).then(() => undefined)],
  ["test-resubscribe-message-id", (task) => task.sleep(RESUBSCRIBE_MS)],
];

/** The kit builds a history by answering several times, and expects to be asked again after each. */
async function askUntilTold(task: TaskContext): Promise<string> {
  while ((await task.ask("Input is required.")).text.startsWith("TCK history message"));
  return "Hello from TCK";
}

export function tckScenario(task: TaskContext): Promise<unknown> | undefined {
  const scenario = SCENARIOS.find(([prefix]) => task.message.messageId.startsWith(prefix));
  return scenario && Promise.resolve(scenario[1](task));
}

/**
 * The kit sends one message id for many different tasks, and an agent takes a repeated id for a retry. So
 * with authentication off, which is how the kit runs, its ids get a random end before the agent sees them.
 */
export function withFreshKitIds(worker: ExportedHandler<Env>): ExportedHandler<Env> {
  return {
    async fetch(request, env, ctx) {
      const isKit = env.FLOTILLA_OPEN === "true" && request.method === "POST";
      const fresh = (body: string) =>
        body.replace(/("message_?id"\s*:\s*"(?:tck|test-resubscribe)-[^"]*)/gi, `$1-${crypto.randomUUID()}`);
      const sent = isKit ? new Request(request, { body: fresh(await request.text()) }) : request;
      return worker.fetch?.(sent as typeof request, env, ctx) as Promise<Response>;
    },
  };
}
