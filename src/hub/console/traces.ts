import type { HubFeature } from "../../base/fleet/hub-feature.ts";
import { noSuchTask, readTrace } from "../../kernel/trace/tree.ts";
import { findAgent } from "../worker/directory.ts";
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
