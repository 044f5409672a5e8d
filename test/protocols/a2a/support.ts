import { randomUUID } from "node:crypto";
import { SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import { labWorker } from "../../lab/lab.ts";

/** A fixture agent for `startFleet`. `definition` goes to `defineAgent`, and `worker` to the fleet. */
export function agent(name: string, definition: object = {}, worker: object = {}) {
  return labWorker(name, new URL("fixtures/agent.ts", import.meta.url), { options: definition, ...worker });
}

export const DIALECTS = [
  { version: "1.0", binding: "JSONRPC" },
  { version: "1.0", binding: "HTTP+JSON" },
  { version: "0.3", binding: "JSONRPC" },
  { version: "0.3", binding: "HTTP+JSON" },
];

export function fetchAs(key?: string): typeof fetch {
  return (url, init) => {
    const headers = new Headers(init?.headers);
    if (key) headers.set("authorization", `Bearer ${key}`);
    return fetch(url, { ...init, headers });
  };
}

/** The official 1.x client, held to one of the interfaces on the agent's card. */
export async function officialClient(
  base: string,
  key: string | undefined,
  { version, binding } = DIALECTS[0],
) {
  const card = await (await fetch(`${base}/.well-known/agent-card.json?A2A-Version=1.0`)).json();
  const supportedInterfaces = card.supportedInterfaces.filter(
    (offer) => offer.protocolVersion === version && offer.protocolBinding === binding,
  );
  const options = { fetchImpl: fetchAs(key), legacyCompat: { enabled: true } };
  const factory = new ClientFactory({
    transports: [new JsonRpcTransportFactory(options), new RestTransportFactory(options)],
  });
  return factory.createFromAgentCard({ ...card, supportedInterfaces });
}

export function message(text: string, fields: object = {}) {
  return { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], ...fields };
}

export function sendRequest(text: string, fields: object = {}, configuration: object = {}) {
  return SendMessageRequest.fromJSON({ message: message(text, fields), configuration });
}

/** A raw request. A string body is sent as it is. */
export async function http(url: string, { key, version = "1.0", method, body, headers = {} }) {
  const response = await fetchAs(key)(url, {
    method: method ?? (body === undefined ? "GET" : "POST"),
    headers: { "content-type": "application/json", ...(version && { "a2a-version": version }), ...headers },
    body:
      body === undefined || typeof body === "string" || body instanceof Uint8Array
        ? body
        : JSON.stringify(body),
  });
  const text = await response.text();
  const isJson = /json/.test(response.headers.get("content-type") ?? "");
  return {
    status: response.status,
    headers: response.headers,
    text,
    json: isJson && text ? JSON.parse(text) : undefined,
  };
}

export function rpc(url: string, method: string, params: unknown, options: object) {
  return http(url, { body: { jsonrpc: "2.0", id: 1, method, params }, ...options });
}

/** `0 1 2 `, as `stream N` sends it. */
export function counted(count: number): string {
  return Array.from({ length: count }, (_, index) => `${index} `).join("");
}

/** The artifact text in a stream's snapshot and updates. */
export function streamedText(events): string {
  return events
    .flatMap((event) => event.task?.artifacts ?? event.artifactUpdate?.artifact ?? [])
    .flatMap(({ parts }) => parts.map((part) => part.text))
    .join("");
}
