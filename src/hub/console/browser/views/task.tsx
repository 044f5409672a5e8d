import { useState } from "hono/jsx/dom";
import { flotillaOf } from "../../../../base/protocol/metadata.ts";
import type { Trace } from "../../../../base/protocol/spans.ts";
import { isActive, type Task } from "../../../../base/protocol/types.ts";
import { call } from "../data/a2a.ts";
import { useLoad, useWork } from "../data/hooks.ts";
import { getJson, pathOf } from "../data/http.ts";
import { link } from "../data/route.ts";
import { Ago, Await, PageHead, StateBadge } from "../parts/basics.tsx";
import { TaskThread } from "../parts/task-thread.tsx";
import { Waterfall } from "../parts/waterfall.tsx";

/** A task that runs for hours does not need watching by the second. */
function nextReadMs({ root, readAt }: Trace): number | undefined {
  if (root.end !== undefined) return undefined;
  return root.status === "running" && readAt - root.start < 5 * 60_000 ? 1000 : 5000;
}

function LiveTrace({ agent, task }: { agent: string; task: Task }) {
  const path = pathOf("traces", agent, task.id);
  const trace = useLoad((signal) => getJson<Trace>(path, { signal }), [path], nextReadMs);
  useWork(() => trace.value && trace.reload(), [task.status.state]);
  return <Await loaded={trace}>{(value) => <Waterfall trace={value} />}</Await>;
}

function TaskPage({ agent, stored, onStateChange }: { agent: string; stored: Task; onStateChange(): void }) {
  const [task, setTask] = useState(stored);
  const { title, parent } = flotillaOf(task);
  // A link to a waiting task is followed in order to answer it. The order then stays, so nothing jumps.
  const asks = !isActive(stored.status.state) && flotillaOf(stored.status.message).question;
  useWork(() => task !== stored && onStateChange(), [task.status.state]);
  const sections = [
    <section key="trace" class="stack tight" aria-label="Trace">
      <h2>Trace</h2>
      <LiveTrace agent={agent} task={task} />
    </section>,
    <section key="messages" class="stack tight" aria-label="Messages">
      <h2>Messages</h2>
      <div class="card">
        <TaskThread agent={agent} task={task} onChange={setTask} />
      </div>
    </section>,
  ];
  return (
    <>
      <PageHead
        title={title || "Task"}
        about={
          <span class="row">
            <StateBadge state={task.status.state} />
            <a href={`${link("tasks")}?agent=${agent}`}>{agent}</a>
            {parent && <a href={link("tasks", parent.agent, parent.taskId)}>for {parent.agent}</a>}
            <Ago time={task.status.timestamp} />
            <small class="mono">{task.id}</small>
          </span>
        }
      >
        <a class="button" href={link("chat", agent, task.contextId)}>
          Open in chat
        </a>
      </PageHead>
      {asks ? sections.toReversed() : sections}
    </>
  );
}

export function TaskView({ agent, id, onStateChange }: { agent: string; id: string; onStateChange(): void }) {
  const stored = useLoad((signal) => call(agent, "GetTask", { id }, signal), [agent, id]);
  return (
    <div class="page task-page">
      <Await loaded={stored}>
        {(task) => <TaskPage agent={agent} stored={task} onStateChange={onStateChange} />}
      </Await>
    </div>
  );
}
