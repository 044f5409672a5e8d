import { useMemo, useRef, useState } from "hono/jsx/dom";
import { flotillaOf } from "../../../../base/protocol/metadata.ts";
import { stateLabel, TASK_STATES } from "../../../../base/protocol/types.ts";
import type { AgentTask, Fleet } from "../data/fleet.ts";
import { useLoad } from "../data/hooks.ts";
import { link, type Route } from "../data/route.ts";
import { PAGE_SIZE, TaskPages } from "../data/task-pages.ts";
import { Ago, Await, Empty, PageHead, Problem, Select, StateBadge } from "../parts/basics.tsx";
import { Icon } from "../parts/icon.tsx";

const HOUR_MS = 3_600_000;
const PERIODS = [
  ["", "Any time"],
  ["1", "Last hour"],
  ["24", "Last day"],
  ["168", "Last week"],
] as const;

function TaskRow({ agent, task }: AgentTask) {
  const { title, parent, usage } = flotillaOf(task);
  return (
    <li>
      <a href={link("tasks", agent, task.id)}>
        <StateBadge state={task.status.state} />
        <span class="title">{title || task.id}</span>
        <span class="agent">
          {parent && <span class="muted">{parent.agent} › </span>}
          {agent}
        </span>
        <span class="tokens muted">{usage?.tokens ? `${usage.tokens.toLocaleString("en")} tokens` : ""}</span>
        <Ago time={task.status.timestamp} />
      </a>
    </li>
  );
}

function pagesFor(agents: string[], query: URLSearchParams): TaskPages {
  const hours = Number(PERIODS.find(([value]) => value === query.get("hours"))?.[0]);
  return new TaskPages(agents, {
    status: TASK_STATES.find((state) => stateLabel(state) === query.get("state")),
    contextId: query.get("context") || undefined,
    statusTimestampAfter: hours ? new Date(Date.now() - hours * HOUR_MS).toISOString() : undefined,
  });
}

function TaskList({ agents, query }: { agents: string[]; query: URLSearchParams }) {
  const pages = useMemo(() => pagesFor(agents, query), []);
  // The page on show stays until the next has come, which keeps the focus on the button.
  const wanted = useRef(0);
  const loaded = useLoad(async () => {
    const index = wanted.current;
    return { index, ...(await pages.page(index)) };
  }, []);
  const pageButton = (label: string, to: number, possible: boolean) => (
    <button
      type="button"
      disabled={!possible}
      onClick={() => {
        wanted.current = to;
        loaded.reload();
      }}
    >
      {label}
    </button>
  );

  return (
    <Await loaded={loaded}>
      {({ index, items, total, more, problems }) => (
        <div class="stack">
          <Problem error={problems.join("\n")} />
          {items.length === 0 && problems.length === 0 && (
            <Empty icon="tasks" title={query.size > 0 ? "No task matches" : "No tasks yet"}>
              {query.size > 0 ? (
                <a href={link("tasks")}>Clear the filters.</a>
              ) : (
                <a href={link("chat")}>Start one in a chat.</a>
              )}
            </Empty>
          )}
          {items.length > 0 && (
            <ol class="card task-list" aria-label="Tasks">
              {items.map((item) => (
                <TaskRow key={`${item.agent} ${item.task.id}`} {...item} />
              ))}
            </ol>
          )}
          {items.length > 0 && (
            <nav class="row" aria-label="Pages">
              <span class="muted fill" role="status">
                {index * PAGE_SIZE + 1}–{index * PAGE_SIZE + items.length} of {total.toLocaleString("en")}
              </span>
              {pageButton("Newer", index - 1, index > 0)}
              {pageButton("Older", index + 1, more)}
            </nav>
          )}
        </div>
      )}
    </Await>
  );
}

export function TasksView({ fleet, route: { query } }: { fleet: Fleet; route: Route }) {
  const [round, setRound] = useState(0);
  const names = fleet.agents.map(({ name }) => name);
  function set(name: string, value: string) {
    const next = new URLSearchParams(query);
    if (value) next.set(name, value);
    else next.delete(name);
    location.assign(`${link("tasks")}?${next}`);
  }
  const filter = (label: string, name: string, options: (readonly [string, string])[]) => (
    <Select
      label={label}
      value={query.get(name) ?? ""}
      options={options}
      onPick={(value) => set(name, value)}
    />
  );
  const states = TASK_STATES.map(stateLabel).map((state) => [state, state.replace("-", " ")] as const);

  return (
    <div class="page">
      <PageHead title="Tasks" about="What you started, and what your agents passed on to each other.">
        {filter("Agent", "agent", [["", "All agents"], ...names.map((name) => [name, name] as const)])}
        {filter("State", "state", [["", "Any state"], ...states])}
        {filter("Updated", "hours", [...PERIODS])}
        {query.has("context") && (
          <button type="button" onClick={() => set("context", "")}>
            One conversation <Icon name="close" />
          </button>
        )}
        <button type="button" onClick={() => setRound(round + 1)}>
          Refresh
        </button>
      </PageHead>
      <TaskList
        key={`${round} ${query}`}
        agents={names.filter((name) => name === (query.get("agent") || name))}
        query={query}
      />
    </div>
  );
}
