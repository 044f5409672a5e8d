import { useState } from "hono/jsx/dom";
import { TaskView } from "../../../../base/protocol/task-events.ts";
import { isActive, isTerminal, type Task } from "../../../../base/protocol/types.ts";
import { call, subscribe } from "./a2a.ts";
import { pause, useWork } from "./hooks.ts";
import { isRefusal } from "./http.ts";

const RETRY_MS = 1000;
const WAITING_POLL_MS = 3000;
/** Chunks that arrive within this are drawn together. */
const DRAW_MS = 50;

type OnChange = (task: Task) => void;

async function stream(agent: string, start: Task, onChange: OnChange, signal: AbortSignal): Promise<Task> {
  const view = new TaskView(start);
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    for await (const event of subscribe(agent, start.id, signal)) {
      view.apply(event);
      if (view.head && !isActive(view.head.status.state)) break;
      timer ??= setTimeout(() => {
        timer = undefined;
        if (!signal.aborted) onChange(view.task ?? start);
      }, DRAW_MS);
    }
  } catch (error) {
    // The task ended before the subscription began.
    if (!isRefusal(error, "unsupported_operation")) throw error;
  } finally {
    clearTimeout(timer);
  }
  // Updates carry no usage, and do not say that a retried step took its artifact back.
  return call(agent, "GetTask", { id: start.id }, signal);
}

/** A question may be answered in another tab, or expire, and a stream ends where a task asks. */
async function poll(agent: string, { id, status }: Task, signal: AbortSignal): Promise<Task> {
  for (;;) {
    await pause(WAITING_POLL_MS, signal);
    const now = await call(agent, "GetTask", { id, historyLength: 0 }, signal);
    if (JSON.stringify(now.status) !== JSON.stringify(status)) return call(agent, "GetTask", { id }, signal);
  }
}

/** Keeps a task up to date through `onChange`. Gives the error while the connection is being made again. */
export function useFollow(agent: string, task: Task, onChange: OnChange): Error | undefined {
  const [lost, setLost] = useState<Error>();
  const { state } = task.status;
  const phase = isActive(state) ? "active" : JSON.stringify(task.status);
  useWork(
    async (signal) => {
      const report = (changed: Task) => {
        setLost(undefined);
        if (!signal.aborted) onChange(changed);
      };
      setLost(undefined);
      while (!signal.aborted && !isTerminal(state)) {
        try {
          report(await (isActive(state) ? stream(agent, task, report, signal) : poll(agent, task, signal)));
        } catch (error) {
          if (!signal.aborted) setLost(error as Error);
        }
        await pause(RETRY_MS, signal);
      }
    },
    [agent, task.id, phase],
  );
  return lost;
}
