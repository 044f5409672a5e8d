// Outside agents on loopback: the official servers of both versions, and a scripted one for what they never do.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import * as current from "@a2a-js/sdk/server";
import * as currentRoutes from "@a2a-js/sdk/server/express";
import * as legacy from "a2a-v03/server";
import * as legacyRoutes from "a2a-v03/server/express";
import express from "express";

const CARD_PATH = "/.well-known/agent-card.json";

export const baseCard = {
  name: "outside",
  description: "An agent of another organisation.",
  version: "1",
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "echo", name: "Echo", description: "Echoes.", tags: ["echo"] }],
};

/** Records every request. `mount` adds the routes once the address is known. */
export async function listen(mount) {
  const app = express();
  const requests = [];
  app.use(express.json({ type: () => true, limit: "20mb" }), (request, _response, next) => {
    requests.push({ path: request.path, headers: request.headers, body: request.body });
    next();
  });
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const outside = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    /** A task sent `hold` works until this is resolved. */
    gate: Promise.withResolvers(),
    canceled: [],
    close: () => server.close().closeAllConnections(),
  };
  await mount(app, outside);
  return outside;
}

/** The same behaviour in either version. `emit` has a function for each kind of event. */
async function behave(outside, text, isAnswer, emit) {
  emit.task();
  emit.status("working");
  if (text === "ask") return emit.status("input-required", "Which colour?");
  if (text === "fail") return emit.status("failed", "Out of stock.");
  if (text === "hold") await outside.gate.promise;
  await sleep(10);
  emit.chunk(isAnswer ? "You chose " : "Echo: ", false);
  emit.chunk(text === "large" ? "x".repeat(5_000_000) : text, true);
  emit.status("completed");
}

export function currentServer({ binding = "JSONRPC", streaming = true, push = false, card = {}, sign }) {
  return listen(async (app, outside) => {
    const json = {
      ...baseCard,
      supportedInterfaces: [
        { url: "grpc.example.com:443", protocolBinding: "GRPC", protocolVersion: "1.0" },
        { url: `${outside.url}/a2a`, protocolBinding: binding, protocolVersion: "1.0" },
      ],
      capabilities: { streaming, pushNotifications: push },
      ...card,
    };
    const emitter = (bus, ids, task) => ({
      task: () =>
        bus.publish(
          current.AgentEvent.task(task ?? Task.fromJSON({ ...ids, id: ids.taskId, status: { state: 1 } })),
        ),
      status(state, text) {
        const message = text && { messageId: text, role: "ROLE_AGENT", parts: [{ text }] };
        const status = { state: `TASK_STATE_${state.toUpperCase().replace("-", "_")}`, message };
        bus.publish(current.AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status })));
      },
      chunk(text, append) {
        const update = { ...ids, append, artifact: { artifactId: "a", parts: [{ text }] } };
        bus.publish(current.AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON(update)));
      },
    });
    const contexts = new Map();
    const requestHandler = new current.DefaultRequestHandler(
      AgentCard.fromJSON(json),
      new current.InMemoryTaskStore(),
      {
        execute({ taskId, contextId, task, userMessage }, bus) {
          contexts.set(taskId, contextId);
          return behave(
            outside,
            userMessage.parts[0].content.value,
            Boolean(task),
            emitter(bus, { taskId, contextId }, task),
          );
        },
        async cancelTask(taskId, bus) {
          outside.canceled.push(taskId);
          emitter(bus, { taskId, contextId: contexts.get(taskId) }).status("canceled");
        },
      },
    );
    const served = sign ? await sign(json) : json;
    app.get(CARD_PATH, (_request, response) => response.json(served));
    const routes = binding === "JSONRPC" ? currentRoutes.jsonRpcHandler : currentRoutes.restHandler;
    app.use("/a2a", routes({ requestHandler, userBuilder: currentRoutes.UserBuilder.noAuthentication }));
  });
}

export function legacyServer({ binding = "JSONRPC", streaming = true, push = false, card = {} }) {
  return listen((app, outside) => {
    const json = {
      ...baseCard,
      protocolVersion: "0.3.0",
      url: `${outside.url}/a2a`,
      preferredTransport: binding,
      capabilities: { streaming, pushNotifications: push },
      ...card,
    };
    const emitter = (bus, ids, task) => ({
      task: () =>
        bus.publish(
          task ?? { kind: "task", id: ids.taskId, contextId: ids.contextId, status: { state: "submitted" } },
        ),
      status(state, text) {
        const message = text && {
          kind: "message",
          messageId: text,
          role: "agent",
          parts: [{ kind: "text", text }],
        };
        bus.publish({
          kind: "status-update",
          ...ids,
          status: { state, message },
          final: state !== "working",
        });
      },
      chunk: (text, append) =>
        bus.publish({
          kind: "artifact-update",
          ...ids,
          append,
          artifact: { artifactId: "a", parts: [{ kind: "text", text }] },
        }),
    });
    const requestHandler = new legacy.DefaultRequestHandler(json, new legacy.InMemoryTaskStore(), {
      execute: ({ taskId, contextId, task, userMessage }, bus) =>
        behave(outside, userMessage.parts[0].text, Boolean(task), emitter(bus, { taskId, contextId }, task)),
      async cancelTask() {},
    });
    app.use(CARD_PATH, legacyRoutes.agentCardHandler({ agentCardProvider: requestHandler }));
    const routes = binding === "JSONRPC" ? legacyRoutes.jsonRpcHandler : legacyRoutes.restHandler;
    app.use("/a2a", routes({ requestHandler, userBuilder: legacyRoutes.UserBuilder.noAuthentication }));
  });
}

/** A 1.0 JSON-RPC agent whose answers are written by `outside.script(body, response)`. */
export function scriptedServer({ streaming = true, endpoint, cardHeaders = {} } = {}) {
  return listen((app, outside) => {
    const supportedInterfaces = [
      { url: endpoint ?? outside.url, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
    ];
    app.get(CARD_PATH, (_request, response) =>
      response.set(cardHeaders).json({ ...baseCard, supportedInterfaces, capabilities: { streaming } }),
    );
    app.post("/", (request, response) => outside.script(request.body, response));
  });
}

/** The fixture agent, with these outside agents as its delegates. */
export function caller(remotes, vars = {}) {
  return {
    name: "caller",
    main: new URL("fixtures/caller.ts", import.meta.url),
    define: { REMOTES: JSON.stringify(remotes) },
    vars,
  };
}
