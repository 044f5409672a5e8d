import { readdirSync } from "node:fs";
import { join } from "node:path";
import { startFleet } from "flotilla/testing";
import { expect, onTestFinished, test } from "vitest";
import { outputOf, Project, REPOSITORY, start } from "../support/project.ts";

test.for([
  ["hub", "wrangler.toml"],
  ["analyst", "workers/analyst/wrangler.toml"],
])("the %s runs the code that Wrangler's command line would deploy", async ([name, config]) => {
  const out = new Project();
  onTestFinished(() => out.remove());
  const wrangler = "node_modules/wrangler/bin/wrangler.js";
  const args = [wrangler, "deploy", "--dry-run", "--config", config, "--outdir", out.root];
  outputOf(await start(process.execPath, args, { cwd: REPOSITORY, env: out.env }).done);

  await using fleet = await startFleet({ workers: [join(REPOSITORY, config)] });

  const deployed = out.read("index.js").replace("//# sourceMappingURL=index.js.map\n", "");
  // Not `toBe`, which would take minutes to show how a megabyte of code differs.
  expect(fleet.bundles[name] === deployed).toBe(true);
});

test("inline source is built for production, and leaves no file behind", async () => {
  const source = "export default { fetch: () => new Response(process.env.NODE_ENV) };";
  await using fleet = await startFleet({ workers: [{ name: "inline", kind: "tools", source }] });
  expect(await (await fleet.fetch("/")).text()).toBe("production");
  expect(readdirSync(".").filter((name) => name.startsWith(".flotilla-inline"))).toEqual([]);
});
