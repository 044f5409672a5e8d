// A conversation as a chat shows it, in no protocol's terms. A shard reads it from the logs, and nothing stores it.
import type { Failure } from "../core/errors.ts";
import type { Question } from "./metadata.ts";
import type { Message, Part, TaskState } from "./types.ts";

/** In an event, `text` is added to what came before under the same id. */
export type TextItem = { type: "text"; id: string; text: string; done?: true };

/** A file or data. `name` is its artifact's. */
export type PartItem = { type: "part"; id: string; part: Part; name?: string };

/** A call of a tool, a skill or another agent. `paused`: it waits for the user, and goes on as a new item. */
export type ToolItem = {
  type: "tool";
  id: string;
  name: string;
  state: "running" | "paused" | "done" | "failed";
  input?: unknown;
  output?: unknown;
};

export type QuestionItem = Pick<
  Question,
  "id" | "kind" | "action" | "options" | "freeText" | "schema" | "url"
> & {
  type: "question";
  taskId: string;
  text?: string;
  /** Who answers it. */
  by: "user" | "staff";
  open: boolean;
  /** Absent where that was decided at another task, or not at all. */
  approved?: boolean;
};

export type ChatItem = TextItem | PartItem | ToolItem | QuestionItem;

export type Standing = { state: TaskState; failure?: Pick<Failure, "code" | "message" | "next"> };

/** One message of the user's, and what came of it until their next. A decision is not a message. */
export interface ChatTurn extends Standing {
  taskId: string;
  message: Pick<Message, "messageId" | "parts">;
  items: ChatItem[];
}

/**
 * A stream opens with `start` or `snapshot`, and is whole if it ends with `end`. An item that comes again is an
 * update. A snapshot replaces all that was shown of its turns, and the last of them is the one that is followed.
 */
export type ChatEvent =
  | { type: "start"; taskId: string; messageId: string }
  | { type: "snapshot"; turns: ChatTurn[] }
  | ChatItem
  | { type: "progress"; text: string }
  | ({ type: "end" } & Partial<Standing>);

export interface ChatRequest {
  contextId: string;
  /** Without one, the stream follows the task `taskId`, or else the conversation's latest. */
  message?: Message;
  taskId?: string;
  /** A snapshot holds the earlier turns too. */
  withHistory?: boolean;
  /** Open with a snapshot, even for a message that begins a turn. */
  withSnapshot?: boolean;
  /** How long the stream stays open while staff decide or the task is held. */
  waitMs: number;
}

export interface ChatOperations {
  /** The turns of the conversation's `last` tasks, oldest first. */
  ReadChat: [{ contextId: string; last?: number }, { turns: ChatTurn[] }];
  /** Cancels the conversation's last task, and any that are at work ahead of it. */
  StopChat: [{ contextId: string }, { canceled: string[] }];
}
