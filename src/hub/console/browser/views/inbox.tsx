import { useState } from "hono/jsx/dom";
import { flotillaOf, questionOf } from "../../../../base/protocol/metadata.ts";
import type { DeadLetter } from "../../../../base/protocol/operations.ts";
import { count } from "../../../../kernel/trace/format.ts";
import { type AgentTask, type Fleet, fromEach, type Waiting } from "../data/fleet.ts";
import { useAction, useLoad } from "../data/hooks.ts";
import { getJson, pathOf, request } from "../data/http.ts";
import { link } from "../data/route.ts";
import { Ago, Await, Empty, PageHead, Problem } from "../parts/basics.tsx";
import { QuestionCard } from "../parts/question.tsx";

function Asked({ agent, task, isOpen, onAnswered }: AgentTask & { isOpen: boolean; onAnswered(): void }) {
  return (
    <li class="card stack tight">
      <p class="row">
        <a class="title fill" href={link("tasks", agent, task.id)}>
          {flotillaOf(task).title || task.id}
        </a>
        <span class="muted">
          {!isOpen && <strong role="status">Settled</strong>}
          {isOpen && <Ago time={task.status.timestamp} />} · {agent}
        </span>
      </p>
      <fieldset class="bare" disabled={!isOpen}>
        <QuestionCard agent={agent} task={task} onAnswered={onAnswered} />
      </fieldset>
    </li>
  );
}

function Letter({ agent, letter }: { agent: string; letter: DeadLetter }) {
  const [replayed, setReplayed] = useState(false);
  const { busy, error, run } = useAction();
  async function replay() {
    const path = pathOf("agents", agent, "dead-letters", letter.taskId, letter.configId, "replay");
    await request(path, { method: "POST" });
    setReplayed(true);
  }
  return (
    <li class="card stack tight">
      <p class="row">
        <code class="fill">{letter.url}</code>
        {replayed ? (
          <span class="badge completed" role="status">
            queued again
          </span>
        ) : (
          <button type="button" aria-disabled={busy} onClick={() => run(replay)}>
            Replay
          </button>
        )}
      </p>
      <p class="plain">{letter.lastError}</p>
      <p class="muted">
        <a href={link("tasks", agent, letter.taskId)}>A task of {agent}</a> ·{" "}
        {count(letter.attempts, "attempt")} · first failed <Ago time={letter.failingSince} />
      </p>
      <Problem error={error} />
    </li>
  );
}

function DeadLetters({ fleet }: { fleet: Fleet }) {
  const loaded = useLoad(
    (signal) =>
      fromEach(fleet.agents, async (agent) => {
        const path = pathOf("agents", agent, "dead-letters");
        const { deadLetters } = await getJson<{ deadLetters: DeadLetter[] }>(path, { signal });
        return deadLetters.map((letter) => ({ agent, letter }));
      }),
    [],
  );
  return (
    <section class="stack tight" aria-label="Dead letters">
      <h2>Dead letters</h2>
      <p class="muted">Notifications that a webhook kept refusing until the retries ran out.</p>
      <Await loaded={loaded}>
        {({ items, problems }) => (
          <ul class="stack tight">
            {problems.length > 0 && <Problem error={problems.join("\n")} retry={loaded.reload} />}
            {items.length + problems.length === 0 && <li class="card muted">There are none.</li>}
            {items.map((item) => (
              <Letter key={`${item.letter.taskId} ${item.letter.configId}`} {...item} />
            ))}
          </ul>
        )}
      </Await>
    </section>
  );
}

export function InboxView(props: { fleet: Fleet; waiting: Waiting; onAnswered(): void }) {
  const { problems, more } = props.waiting;
  const [answered, setAnswered] = useState<string[]>([]);
  const keyOf = ({ task }: AgentTask) => `${task.id} ${questionOf(task)?.id}`;
  const open = new Set(props.waiting.items.map(keyOf).filter((key) => !answered.includes(key)));
  // A card keeps its place until the view is left, so that no other slides under the pointer.
  const [shown] = useState(() => new Map<string, AgentTask>());
  for (const item of props.waiting.items) shown.set(keyOf(item), item);
  const items = [...shown.values()];
  function done(item: AgentTask) {
    setAnswered((keys) => [...keys, keyOf(item)]);
    props.onAnswered();
  }
  return (
    <div class="page narrow">
      <PageHead title="Inbox" about="Everything that waits for you, oldest first." />
      <Problem error={problems.join("\n")} />
      {items.length === 0 ? (
        <Empty icon="inbox" title="Nothing is waiting">
          Questions and requests for approval show up here.
        </Empty>
      ) : (
        <ul class="stack" aria-label="Waiting">
          {items.map((item) => (
            <Asked key={keyOf(item)} {...item} isOpen={open.has(keyOf(item))} onAnswered={() => done(item)} />
          ))}
        </ul>
      )}
      {more && (
        <a href={`${link("tasks")}?state=input-required`}>
          More are waiting than fit here. See them all under Tasks.
        </a>
      )}
      <DeadLetters fleet={props.fleet} />
    </div>
  );
}
