// What `flotilla init` writes around the Workers. Paths are relative to the project's root.
import { join } from "node:path";
import { PACKAGE_ROOT, readText } from "../../project/files.ts";
import type { Files } from "./worker-files.ts";

const own = (path: string) => readText(join(PACKAGE_ROOT, path));
const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;

const TOOLS = ["@cloudflare/workers-types", "@types/node", "typescript", "vitest", "wrangler"];

/** `code` is the project's own, whose imports become its dependencies. */
export function projectFiles(name: string, source: string, code: string[]): Files {
  const manifest = JSON.parse(own("package.json"));
  const versions: Record<string, string> = {
    ...manifest.dependencies,
    ...manifest.devDependencies,
    flotilla: source,
  };
  const pick = (names: string[]) =>
    Object.fromEntries(names.toSorted().flatMap((each) => (versions[each] ? [[each, versions[each]]] : [])));
  const imported = code.flatMap((text) => text.match(/(?<=from ")(@[\w-]+\/)?[\w-]+/g) ?? []);
  return {
    "package.json": json({
      name,
      private: true,
      type: "module",
      engines: manifest.engines,
      scripts: {
        start: "flotilla dev",
        test: "flotilla test",
        demo: "flotilla run demo/index.ts",
        deploy: "flotilla deploy",
      },
      dependencies: pick(["flotilla", "zod", ...imported.filter((each) => !TOOLS.includes(each))]),
      devDependencies: pick([...TOOLS, ...imported.map((each) => `@types/${each}`)]),
    }),
    "tsconfig.json": json({
      compilerOptions: {
        ...JSON.parse(own("tsconfig.json")).compilerOptions,
        rootDir: undefined,
        outDir: undefined,
      },
      include: ["workers"],
    }),
    "vitest.config.ts": VITEST_CONFIG,
    "test/fleet.test.ts": FLEET_TEST,
    ".gitignore":
      "node_modules\n.wrangler/\n.secrets/\n.flotilla-*\n.dev.vars\n.dev.vars.*\n!.dev.vars.example\n.env\n",
    ".dev.vars.example": own(".dev.vars.example"),
    ".github/workflows/test.yml": own(".github/workflows/test.yml"),
    "README.md": readme(name),
  };
}

const VITEST_CONFIG = `import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "workers/**/*.test.ts"],
    testTimeout: 60_000,
  },
});
`;

const FLEET_TEST = `import { startFleet } from "flotilla/testing";
import { expect, onTestFinished, test } from "vitest";

test("the whole fleet starts, and lists its agents to key holders only", async () => {
  const fleet = await startFleet();
  onTestFinished(() => fleet.stop());

  const listed = await fleet.fetch("/agents");
  const refused = await fleet.fetch("/agents", { headers: { authorization: "Bearer wrong" } });

  expect(await listed.json()).not.toEqual({ agents: [] });
  expect([listed.status, refused.status]).toEqual([200, 401]);
});
`;

export const MINIMAL_DEMO = `import { startFleet, textOf } from "flotilla/testing";

const fleet = await startFleet();
try {
  const task = await fleet.agent().send("Hello");
  console.log(textOf(task));
  if (task.status.state !== "TASK_STATE_COMPLETED") process.exitCode = 1;
} finally {
  await fleet.stop();
}
`;

function readme(name: string): string {
  return `# ${name}

A fleet of agents on Cloudflare Workers, built on Flotilla. The manual is in \`node_modules/flotilla/docs\`.

| Command | Does |
|---|---|
| \`npm install\` | Installs the dependencies. Run it first in a fresh clone |
| \`npm start\` | Runs the fleet on http://localhost:8787, and reloads it on a change |
| \`npm test\` | Checks the types and runs the tests |
| \`npm run demo\` | Runs \`demo/index.ts\` |
| \`npx flotilla add agent NAME\` | Adds an agent; also \`tools\` and \`skill\` |
| \`npx flotilla check\` | Finds mistakes, and shows who can reach what |
| \`npm run deploy\` | Deploys to Cloudflare, after \`npx wrangler login\` |
`;
}
