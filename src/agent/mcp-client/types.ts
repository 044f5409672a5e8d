import type { Prompt, Resource, ResourceTemplateType } from "@modelcontextprotocol/client";
import type { Env } from "../../base/core/env.ts";
import type { Content } from "../../base/protocol/content.ts";
import type { Metadata } from "../../base/protocol/types.ts";
import type { InputFor, Known, Lookup, OrAnyName } from "../../kernel/run/names.ts";
import type { TaskContext } from "../../kernel/run/types.ts";

export interface ServerOptions {
  /** How long a request may go without an answer or a progress report; 60 s by default. */
  timeoutMs?: number;
  /** Requests in flight at once, from all the tasks in one isolate; 16 by default. */
  concurrency?: number;
}

export interface RemoteServerOptions extends ServerOptions {
  /** What traces, questions and models call it. */
  name: string;
  url: string | ((env: Env) => string | undefined);
  /** The name of the secret that holds a bearer token. */
  token?: string;
  headers?: (env: Env) => Record<string, string>;
  oauth?: OAuthOptions;
  /** For a 2025 server that asks its questions on the standalone stream. Each call then has its own session. */
  listen?: boolean;
}

export interface OAuthOptions {
  /** Where a person lands after signing in. Without it the agent signs in as itself, with `clientSecret`. */
  redirectUrl?: string | ((env: Env) => string | undefined);
  /** Absent: the client registers itself, or goes by `clientMetadataUrl`. */
  clientId?: string;
  /** The name of the secret that holds it. */
  clientSecret?: string;
  /** The authorization server that issued `clientId`. No other is shown the secret. */
  issuer?: string;
  clientMetadataUrl?: string;
  /** Asked for when the server names none. */
  scope?: string;
}

export interface McpTool {
  name: string;
  title?: string;
  description?: string;
  /** JSON Schema, exactly as it was served. */
  inputSchema: Metadata;
  outputSchema?: Metadata;
  readOnly: boolean;
  /** Only if the server says so. */
  destructive: boolean;
  /** Read-only, idempotent or deduplicated by key: a call that was cut off is simply made again. */
  repeatable: boolean;
}

export interface CallOptions extends Pick<ServerOptions, "timeoutMs"> {
  /** Asks the server even if this task has just made the same read-only call. */
  fresh?: boolean;
  /** With `false`, a call that was cut off is not made again on the strength of the server's hints. */
  repeatable?: boolean;
  /** May fill in a form that the server sends. If it gives nothing that fits, the caller is asked. */
  onQuestion?(question: { text: string; schema: Metadata }): object | undefined;
}

/** The tools of the fleet's server `Name`, by their names. */
export type ToolsOf<Name> = Name extends keyof Flotilla.ToolServers
  ? Flotilla.ToolServers[Name] extends { "~tools"?: infer Tools }
    ? Tools
    : unknown
  : unknown;

/** The arguments may be left out if the tool needs none. */
type CallRest<Input> =
  Record<never, never> extends Input
    ? [args?: Input, options?: CallOptions]
    : [args: Input, options?: CallOptions];

/** Each method is one step of the task. */
export interface McpServer<Name extends string = string> {
  readonly name: Name;
  tools(task: TaskContext): Promise<McpTool[]>;
  /** Throws `tool_error`, with the tool's own words, if the tool reports a failure. */
  call<Data = never, Tool extends string = never>(
    task: TaskContext,
    tool: Known<Tool, OrAnyName<keyof ToolsOf<Name>>>,
    ...rest: CallRest<InputFor<ToolsOf<Name>, Tool, object>>
  ): Promise<Content<NoInfer<Data | Lookup<ToolsOf<Name>, Tool, "data">>>>;
  resources(task: TaskContext): Promise<Resource[]>;
  resourceTemplates(task: TaskContext): Promise<ResourceTemplateType[]>;
  read(task: TaskContext, uri: string): Promise<Content>;
  prompts(task: TaskContext): Promise<Prompt[]>;
  prompt(
    task: TaskContext,
    name: string,
    args?: Record<string, string>,
  ): Promise<{ role: "user" | "assistant"; content: Content }[]>;
}
