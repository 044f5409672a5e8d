import { findAgent } from "../hub/directory.ts";
import type { HubFeature } from "../hub/feature.ts";
import { noSuchTask, readTrace } from "../trace/tree.ts";
import { privateJson } from "./private-json.ts";

/** Serves `/traces/<agent>/<taskId>`: a task's spans across agents, to the task's owner. */
export function traces(): HubFeature {
  return {
    routes(app) {
      app.get("/traces/:agent/:taskId", (c) =>
        privateJson(c, async (caller) => {
          const { agent, taskId } = c.req.param();
          if (!(await findAgent(c.env, caller, agent))) throw noSuchTask();
          return readTrace(c.env, caller, agent, taskId);
        }),
      );
    },
  };
}
