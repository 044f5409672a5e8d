import type {
  InputRequiredResult,
  Resource as ListedResource,
  PromptMessage,
  ServerContext,
  StandardSchemaV1,
  ToolAnnotations,
} from "@modelcontextprotocol/server";
import type { Env } from "../../base/core/env.ts";
import type { Access, Caller } from "../../base/protocol/caller.ts";
import type { Sendable } from "../../base/protocol/content.ts";

type Awaitable<T> = T | Promise<T>;
type Arguments = Record<string, unknown>;

/** What every handler is given. */
export interface Call {
  readonly env: Env;
  /** Whoever started the work, also when an agent makes the call for them. */
  readonly caller: Caller;
  /** Whether a Worker of the fleet made the call. The hub never counts as one. */
  readonly sibling: boolean;
  /** The agents that the work passed through, the one that called last. */
  readonly chain: readonly string[];
  readonly traceparent?: string;
  readonly signal: AbortSignal;
  /** Reaches a client that asked for progress. `progress` must grow from one report to the next. */
  progress(progress: number, total?: number, message?: string): Promise<void>;
  /** The MCP SDK's own view of the request: `_meta`, `log`, `inputResponses`, `requestState`. */
  readonly mcp: ServerContext["mcpReq"];
}

export interface ToolCall<Result = unknown> extends Call {
  /** The same for every attempt at one call, and for no other caller or tool. Random if none was sent. */
  readonly idempotencyKey: string;
  /**
   * For a tool with `deduplicate: { d1 }`. Runs `writes` and records `result` under the key in one
   * transaction, and gives `result` back. If it throws, return or throw as you like: a key that turns
   * out to be recorded is answered from its record.
   */
  commit(writes: D1PreparedStatement[], result: Result): Promise<Result>;
}

interface Described {
  description: string;
  title?: string;
  /** `siblings` hides it from everyone outside the fleet. */
  access?: "siblings";
}

export interface Tool<Input = never, Result = unknown> extends Described {
  input?: StandardSchemaV1<unknown, unknown>;
  output?: StandardSchemaV1<unknown, unknown>;
  annotations?: ToolAnnotations;
  /**
   * Promises agents that a call can be repeated under its key. With `d1`, the name of a D1 binding, `run`
   * must make every change through `commit`. With `"handler"`, `run` sees to it, as by handing
   * `idempotencyKey` to an API that honours one.
   */
  deduplicate?: { d1: string } | "handler";
  run(input: Input, call: ToolCall<Result>): Awaitable<Result | InputRequiredResult>;
}

/** Ties the types of `run` to the schemas. */
export function tool<Input = Arguments, Result = unknown>(
  definition: Tool<Input, NoInfer<Result>> & {
    input?: StandardSchemaV1<unknown, Input>;
    output?: StandardSchemaV1<Result, unknown>;
  },
): Tool {
  return definition;
}

/** Suggestions for what has been typed. `filled` holds the arguments that are already chosen. */
export type Completer<Context = Call> = (
  typed: string,
  call: Context,
  filled: Record<string, string>,
) => Awaitable<string[]>;

export interface Resource extends Described {
  /** A URI, or an RFC 6570 template such as `order://{id}`. */
  uri: string;
  mimeType?: string;
  /** Text, bytes or a JSON value. `null` or `undefined` means that there is no such resource. */
  read(variables: Record<string, string>, call: Call): Awaitable<Sendable | null | undefined>;
  /** The resources that a template stands for. */
  list?(call: Call): Awaitable<ListedResource[]>;
  complete?: Record<string, Completer>;
}

export interface Prompt<Input = never, Context = Call> extends Described {
  /** An object of strings. */
  input?: StandardSchemaV1<unknown, unknown>;
  complete?: Record<string, Completer<Context>>;
  /** Text becomes one user message. */
  get(input: Input, call: Context): Awaitable<string | PromptMessage[] | InputRequiredResult>;
}

/** Ties the type of `get` to the schema. */
export function prompt<Input = Arguments>(
  definition: Prompt<Input> & { input?: StandardSchemaV1<unknown, Input> },
): Prompt {
  return definition;
}

export interface ToolServerDefinition {
  name: string;
  description: string;
  version?: string;
  /** Who may call it from outside the fleet: key holders (the default), anyone, or nobody. */
  access?: Access;
  tools?: Record<string, Tool>;
  resources?: Record<string, Resource>;
  prompts?: Record<string, Prompt>;
  /** Checks the `requestState` that a client echoes, and gives what handlers read. A throw refuses it. */
  verifyRequestState?(state: string, call: Call): unknown;
}

/** A tool server as one outsider sees it. */
export interface ToolServerDescription {
  name: string;
  description: string;
  version: string;
  access: Access;
  tools: { name: string; description: string; annotations?: ToolAnnotations }[];
  resources: { name: string; description: string; uri: string }[];
  prompts: { name: string; description: string }[];
}

/** Who a request is from, once that is settled. */
export type Visitor = Pick<Call, "env" | "caller" | "sibling" | "chain" | "traceparent">;
