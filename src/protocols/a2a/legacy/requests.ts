// A2A 0.3 requests as 1.0's. Only names and nesting change here; the 1.0 schemas then check every value.
// The SDK's translation is not used: it has no REST outside Express, and it coerces what it should refuse.
import { LIMITS } from "../../../base/core/limits.ts";
import { type Metadata, stateLabel, TASK_STATES } from "../../../base/protocol/types.ts";
import type { Method } from "../params.ts";
import { invalidParams, isObject } from "../protojson.ts";

/** 0.3 has two encodings: plain JSON over JSON-RPC, and ProtoJSON over REST. */
export type Encoding = "json" | "proto";

/** The official SDKs' mark on a data part whose value, being no object, is wrapped as `{ value }`. */
export const WRAPPED = "data_part_compat";

export const LEGACY_METHODS = new Map<string, Method>([
  ["message/send", "SendMessage"],
  ["message/stream", "SendStreamingMessage"],
  ["tasks/get", "GetTask"],
  ["tasks/list", "ListTasks"],
  ["tasks/cancel", "CancelTask"],
  ["tasks/resubscribe", "SubscribeToTask"],
  ["tasks/pushNotificationConfig/set", "CreateTaskPushNotificationConfig"],
  ["tasks/pushNotificationConfig/get", "GetTaskPushNotificationConfig"],
  ["tasks/pushNotificationConfig/list", "ListTaskPushNotificationConfigs"],
  ["tasks/pushNotificationConfig/delete", "DeleteTaskPushNotificationConfig"],
  ["agent/getAuthenticatedExtendedCard", "GetExtendedAgentCard"],
]);

/** What is not an object is passed on as it is, for the schemas to name. */
function reshape(value: unknown, change: (object: Metadata) => Metadata): unknown {
  return isObject(value) ? change(value) : value;
}

function part({ text, file, data, metadata }: Metadata, encoding: Encoding): Metadata {
  if (isObject(file)) {
    const raw = file.bytes ?? file.fileWithBytes ?? file.file_with_bytes;
    const url = file.uri ?? file.fileWithUri ?? file.file_with_uri;
    if ((raw ?? url ?? null) === null) throw invalidParams("a file part must hold its bytes or a URI");
    return {
      text,
      data,
      raw,
      url,
      filename: file.name,
      mediaType: file.mimeType ?? file.mime_type,
      metadata,
    };
  }
  if ((text ?? data ?? null) === null) throw invalidParams("a part must hold text, a file object or data");
  const value = encoding === "proto" && isObject(data) ? (data.data ?? {}) : data;
  if (!isObject(value) || !isObject(metadata) || metadata[WRAPPED] !== true)
    return { text, data: value, metadata };
  const { [WRAPPED]: _, ...rest } = metadata;
  return { text, data: value.value, metadata: Object.keys(rest).length > 0 ? rest : undefined };
}

function message(legacy: Metadata, encoding: Encoding): Metadata {
  const role = legacy.role === "user" ? "ROLE_USER" : legacy.role === "agent" ? "ROLE_AGENT" : undefined;
  if (encoding === "json" && !role) throw invalidParams('message.role must be "user" or "agent"');
  const parts = legacy.content ?? legacy.parts;
  return {
    ...legacy,
    role: role ?? legacy.role,
    parts:
      Array.isArray(parts) && parts.length <= LIMITS.parts
        ? parts.map((item) => reshape(item, (object) => part(object, encoding)))
        : parts,
  };
}

function pushConfig(legacy: Metadata): Metadata {
  const authentication = reshape(legacy.authentication, ({ schemes, credentials }) => ({
    scheme: Array.isArray(schemes) ? schemes[0] : schemes,
    credentials,
  }));
  return { ...legacy, authentication };
}

function configuration(legacy: Metadata, encoding: Encoding): Metadata {
  // ProtoJSON leaves `false` out, and its historyLength of 0 means all.
  const blocking = legacy.blocking ?? encoding === "json";
  if (typeof blocking !== "boolean") throw invalidParams("configuration.blocking must be a boolean");
  const historyLength = legacy.historyLength ?? legacy.history_length;
  const push = legacy.pushNotificationConfig ?? legacy.pushNotification ?? legacy.push_notification;
  return {
    acceptedOutputModes: legacy.acceptedOutputModes ?? legacy.accepted_output_modes,
    historyLength: encoding === "proto" && historyLength === 0 ? undefined : historyLength,
    taskPushNotificationConfig: reshape(push, pushConfig),
    returnImmediately: !blocking,
  };
}

function newPushConfig(params: Metadata): Metadata {
  const holder = isObject(params.config) ? params.config : params;
  const config = holder.pushNotificationConfig ?? holder.push_notification_config;
  if (!isObject(config)) throw invalidParams("pushNotificationConfig must be an object");
  // In 0.3 a config with no id is the task's own, and setting it again replaces it.
  return { ...pushConfig(config), taskId: params.taskId, id: config.id || params.configId || params.taskId };
}

export function fromLegacy(method: Method, input: unknown, encoding: Encoding): unknown {
  return reshape(input, (params) => {
    switch (method) {
      case "SendMessage":
      case "SendStreamingMessage":
        return {
          message: reshape(params.message ?? params.request, (object) => message(object, encoding)),
          configuration: reshape(params.configuration, (object) => configuration(object, encoding)),
          metadata: params.metadata,
        };
      case "ListTasks": {
        const stated = params.status === "TASK_STATE_CANCELLED" ? "canceled" : params.status;
        return { ...params, status: TASK_STATES.find((state) => stateLabel(state) === stated) ?? stated };
      }
      case "CreateTaskPushNotificationConfig":
        return newPushConfig(params);
      case "GetTaskPushNotificationConfig":
      case "ListTaskPushNotificationConfigs":
      case "DeleteTaskPushNotificationConfig":
        if (encoding === "proto") return params;
        return { taskId: params.id, id: params.pushNotificationConfigId ?? undefined };
      default:
        return params;
    }
  });
}
