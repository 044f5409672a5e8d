import { isDecision, type Question, questionOf } from "../../../../base/protocol/metadata.ts";
import type { Part, Task } from "../../../../base/protocol/types.ts";
import { newId, send } from "../data/a2a.ts";
import { useAction } from "../data/hooks.ts";
import { Json, OutsideLink, Problem } from "./basics.tsx";
import { SchemaForm } from "./schema-form.tsx";

const HEADINGS: Record<Question["kind"], string> = {
  approval: "Approval needed",
  budget: "Budget used up",
  input: "Question",
  auth: "Sign-in needed",
};

export function takesFreeText({ kind, options, schema }: Question): boolean {
  return kind === "input" && !options && !schema;
}

/** Names the question that was shown, so that the answer cannot count for one that came after it. */
export function answer(agent: string, task: Task, parts: Part[], messageId = newId()): Promise<Task> {
  const metadata = { flotilla: { answers: questionOf(task)?.id } };
  return send(agent, { messageId, taskId: task.id, contextId: task.contextId, parts, metadata });
}

/** `composer`: the page has a box of its own in which free text is answered. */
export function QuestionCard(props: {
  agent: string;
  task: Task;
  onAnswered(task: Task): void;
  composer?: boolean;
}) {
  const { busy, error, run } = useAction();
  const question = questionOf(props.task);
  if (!question) return null;
  const { kind, text, action, options, schema, url } = question;
  const reply = async (part: Part) => props.onAnswered(await answer(props.agent, props.task, [part]));
  const choice = (label: string, text: string, look?: string) => (
    <button
      key={text}
      type="button"
      class={look}
      aria-disabled={busy}
      // The second click of a double click would land on whichever question has taken this one's place.
      onClick={({ detail }: MouseEvent) => detail < 2 && run(() => reply({ text }))}
    >
      {label}
    </button>
  );

  function controls() {
    if (!question) return null;
    if (isDecision(question))
      return <div class="row">{[choice("Approve", "approve", "primary"), choice("Deny", "deny")]}</div>;
    if (options) return <div class="row">{options.map((option) => choice(option, option))}</div>;
    if (schema) return <SchemaForm schema={schema} action="Answer" onSubmit={(data) => reply({ data })} />;
    if (kind === "auth" && url) return <div class="row">{choice("I have signed in", "done")}</div>;
    if (props.composer && takesFreeText(question)) return null;
    const field = { type: "string", title: "Your answer" };
    return <SchemaForm schema={field} action="Answer" onSubmit={(text) => reply({ text: String(text) })} />;
  }

  return (
    <section class="question stack tight" aria-label={HEADINGS[kind]}>
      <p class="eyebrow">{HEADINGS[kind]}</p>
      <p class="plain">{text}</p>
      {action && (
        <div class="action">
          <code>{action.name}</code>
          {action.arguments !== undefined && <Json value={action.arguments} />}
        </div>
      )}
      {url && <OutsideLink href={url}>{url}</OutsideLink>}
      {controls()}
      <Problem error={error} />
    </section>
  );
}
