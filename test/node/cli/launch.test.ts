import { chmodSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Project, REPOSITORY, start } from "../../support/project.ts";

const machine = new Project();
afterAll(() => machine.remove());

/** Runs the launcher on a Node that says it is version 20, with only the machine's own folder on PATH. */
function launchOnOldNode(...args) {
  const old = 'data:text/javascript,Object.defineProperty(process.versions, "node", { value: "20.20.2" })';
  const env = { PATH: join(machine.root, "bin"), XDG_CACHE_HOME: join(machine.root, "cache") };
  return start(process.execPath, ["--import", old, "bin/launch.mjs", ...args], { cwd: REPOSITORY, env }).done;
}

test("an old Node without micromamba stops with one line", async () => {
  const { code, output } = await launchOnOldNode("start");
  expect(code).toBe(1);
  expect(output).toMatch(/^Flotilla needs Node 22.19.* this is 20.20.2: install Node 24 .*\n$/);
});

test("with micromamba it takes a new Node once, and hands on the arguments and the exit code", async () => {
  machine.write(
    "bin/micromamba",
    `#!/bin/sh
[ "$1" = create ] || exit 0
echo "$@" >> "${machine.root}/calls"
/bin/mkdir -p "$5/bin" && /bin/ln -s "${process.execPath}" "$5/bin/node"
`,
  );
  chmodSync(join(machine.root, "bin/micromamba"), 0o755);
  expect(await launchOnOldNode("deploy", "--help")).toEqual({
    code: 0,
    output: expect.stringContaining("--dry-run"),
  });
  expect(await launchOnOldNode("start", "--port", "x")).toMatchObject({ code: 2 });
  expect(machine.read("calls")).toMatch(/^create .* --override-channels --channel conda-forge nodejs=24\n$/);
});
