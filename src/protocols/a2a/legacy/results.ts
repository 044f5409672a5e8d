// A2A 1.0 results and events in 0.3's two encodings.
import type { Result } from "../../../base/protocol/operations.ts";
import {
  type Artifact,
  isActive,
  type Message,
  type Part,
  type StreamResponse,
  stateLabel,
  type Task,
  type TaskPushNotificationConfig,
  type TaskStatus,
} from "../../../base/protocol/types.ts";
import type { Card } from "../card.ts";
import type { Method } from "../params.ts";
import { isObject } from "../protojson.ts";
import { type Encoding, WRAPPED } from "./requests.ts";

function jsonPart({ text, raw, url, data, filename, mediaType, metadata }: Part): object {
  if (text !== undefined) return { kind: "text", text, metadata };
  if (isObject(data)) return { kind: "data", data, metadata };
  if (data !== undefined)
    return { kind: "data", data: { value: data }, metadata: { ...metadata, [WRAPPED]: true } };
  return { kind: "file", file: { bytes: raw, uri: url, name: filename, mimeType: mediaType }, metadata };
}

function protoPart({ text, raw, url, data, filename, mediaType, metadata }: Part): object {
  if (text !== undefined) return { text, metadata };
  if (isObject(data)) return { data: { data }, metadata };
  if (data !== undefined)
    return { data: { data: { value: data } }, metadata: { ...metadata, [WRAPPED]: true } };
  return { file: { fileWithBytes: raw, fileWithUri: url, name: filename, mimeType: mediaType }, metadata };
}

function message({ parts, ...rest }: Message, encoding: Encoding): object {
  if (encoding === "proto") return { ...rest, referenceTaskIds: undefined, content: parts.map(protoPart) };
  return {
    kind: "message",
    ...rest,
    role: rest.role === "ROLE_USER" ? "user" : "agent",
    parts: parts.map(jsonPart),
  };
}

function artifact(current: Artifact, encoding: Encoding): object {
  return { ...current, parts: current.parts.map(encoding === "json" ? jsonPart : protoPart) };
}

function status(current: TaskStatus, encoding: Encoding): object {
  return {
    state: encoding === "json" ? stateLabel(current.state) : current.state.replace("CANCELED", "CANCELLED"),
    message: current.message && message(current.message, encoding),
    timestamp: current.timestamp,
  };
}

function task(current: Task, encoding: Encoding): object {
  return {
    kind: encoding === "json" ? "task" : undefined,
    ...current,
    status: status(current.status, encoding),
    artifacts: current.artifacts?.map((item) => artifact(item, encoding)),
    history: current.history?.map((item) => message(item, encoding)),
  };
}

export function legacyEvent(event: StreamResponse, encoding: Encoding): object {
  const tagged = (field: string, kind: string, value: object) =>
    encoding === "json" ? { kind, ...value } : { [field]: value };
  const { statusUpdate, artifactUpdate } = event;
  if (artifactUpdate) {
    const update = { ...artifactUpdate, artifact: artifact(artifactUpdate.artifact, encoding) };
    return tagged("artifactUpdate", "artifact-update", update);
  }
  if (statusUpdate) {
    // `final` ends the stream, which a question does too.
    const final = !isActive(statusUpdate.status.state);
    const update = { ...statusUpdate, status: status(statusUpdate.status, encoding), final };
    return tagged("statusUpdate", "status-update", update);
  }
  if (event.task) return tagged("task", "task", task(event.task, encoding));
  return tagged("message", "message", message(event.message as Message, encoding));
}

function pushConfig(
  { taskId, authentication, ...rest }: TaskPushNotificationConfig,
  encoding: Encoding,
): object {
  const pushNotificationConfig = {
    ...rest,
    authentication: authentication && {
      schemes: [authentication.scheme],
      credentials: authentication.credentials,
    },
  };
  if (encoding === "json") return { taskId, pushNotificationConfig };
  return { name: `tasks/${taskId}/pushNotificationConfigs/${rest.id}`, pushNotificationConfig };
}

/** In ProtoJSON, 0.3 writes a card's security as 1.0 does. */
function protoCard({ supportedInterfaces, securityRequirements, capabilities, ...rest }: Card): object {
  const schemes = Object.entries(rest.securitySchemes ?? {}).map(([name, scheme]) => [
    name,
    Object.fromEntries(Object.entries(scheme).filter(([field]) => field.endsWith("SecurityScheme"))),
  ]);
  return {
    ...rest,
    capabilities: { ...capabilities, extendedAgentCard: undefined },
    securitySchemes: Object.fromEntries(schemes),
    security: securityRequirements,
    signatures: undefined,
  };
}

export function toLegacy(method: Method, result: unknown, encoding: Encoding): unknown {
  switch (method) {
    case "SendMessage":
      return legacyEvent(result as Result<typeof method>, encoding);
    case "GetTask":
    case "CancelTask":
      return task(result as Task, encoding);
    case "ListTasks": {
      const page = result as Result<typeof method>;
      return { ...page, tasks: page.tasks.map((item) => task(item, encoding)) };
    }
    case "CreateTaskPushNotificationConfig":
    case "GetTaskPushNotificationConfig":
      return pushConfig(result as TaskPushNotificationConfig, encoding);
    case "ListTaskPushNotificationConfigs": {
      const page = result as Result<typeof method>;
      const configs = page.configs.map((config) => pushConfig(config, encoding));
      return encoding === "json" ? configs : { ...page, configs };
    }
    case "GetExtendedAgentCard":
      return encoding === "json" ? result : protoCard(result as Card);
    default:
      return encoding === "json" ? null : result;
  }
}
