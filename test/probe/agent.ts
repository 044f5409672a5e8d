// The agent that tests, conformance runs and the benchmark all drive.
import { defineAgent, type TaskContext } from "flotilla";
import { tckScenario, withFreshKitIds } from "../protocols/a2a/tck-scenarios.ts";

async function* tokens(count: number, pauseMs: number): AsyncGenerator<string> {
  for (let index = 0; index < count; index++) {
    if (pauseMs > 0 && index > 0) await scheduler.wait(pauseMs);
    yield `token${index} `;
  }
}

async function postSteps(task: TaskContext, count: number, url: string): Promise<string> {
  for (let step = 0; step < count; step++) {
    await task.step(`post ${step}`, async ({ idempotencyKey, signal }) => {
      const response = await fetch(url, {
        method: "POST",
        headers: { "content-type": "application/json", "idempotency-key": idempotencyKey },
        body: JSON.stringify({ task: task.id, step }),
        signal,
      });
      await response.body?.cancel();
      if (!response.ok) throw new Error(`Step ${step} was answered with ${response.status}.`);
    });
  }
  return `${count} steps done`;
}

async function behave(task: TaskContext, other: string): Promise<unknown> {
  const { text } = task;
  const [, chunks, pauseMs = 0] = /^stream (\d+)(?: (\d+))?$/.exec(text) ?? [];
  if (chunks) {
    const timeoutMs = Number(chunks) * Number(pauseMs) * 2 + 60_000;
    return void (await task.stream(tokens(Number(chunks), Number(pauseMs)), { timeoutMs }));
  }

  const [, sleepMs] = /^sleep (\d+)$/.exec(text) ?? [];
  if (sleepMs) return task.sleep(Number(sleepMs)).then(() => "woke");

  if (text === "ask") return task.ask("What should I answer?");

  const [, steps, url] = /^steps (\d+) (\S+)$/.exec(text) ?? [];
  if (steps && url) return postSteps(task, Number(steps), url);

  if (text.startsWith("relay ")) return task.delegate(other, text.slice("relay ".length));

  const [, children, fanned] = /^fan (\d+) (.+)$/s.exec(text) ?? [];
  if (children && fanned) {
    const answers = Array.from({ length: Number(children) }, () => task.delegate(other, fanned));
    return (await Promise.all(answers)).map((answer) => answer.text).join("\n");
  }
  return task.content;
}

export function defineProbe(name: string, other: string) {
  const agent = defineAgent({
    name,
    description: "Echoes, streams, sleeps, asks, takes steps and delegates, as its message says.",
    // The benchmark sends one local shard several times what production could take.
    limits: { requestsPerSecond: 100_000 },
    extendedSkills: [{ id: "steps", description: "Posts each of a number of durable steps to a URL." }],
    run: (task) => tckScenario(task) ?? behave(task, other),
  });
  return { ...agent, worker: withFreshKitIds(agent.worker) };
}
