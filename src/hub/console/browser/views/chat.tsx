import { useLayoutEffect, useRef, useState } from "hono/jsx/dom";
import { questionOf } from "../../../../base/protocol/metadata.ts";
import { isInterrupted, type Part, type Task } from "../../../../base/protocol/types.ts";
import type { AgentMember } from "../../members.ts";
import { newId, send } from "../data/a2a.ts";
import { type Fleet, listAll } from "../data/fleet.ts";
import { useLoad, useWork } from "../data/hooks.ts";
import { getJson } from "../data/http.ts";
import { link, type Route } from "../data/route.ts";
import { Await, Empty, Loading, Select } from "../parts/basics.tsx";
import { Composer } from "../parts/composer.tsx";
import { answer, takesFreeText } from "../parts/question.tsx";
import { TaskThread } from "../parts/task-thread.tsx";

const LAST_CHAT = "flotilla-chat";
const MOST_TASKS = 100;
/** Someone who has scrolled further up than this is reading, and is left there. */
const NEAR_END_PX = 80;

interface ChatProps {
  agent: AgentMember;
  contextId: string;
  onStateChange(): void;
}

function Conversation(props: ChatProps & { stored: Task[] }) {
  const { agent, contextId } = props;
  const [tasks, setTasks] = useState(props.stored);
  const box = useRef<HTMLTextAreaElement>(null);
  const log = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) requestAnimationFrame(() => log.current?.scrollTo(0, log.current.scrollHeight));
  }, [tasks]);

  function put(task: Task) {
    setTasks((all) => {
      const index = all.findIndex(({ id }) => id === task.id);
      return index < 0 ? [...all, task] : all.with(index, task);
    });
  }

  const waiting = tasks.findLast((task) => isInterrupted(task.status.state));
  const question = waiting && questionOf(waiting);
  const asking = question && takesFreeText(question) ? waiting : undefined;
  useWork(() => tasks !== props.stored && props.onStateChange(), [question?.id]);

  async function onSend(parts: Part[], messageId: string) {
    atEnd.current = true;
    if (asking) return put(await answer(agent.name, asking, parts, messageId));
    put(await send(agent.name, { messageId, contextId, parts }));
  }

  function onScroll({ target }: Event) {
    const { scrollHeight, scrollTop, clientHeight } = target as HTMLElement;
    atEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  }

  function suggest(text: string) {
    if (box.current) box.current.value = text;
    box.current?.focus();
  }

  const examples = [...new Set(agent.skills?.flatMap((skill) => skill.examples ?? []))].slice(0, 4);
  return (
    <>
      <div class="log" ref={log} onScroll={onScroll}>
        {tasks.length === 0 && (
          <Empty icon="chat" title={`Ask ${agent.name}`}>
            <p>{agent.description}</p>
            <div class="examples">
              {examples.map((text) => (
                <button key={text} type="button" onClick={() => suggest(text)}>
                  {text}
                </button>
              ))}
            </div>
          </Empty>
        )}
        {tasks.map((task) => (
          <TaskThread key={task.id} agent={agent.name} task={task} onChange={put} inChat />
        ))}
      </div>
      <Composer
        box={box}
        placeholder={asking ? "Answer the question" : `Message ${agent.name}`}
        schema={asking ? undefined : agent.inputSchema}
        onSend={onSend}
      />
    </>
  );
}

function Chat({ fleet, ...props }: ChatProps & { fleet: Fleet }) {
  const { agent, contextId } = props;
  const stored = useLoad(
    (signal) => {
      sessionStorage.setItem(LAST_CHAT, location.hash);
      return listAll(agent.name, { contextId, includeArtifacts: true }, signal, MOST_TASKS);
    },
    [agent.name, contextId],
  );
  return (
    <div class="chat">
      <header class="row">
        <h1>Chat</h1>
        <Select
          label="Agent"
          value={agent.name}
          options={fleet.agents.map(({ name }) => [name, name])}
          onPick={(name) => location.assign(link("chat", name))}
        />
        {stored.value?.more && (
          <a href={`${link("tasks")}?${new URLSearchParams({ agent: agent.name, context: contextId })}`}>
            Earlier
          </a>
        )}
        <a class="button push" href={link("chat", agent.name)}>
          New chat
        </a>
      </header>
      <Await loaded={stored}>{({ tasks }) => <Conversation {...props} stored={tasks.toReversed()} />}</Await>
    </div>
  );
}

/** Puts the conversation's id in the address before anything is sent, so that a reload always finds it. */
function Start({ fleet, name }: { fleet: Fleet; name?: string }) {
  useWork(
    async (signal) => {
      if (name) return location.replace(link("chat", name, newId()));
      const last = sessionStorage.getItem(LAST_CHAT);
      if (last && fleet.agents.some(({ name }) => last.startsWith(`${link("chat", name)}/`))) {
        return location.replace(last);
      }
      const card = await getJson<{ name: string }>("/.well-known/agent-card.json", { signal }).catch(
        () => {},
      );
      const front = fleet.agents.find(({ name }) => name === card?.name) ?? fleet.agents[0];
      if (front && !signal.aborted) location.replace(link("chat", front.name, newId()));
    },
    [name],
  );
  return <Loading />;
}

export function ChatView({
  fleet,
  route,
  onStateChange,
}: {
  fleet: Fleet;
  route: Route;
  onStateChange(): void;
}) {
  const [name, contextId] = route.names;
  const agent = fleet.agents.find((agent) => agent.name === name);
  if (fleet.agents.length === 0 || (name && !agent)) {
    return (
      <Empty icon="chat" title="No such agent">
        <a href={link("fleet")}>See which agents this key may call.</a>
      </Empty>
    );
  }
  if (!agent || !contextId) return <Start fleet={fleet} name={name} />;
  return <Chat key={`${name} ${contextId}`} {...{ fleet, agent, contextId, onStateChange }} />;
}
