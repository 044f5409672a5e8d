// Vitest's global setup. Tests import the built package, so it is built first, and again before each rerun.
import { build } from "../../bin/build.mjs";

export function setup(project) {
  project.onTestsRerun(build);
}
