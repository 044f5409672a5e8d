import { hasRole } from "../../base/protocol/caller.ts";
import type { ChatItem, ChatTurn, QuestionItem, ToolItem } from "../../base/protocol/chat.ts";
import type { Created, Entry } from "../../base/protocol/entries.ts";
import { flotillaOf, isDecision, type Question, questionOf } from "../../base/protocol/metadata.ts";
import { isActive, isTerminal, type Message, type Part } from "../../base/protocol/types.ts";
import { type Call, type Disclosure, ToolCalls } from "./tool-calls.ts";

export interface TranscriptListener {
  /** The item is new or has changed. `added` is the text that it has gained. */
  onItem(item: ChatItem, added?: string): void;
  /** Something that was shown has been taken back. */
  onRemoval(): void;
  onProgress(text: string): void;
}

type Of<Type> = Extract<Entry, { type: Type }>;

/** An artifact's items. `finished`: it came in chunks, and all of them have come. */
interface Shown {
  items: ChatItem[];
  name?: string;
  finished?: boolean;
}

/** A task's log, folded into turns. The same code reads a stored log and follows a live one. */
export class Transcript {
  readonly turns: ChatTurn[] = [];
  listener?: TranscriptListener;
  /** The question on show. */
  question?: QuestionItem;
  isHeld = false;
  /** An operator has had another task carry on from this one. */
  isRetried = false;
  readonly #created: Created;
  readonly #disclosure: Disclosure;
  readonly #calls: ToolCalls;
  readonly #tools = new Map<string, ToolItem>();
  readonly #artifacts = new Map<string, Shown>();
  #count = 0;

  constructor(created: Created, disclosure: Disclosure) {
    this.#created = created;
    this.#disclosure = disclosure;
    this.#calls = new ToolCalls(disclosure);
  }

  /** The last. Every log has one, from its second entry on. */
  get turn(): ChatTurn {
    return this.turns.at(-1) as ChatTurn;
  }

  apply(entry: Entry): void {
    if (entry.type === "artifact") this.#artifact(entry);
    else if (entry.type === "status") this.#status(entry);
    else if (entry.type === "message") this.#message(entry);
    else if (entry.type === "retried") this.isRetried = true;
    else {
      const call = this.#calls.apply(entry);
      if (call) this.#call(call);
    }
  }

  #message({ message: { messageId, parts }, answers, approved, by }: Of<"message">): void {
    if (answers !== undefined) this.#closeQuestion(approved);
    if (by !== undefined || approved !== undefined) return;
    this.#closeQuestion();
    const { id: taskId } = this.#created;
    this.turns.push({ taskId, message: { messageId, parts }, items: [], state: "TASK_STATE_WORKING" });
    this.#count = 0;
  }

  #artifact({ artifact, append, lastChunk }: Of<"artifact">): void {
    const { artifactId: id, name, parts } = artifact;
    const { withdrawn } = flotillaOf(artifact);
    let shown = this.#artifacts.get(id);
    if (!append || !shown) {
      // A model loop streams each turn under one id. What it said before a tool call stays in the chat.
      const saysMore = shown?.finished && !lastChunk;
      if (shown && !saysMore) this.#remove(shown.items);
      shown = { items: [], name };
      this.#artifacts.set(id, shown);
    }
    if (withdrawn) return;
    this.#show(shown, parts, append);
    shown.finished = append && lastChunk;
    if (lastChunk) this.#finishText(shown.items.at(-1));
  }

  #show({ items, name }: Shown, parts: Part[], append?: boolean): void {
    for (const [index, part] of parts.entries()) {
      const last = items.at(-1);
      const text = "text" in part ? part.text : undefined;
      if (text === "") continue;
      if (text !== undefined && append && index === 0 && last?.type === "text" && !last.done) {
        last.text += text;
        this.listener?.onItem(last, text);
        continue;
      }
      this.#finishText(last);
      const id = this.#nextId();
      const item: ChatItem =
        text === undefined ? { type: "part", id, part, name } : { type: "text", id, text };
      items.push(item);
      this.#add(item);
    }
  }

  #say(parts: Part[]): void {
    const shown: Shown = { items: [] };
    this.#show(shown, parts);
    this.#finishText(shown.items.at(-1));
  }

  #status(entry: Of<"status">): void {
    const { state, message } = entry;
    const { failure, held } = flotillaOf(message);
    const question = questionOf({ status: entry });
    this.#closeQuestion();
    this.isHeld = held !== undefined;
    Object.assign(this.turn, { state, failure });
    if (isActive(state)) {
      if (message) this.listener?.onProgress(message.parts.map(({ text }) => text ?? "").join(""));
    } else if (question && message) this.#ask(question, message);
    else if (isTerminal(state)) {
      this.#rest("failed");
      if (message && !failure) this.#say(message.parts);
    }
  }

  #ask(question: Question, message: Message): void {
    const { id, kind, text, action, options, freeText, schema, url, by, selfApproval } = question;
    const { id: taskId, caller } = this.#created;
    const isForStaff = by !== undefined && (!hasRole(caller, by) || selfApproval === false);
    // The text of a tool's approval quotes its arguments. Whoever decides must see them, and nobody else need.
    const isHidden = isForStaff && action && !this.#disclosure.shows(action.name);
    const details = isHidden ? {} : { text, action, options, freeText, schema, url };
    if (!isForStaff) this.#rest("paused");
    if (!isForStaff && !isDecision(question)) this.#say(message.parts);
    const answerer = isForStaff ? "staff" : "user";
    // With questions side by side, one may come on show a second time.
    const earlier = this.turn.items.find((item) => item.type === "question" && item.id === id);
    if (earlier) this.#remove([earlier]);
    this.question = { type: "question", id, taskId, kind, ...details, by: answerer, open: true };
    this.#add(this.question);
  }

  #closeQuestion(approved?: boolean): void {
    const { question } = this;
    this.question = undefined;
    if (question) this.#update(question, { open: false, approved });
  }

  #call({ key, ...call }: Call): void {
    const known = this.#tools.get(key);
    const item: ToolItem = Object.assign(known ?? { type: "tool" as const, id: this.#nextId() }, call);
    if (call.state === "running") this.#tools.set(key, item);
    else this.#tools.delete(key);
    if (known) this.listener?.onItem(item);
    else this.#add(item);
  }

  /** Clients take a turn for unfinished while any of its items is. */
  #rest(state: ToolItem["state"]): void {
    for (const item of this.turn.items) this.#finishText(item);
    for (const tool of this.#tools.values()) this.#update(tool, { state });
    this.#tools.clear();
  }

  #finishText(item: ChatItem | undefined): void {
    if (item?.type === "text" && !item.done) this.#update(item, { done: true });
  }

  #update<Item extends ChatItem>(item: Item, change: Partial<Item>): void {
    Object.assign(item, change);
    this.listener?.onItem(item);
  }

  #add(item: ChatItem): void {
    this.turn.items.push(item);
    this.listener?.onItem(item, item.type === "text" ? item.text : undefined);
  }

  #remove(items: ChatItem[]): void {
    if (items.length === 0) return;
    for (const turn of this.turns) turn.items = turn.items.filter((item) => !items.includes(item));
    this.listener?.onRemoval();
  }

  #nextId(): string {
    return `${this.#created.id}-${this.turns.length}-${++this.#count}`;
  }
}
