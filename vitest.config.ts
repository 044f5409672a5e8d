import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "workers/**/*.test.ts"],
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
