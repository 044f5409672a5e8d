import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import express from "express";
import { dataOf, textOf } from "flotilla/testing";
import { expect } from "vitest";

export const caller = { name: "caller", main: new URL("fixtures/caller.ts", import.meta.url) };

export const call = (tool, args = {}, options = {}) => ({ args: [tool, args, options] });

export function resultsOf(task) {
  expect(task.status.state, textOf(task).slice(0, 500)).toBe("TASK_STATE_COMPLETED");
  return dataOf(task).results;
}

/** Serves the 2025 SDK's servers on loopback, one for each session, and records what is asked of them. */
export async function serve(createServer) {
  const sessions = new Map();
  const app = express().use(express.json());
  const http = app.listen(0, "127.0.0.1");
  await once(http, "listening");
  const served = {
    url: `http://127.0.0.1:${http.address().port}/mcp`,
    app,
    requests: [],
    /** May answer a request in the server's place, by returning true. */
    intercept: undefined,
    methods: () => served.requests.map(({ method }) => method),
    calls: (name) => served.requests.filter(({ params }) => params?.name === name),
    expireSessions: () => sessions.clear(),
    cutConnections: () => http.closeAllConnections(),
    close: () => http.close().closeAllConnections(),
  };
  app.all("/mcp", async (request, response) => {
    const { body, headers } = request;
    served.requests.push({ method: request.method, ...body, headers });
    if (served.intercept?.(request, response)) return;
    const id = headers["mcp-session-id"];
    if (id && !sessions.has(id)) return void response.sendStatus(404);
    let transport = sessions.get(id);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => void sessions.set(id, transport),
      });
      await createServer().connect(transport);
    }
    await transport.handleRequest(request, response, body);
  });
  return served;
}

/** Opens a sign-in link whose server agrees at once, and gives the address that it leads to. */
export async function signIn(url) {
  return (await fetch(url, { redirect: "manual" })).headers.get("location");
}
