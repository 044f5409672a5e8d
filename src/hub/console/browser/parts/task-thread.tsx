import { flotillaOf, questionOf } from "../../../../base/protocol/metadata.ts";
import { isActive, isTerminal, type Message, type Task } from "../../../../base/protocol/types.ts";
import { count } from "../../../../kernel/trace/format.ts";
import { call } from "../data/a2a.ts";
import { useFollow } from "../data/follow.ts";
import { useAction } from "../data/hooks.ts";
import { link } from "../data/route.ts";
import { Problem, StateBadge } from "./basics.tsx";
import { ArtifactView, Parts } from "./content.tsx";
import { QuestionCard } from "./question.tsx";

function Said({ message }: { message: Message }) {
  const mine = message.role === "ROLE_USER";
  return (
    <div class={mine ? "said mine" : "said"}>
      <Parts parts={message.parts} plain={mine || flotillaOf(message).question !== undefined} />
    </div>
  );
}

/** One task as a conversation, kept live. `inChat`: it stands among others, above a composer. */
export function TaskThread(props: {
  agent: string;
  task: Task;
  onChange(task: Task): void;
  inChat?: boolean;
}) {
  const { agent, task, onChange, inChat } = props;
  const { state, message } = task.status;
  const lost = useFollow(agent, task, onChange);
  const cancel = useAction();
  const { failure } = flotillaOf(message);
  const question = questionOf(task);
  const tokens = flotillaOf(task).usage?.tokens;
  const earlier = task.history?.filter(({ messageId }) => messageId !== message?.messageId);

  return (
    <article class="exchange stack">
      {earlier?.map((said) => (
        <Said key={said.messageId} message={said} />
      ))}
      {task.artifacts?.map((artifact) => (
        <ArtifactView key={artifact.artifactId} artifact={artifact} />
      ))}
      {question && (
        <QuestionCard key={question.id} agent={agent} task={task} onAnswered={onChange} composer={inChat} />
      )}
      {failure && (
        <div class="notice bad">
          <span>
            {failure.message} {failure.next}
          </span>
          <code>{failure.code}</code>
        </div>
      )}
      {message && !isActive(state) && !question && !failure && <Said message={message} />}
      <Problem error={cancel.error ?? (lost && `${lost.message} Trying again…`)} />
      <footer class="row muted">
        <span class="row" role="status">
          <StateBadge state={state} />
          {isActive(state) && message?.parts.map((part) => part.text).join(" ")}
        </span>
        {Boolean(tokens) && <span>{count(tokens ?? 0, "token")}</span>}
        {inChat && <a href={link("tasks", agent, task.id)}>Trace</a>}
        {!isTerminal(state) && (
          <button
            type="button"
            class="quiet small"
            aria-disabled={cancel.busy}
            onClick={() => cancel.run(async () => onChange(await call(agent, "CancelTask", { id: task.id })))}
          >
            Cancel task
          </button>
        )}
      </footer>
    </article>
  );
}
