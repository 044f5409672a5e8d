import { existsSync } from "node:fs";
import { defineConfig } from "vitest/config";

/** `npm run test:quick`: unit tests, and the main paths on workerd. */
const QUICK = [
  "test/a2a/card.test.ts",
  "test/a2a/tasks.test.ts",
  "test/agent/definition.test.ts",
  "test/agent/probe.test.ts",
  "test/architecture.test.ts",
  "test/auth/auth.test.ts",
  "test/cli/deploy-order.test.ts",
  "test/console/fleet-map.test.ts",
  "test/core/mask.test.ts",
  "test/docs.test.ts",
  "test/hub/hub.test.ts",
  "test/mcp-gateway/calls.test.ts",
  "test/mcp-gateway/follow.test.ts",
  "test/model/definition.test.ts",
  "test/model/loop.test.ts",
  "test/net/guard.test.ts",
  "test/orchestration/graphs.test.ts",
  "test/project/settings.test.ts",
  "test/project/toml-edit.test.ts",
  "test/run/task.test.ts",
  "test/skills/folder.test.ts",
  "test/tasks/formats.test.ts",
  "test/tools/catalog.test.ts",
  "test/tools/server.test.ts",
  "test/trace/tree.test.ts",
  "test/workers/shop/shop.test.ts",
];

const isQuick = process.env.npm_lifecycle_event === "test:quick";
const gone = QUICK.filter((path) => !existsSync(new URL(path, import.meta.url)));
if (isQuick && gone.length > 0) throw new Error(`The quick tier lists what is not there: ${gone.join(", ")}`);

export default defineConfig({
  test: {
    include: isQuick ? QUICK : ["test/**/*.test.ts", "workers/**/*.test.ts"],
    globalSetup: "test/support/build.ts",
    forceRerunTriggers: ["**/src/**", "**/package.json", "**/vitest.config.ts"],
    // Node loads the built package itself, as it does an installed one.
    server: { deps: { external: [/\/dist\/src\//] } },
    // Tests start real workerd processes, and must pass on a slow or busy machine too.
    testTimeout: 90_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 45_000, interval: 50 } },
    // Each file runs a workerd beside its Node process, so half the cores fill the machine.
    maxWorkers: Math.max(2, Math.floor(navigator.hardwareConcurrency / 2)),
  },
});
