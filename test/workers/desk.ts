import { startFleet } from "flotilla/testing";
import { Stage } from "../../demo/stage.ts";

/** The desk behind a hub, and the official A2A client to talk to it with. */
export async function startDesk(options = {}, shop = {}) {
  const agents = ["support", "orders", "translator", "reply"].map((name) => `workers/${name}/wrangler.toml`);
  const fleet = await startFleet({
    workers: ["wrangler.toml", { config: "workers/shop/wrangler.toml", ...shop }, ...agents],
    ...options,
  });
  const printed = [];
  const stage = new Stage(fleet, (line) => printed.push(line));
  return {
    fleet,
    stage,
    printed,
    say: (text, replyTo) => stage.send("support", text, replyTo),
    async sql(query, ...params) {
      const { DB } = await fleet.env("shop");
      return (
        await DB.prepare(query)
          .bind(...params)
          .all()
      ).results;
    },
  };
}

/** The data part beside the reply. */
export function factsOf({ artifacts }) {
  return artifacts.flatMap(({ parts }) => parts).find(({ data }) => data).data;
}
