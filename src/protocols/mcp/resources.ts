import { Buffer } from "node:buffer";
import {
  type InputRequiredResult,
  isInputRequiredResult,
  type ListResourcesResult,
  type ListResourceTemplatesResult,
  type ReadResourceResult,
  ResourceNotFoundError,
  type UriTemplate,
} from "@modelcontextprotocol/server";
import { toJson } from "../../base/core/json.ts";
import type { Sendable } from "../../base/protocol/content.ts";
import type { Offerings } from "./catalog.ts";
import type { Call } from "./types.ts";

export async function listResources({ resources }: Offerings, call: Call): Promise<ListResourcesResult> {
  const lists = [...resources].map(async ([name, { uri, title, description, mimeType, template, list }]) => {
    if (!template) return [{ name, uri, title, description, mimeType }];
    return ((await list?.(call)) ?? []).map((listed) => ({ mimeType, ...listed }));
  });
  return { resources: (await Promise.all(lists)).flat() };
}

export function listTemplates({ resources }: Offerings): ListResourceTemplatesResult {
  return {
    resourceTemplates: [...resources].flatMap(([name, { uri, title, description, mimeType, template }]) =>
      template ? { name, uriTemplate: uri, title, description, mimeType } : [],
    ),
  };
}

export async function readResource(
  { resources }: Offerings,
  uri: string,
  call: Call,
): Promise<ReadResourceResult | InputRequiredResult> {
  const all = [...resources.values()];
  const resource =
    all.find((entry) => !entry.template && entry.uri === uri) ??
    all.find(({ template }) => template?.match(uri));
  const variables = resource?.template ? variablesOf(resource.template, uri) : {};
  const value = await resource?.read(variables, call);
  if (value === undefined || value === null) throw new ResourceNotFoundError(uri);
  if (isInputRequiredResult(value)) return value;
  return { contents: [contentsOf(uri, value, resource?.mimeType)] };
}

/** The SDK leaves variables percent-encoded. */
export function variablesOf(template: UriTemplate, uri: string): Record<string, string> {
  try {
    const entries = Object.entries(template.match(uri) ?? {});
    return Object.fromEntries(entries.map(([name, value]) => [name, decodeURIComponent(String(value))]));
  } catch {
    throw new ResourceNotFoundError(uri);
  }
}

function contentsOf(uri: string, value: Sendable, mimeType: string | undefined) {
  if (typeof value === "string") return { uri, mimeType: mimeType ?? "text/plain", text: value };
  if (value instanceof Uint8Array || value instanceof ArrayBuffer) {
    const blob = Buffer.from(new Uint8Array(value)).toString("base64");
    return { uri, mimeType: mimeType ?? "application/octet-stream", blob };
  }
  return {
    uri,
    mimeType: mimeType ?? "application/json",
    text: JSON.stringify(toJson(value, "The resource")),
  };
}
