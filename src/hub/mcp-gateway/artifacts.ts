// Artifacts as resources.
import {
  type ListResourcesResult,
  type ListResourceTemplatesResult,
  type ReadResourceResult,
  ResourceNotFoundError,
  UriTemplate,
} from "@modelcontextprotocol/server";
import { hasCode } from "../../base/core/errors.ts";
import { mediaTypeOf } from "../../base/protocol/content.ts";
import type { Part } from "../../base/protocol/types.ts";
import { invalidParams } from "../../protocols/mcp/prompts.ts";
import { variablesOf } from "../../protocols/mcp/resources.ts";
import type { FleetView } from "./fleet.ts";
import { artifactUri, taskUri } from "./results.ts";

/** Each costs two calls over a binding, and one request may make only 32. */
const AGENTS_A_PAGE = 12;
const TASKS_AN_AGENT = 10;

const TASK = new UriTemplate("flotilla://tasks/{agent}/{task}");
const ARTIFACT = new UriTemplate(`${TASK}/artifacts/{artifact}`);

export const TEMPLATES: ListResourceTemplatesResult = {
  resourceTemplates: [
    { name: "task", uriTemplate: String(TASK), description: "All the artifacts of one of your tasks." },
    { name: "artifact", uriTemplate: String(ARTIFACT), description: "One artifact of one of your tasks." },
  ],
};

/** The latest completed tasks. Listing each artifact would mean loading them all. */
export async function listResults(fleet: FleetView, cursor = "0"): Promise<ListResourcesResult> {
  if (!/^\d+$/.test(cursor)) throw invalidParams("cursor: it is not one that this server gave out.");
  if (fleet.caller.stranger) return { resources: [] };
  const end = Number(cursor) + AGENTS_A_PAGE;
  const agents = await fleet.list(fleet.names.slice(Number(cursor), end));
  const lists = await Promise.allSettled(
    agents.map(async ({ name: agent }) => {
      const query = { status: "TASK_STATE_COMPLETED", pageSize: TASKS_AN_AGENT, historyLength: 0 } as const;
      const { tasks } = await fleet.client(agent).call("ListTasks", query);
      return tasks.map((task) => ({
        uri: taskUri({ agent, task }),
        name: `${agent}, ${task.status.timestamp}`,
      }));
    }),
  );
  return {
    resources: lists.flatMap((list) => (list.status === "fulfilled" ? list.value : [])),
    nextCursor: end < fleet.names.length ? String(end) : undefined,
  };
}

function contentsOf(uri: string, part: Part) {
  if (part.url !== undefined) return { uri, mimeType: "text/uri-list", text: part.url };
  const mimeType = mediaTypeOf(part);
  if (part.raw !== undefined) return { uri, mimeType, blob: part.raw };
  return { uri, mimeType, text: part.text ?? JSON.stringify(part.data ?? null) };
}

export async function readResult(fleet: FleetView, uri: string): Promise<ReadResourceResult> {
  const { agent, task, artifact: wanted } = variablesOf(ARTIFACT.match(uri) ? ARTIFACT : TASK, uri);
  const found = await fleet.open(`${agent ?? ""}/${task}`).catch((error) => {
    throw hasCode(error, "task_not_found") ? new ResourceNotFoundError(uri) : error;
  });
  const contents = (found.task.artifacts ?? [])
    .filter(({ artifactId }) => wanted === undefined || artifactId === wanted)
    .flatMap((artifact) => artifact.parts.map((part) => contentsOf(artifactUri(found, artifact), part)));
  if (contents.length > 0) return { contents };
  if (wanted !== undefined) throw new ResourceNotFoundError(uri);
  // A task that answered with a plain message.
  return {
    contents: (found.task.status.message?.parts ?? [{ text: "" }]).map((part) => contentsOf(uri, part)),
  };
}
