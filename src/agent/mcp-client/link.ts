import type { FetchLike } from "@modelcontextprotocol/client";
import { RoundedNumbers } from "../../base/core/exact-numbers.ts";
import { digest } from "../../base/core/hash.ts";
import { requireBinding } from "../../base/fleet/bindings.ts";
import { checkUrl } from "../../base/net/guard.ts";
import { type KernelStep, kernelOf } from "../../kernel/run/internal.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { CONTEXT_HEADER, encodeContext, TOOLS_URL } from "../../protocols/mcp/wire.ts";
import { type Definition, secretOf, urlOf } from "./definition.ts";
import { type Memo, memoFor } from "./memo.ts";

/** One step's way to one server. */
export interface Link {
  server: Definition;
  task: TaskContext;
  step: KernelStep;
  url: URL;
  headers: Headers;
  fetch: FetchLike;
  /** The caller's own. */
  memo: Memo;
  /** That of all callers whom the server cannot tell apart, or to whom it offers the same. */
  commonMemo: Memo;
  /** Those in the server's answers. */
  rounded: RoundedNumbers;
}

/** Progress reports can keep a call alive for this long. */
function longestCallMs({ timeoutMs }: Definition): number {
  return Math.max(15 * 60_000, 2 * timeoutMs);
}

export function toolStep<T>(
  server: Definition,
  task: TaskContext,
  name: string,
  input: unknown,
  work: (link: Link) => Promise<T>,
): Promise<T> {
  return kernelOf(task).step(
    name,
    (step) => {
      step.annotate({ "flotilla.mcp.server": server.name });
      return work(linkTo(server, task, step));
    },
    { kind: "tool", input, timeoutMs: longestCallMs(server) },
  );
}

function linkTo(server: Definition, task: TaskContext, step: KernelStep): Link {
  const { env, caller } = task;
  // Strangers share one id, and a person's sign-in belongs to one conversation.
  const owner = [caller, caller.stranger && task.id, server.oauth?.redirectUrl && task.contextId];
  const link = (url: URL, headers: Headers, fetch: FetchLike, credentials: unknown): Link => {
    const key = digest(JSON.stringify([server.name, url, credentials]));
    const memo = memoFor(`${key} ${digest(JSON.stringify(owner))}`);
    // With OAuth, no two owners have the same token.
    const commonMemo = server.oauth ? memo : memoFor(key);
    return { server, task, step, url, headers, fetch, memo, commonMemo, rounded: new RoundedNumbers() };
  };

  if (server.url === undefined) {
    const binding = requireBinding(env, "TOOLS", server.name);
    const headers = new Headers({ [CONTEXT_HEADER]: encodeContext(step.context) });
    // What a tool server offers depends on the caller's roles alone.
    const credentials = [task.agent, caller.roles];
    return link(new URL(TOOLS_URL), headers, (url, init) => binding.fetch(url, init), credentials);
  }

  const headers = new Headers(server.headers?.(env));
  if (server.token) headers.set("authorization", `Bearer ${secretOf(server, env, server.token)}`);
  const url = checkUrl(urlOf(server, env, server.url, "url"), env);
  // The SDK follows a redirect only within the origin that has just been checked.
  return link(url, headers, (url, init) => fetch(url, init), [[...headers], server.oauth]);
}
