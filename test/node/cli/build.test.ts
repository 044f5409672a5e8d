// A clone whose `src` changes. Nothing may go on running what was built before the change.
import { cpSync, existsSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { outputOf, Project, REPOSITORY } from "../../support/project.ts";

const clone = new Project("clone");
afterAll(() => clone.remove());
const SETTINGS = ["package.json", "tsconfig.json", "tsconfig.build.json", "vitest.config.ts"];
for (const path of ["src", "bin", "test/support", ...SETTINGS])
  cpSync(join(REPOSITORY, path), join(clone.root, path), { recursive: true });
symlinkSync(join(REPOSITORY, "node_modules"), join(clone.root, "node_modules"));
clone.edit("src/index.ts", (code) => `${code}export { edition } from "./edition.ts";\n`);

const node = (...args) => clone.start(process.execPath, ...args);
const built = (name) => join(clone.root, "dist/src", name);

/** As editors do, it replaces the file. */
function save(edition) {
  clone.write("draft", `export const edition = ${edition};`);
  renameSync(join(clone.root, "draft"), join(clone.root, "src/edition.ts"));
}

test("a bare Vitest builds first, and does not run on code that does not compile", async () => {
  clone.write(
    "test/edition.test.ts",
    `import { test } from "vitest";
    import { edition } from "../dist/src/edition.js";
    test("prints", () => console.log("edition", edition));`,
  );
  const vitest = () =>
    node("node_modules/vitest/vitest.mjs", "run", "--silent=false", "--reporter=default").done;
  save(1);
  expect(outputOf(await vitest())).toContain("edition 1");
  save(2);
  expect(outputOf(await vitest())).toContain("edition 2");
  save("(");
  expect(await vitest()).toEqual({
    code: 1,
    output: expect.stringMatching(/does not build\.\nsrc\/edition\.ts\(1,/),
  });
});

test("a build leaves nothing of a file that is gone, and does nothing if nothing changed", async () => {
  const build = async () => outputOf(await node("bin/build.mjs").done);
  save(3);
  clone.write("src/gone.ts", "export {};");
  await build();
  expect(existsSync(built("gone.js"))).toBe(true);
  clone.remove("src/gone.ts");
  await build();
  expect(existsSync(built("gone.js"))).toBe(false);
  const { mtimeMs } = statSync(built("index.js"));
  await build();
  expect(statSync(built("index.js")).mtimeMs).toBe(mtimeMs);
});

test("`flotilla dev` follows each change to src", async () => {
  clone.write(
    "workers/echo/wrangler.toml",
    'name = "echo"\nmain = "index.ts"\ncompatibility_date = "2026-12-01"\ncompatibility_flags = ["nodejs_compat"]',
  );
  clone.write(
    "workers/echo/index.ts",
    'import { edition } from "flotilla"; export default { fetch: () => Response.json(edition) };',
  );
  save(4);
  const dev = node("bin/flotilla.mjs", "dev", "--port", "0");
  onTestFinished(async () => {
    dev.child.kill();
    await dev.done;
  });
  await vi.waitFor(() => expect(dev.output).toContain("No MODEL is set"), 60_000);
  const served = () =>
    fetch(/ready on (\S+)/.exec(dev.output)[1]).then((response) => response.json(), String);
  expect(await served()).toBe(4);
  save(5);
  await expect.poll(served).toBe(5);
  save("(");
  await expect.poll(() => dev.output).toContain("Flotilla does not build");
  save(6);
  await expect.poll(served).toBe(6);
});
