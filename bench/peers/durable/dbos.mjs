// A DBOS workflow behind plain `node:http`. The request's idempotency key is the workflow's id.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { DBOS } from "@dbos-inc/dbos-sdk";
import { postStep } from "./post-step.mjs";

const steps = DBOS.registerWorkflow(
  async ({ count, url }) => {
    const id = DBOS.workflowID;
    for (let step = 0; step < count; step++)
      await DBOS.runStep(() => postStep(url, id, step), { name: `post ${step}` });
    return `${count} steps done`;
  },
  { name: "steps" },
);

DBOS.setConfig({ name: "poster", systemDatabaseUrl: process.env.DATABASE_URL, logLevel: "warn" });
await DBOS.launch();

createServer(async (request, response) => {
  try {
    const input = await json(request);
    const answer = await DBOS.withNextWorkflowID(request.headers["idempotency-key"], () => steps(input));
    response.end(JSON.stringify(answer));
  } catch (error) {
    response.writeHead(500).end(String(error));
  }
}).listen(process.env.PORT, "127.0.0.1");
