// Lists tool servers over their bindings, without importing the MCP SDK.
import type { Env } from "../../base/core/env.ts";
import { boundNames, requireBinding } from "../../base/fleet/bindings.ts";
import type { Caller } from "../../base/protocol/caller.ts";
import type { ToolServerDescription } from "./types.ts";
import { CONTEXT_HEADER, DESCRIBE_URL, encodeContext } from "./wire.ts";

/** Every tool server that this caller may call from outside. One that is down is left out. */
export async function listToolServers(env: Env, caller: Caller): Promise<ToolServerDescription[]> {
  const headers = { [CONTEXT_HEADER]: encodeContext({ caller }) };
  const found = await Promise.allSettled(
    boundNames(env, "TOOLS").map(async (name) => {
      const response = await requireBinding(env, "TOOLS", name).fetch(DESCRIBE_URL, { headers });
      const description = await response.json<ToolServerDescription>();
      return response.ok && { ...description, name };
    }),
  );
  return found.flatMap((result) => (result.status === "fulfilled" && result.value) || []);
}
