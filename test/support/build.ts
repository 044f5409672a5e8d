// Vitest's global setup. Tests import the built package, so it is built first, and again before each rerun.
import assert from "node:assert";
import { build } from "../../bin/build.mjs";

export async function setup(project) {
  const { shareBundler } = await import("../../dist/src/node/project/bundler.js");
  await shareBundler();
  project.onTestsRerun(async () => assert(await build(), "The package does not build."));
}
