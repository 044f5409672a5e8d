import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { startFleet } from "flotilla/testing";
import { expect, onTestFinished, test } from "vitest";
import { outputOf, Project, REPOSITORY, start } from "../../support/project.ts";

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

test("a bundle is used again, until anything that it was made from changes", async () => {
  const project = new Project();
  onTestFinished(() => project.remove());
  project.write("shared/word.ts", 'export default "one";');
  project.write("parts/a/index.ts", "export default 1;");
  project.write(
    "app/index.ts",
    `import word from "../shared/word";
    class Shape { size?: number }
    const part = async (name) => (await import(\`../parts/\${name}/index.ts\`)).default;
    export default {
      fetch: async () => Response.json([word, await part("b").catch(() => null), Object.keys(new Shape())]),
    };`,
  );
  const run = async () => {
    const workers = [{ name: "app", kind: "tools", main: join(project.root, "app/index.ts") }];
    await using fleet = await startFleet({ workers });
    return await (await fleet.fetch("/")).json();
  };
  const cache = join(project.root, "app/.wrangler/flotilla");
  const writtenAt = () => readdirSync(cache).map((name) => statSync(join(cache, name)).mtimeMs);

  expect(await run()).toEqual(["one", null, ["size"]]);
  // The first run made `.wrangler`, which changed the Worker's folder.
  await run();
  const before = writtenAt();
  await run();
  expect(writtenAt()).toEqual(before);

  project.write("shared/word.ts", 'export default "two";');
  expect(await run()).toEqual(["two", null, ["size"]]);
  project.write("shared/word.tsx", 'export default "found first";');
  expect(await run()).toEqual(["found first", null, ["size"]]);
  project.write("parts/b/index.ts", "export default 2;");
  expect(await run()).toEqual(["found first", 2, ["size"]]);
  project.write("tsconfig.json", '{ "compilerOptions": { "useDefineForClassFields": false } }');
  expect(await run()).toEqual(["found first", 2, []]);
});
