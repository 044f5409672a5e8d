// Flotilla as a new user gets it: installed by npm outside this checkout.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { outputOf, Project, REPOSITORY, start } from "../../support/project.ts";

const machine = new Project("package");
const TIMEOUT_MS = 600_000;
let tarball;

async function run(cwd, program, ...args) {
  const env = {
    ...machine.env,
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_fund: "false",
  };
  return outputOf(await start(program, args, { cwd: join(machine.scratch, cwd), env }).done);
}

beforeAll(async () => {
  const packed = await run(".", "npm", "pack", "--loglevel=error", REPOSITORY);
  tarball = join(machine.scratch, packed.trim().split("\n").at(-1));
});
afterAll(() => machine.remove());

/** The three commands of the tutorial, and what follows them. Resolves to what each printed. */
async function newUser(source, name, ...flags) {
  const cache = `${name}-installer`;
  machine.write(`../${cache}/package.json`, "{}");
  await run(cache, "npm", "install", source);
  await run(cache, "npx", "--no", "flotilla", "init", `../${name}`, ...flags);
  await run(name, "npx", "--no", "flotilla", "add", "agent", "greeter");
  return {
    source: JSON.parse(machine.read(`../${name}/package.json`)).dependencies.flotilla,
    tests: await run(name, "npm", "test"),
    demo: await run(name, "npm", "run", "demo"),
    deploy: await run(name, "npm", "run", "deploy", "--", "--dry-run"),
  };
}

test("the package holds no secret, state or test", async () => {
  expect(await run(".", "tar", "tzf", tarball)).not.toMatch(
    /\.dev\.vars$|\.secrets|\.wrangler|\.fleet-id|^package\/test\//m,
  );
});

test("from a tarball, with the examples: every Worker builds for a deploy", {
  timeout: TIMEOUT_MS,
}, async () => {
  const { source, tests, demo, deploy } = await newUser(tarball, "examples");
  expect(source).toMatch(/^file:vendor\/flotilla-.*\.tgz$/);
  expect(tests).toMatch(/Tests\s+2 passed/);
  expect(demo).toContain("2024001");
  const bound = machine.read("../examples/wrangler.toml").match(/(?<=^service = ").*(?=")/gm);
  expect(bound).toEqual(expect.arrayContaining(["examples-support", "examples-greeter"]));
  for (const script of bound) expect(deploy).toContain(`Built ${script}:`);
});

// Runs on what the test above installed. The errors that other packages have among themselves do not count.
test.for([
  { module: "nodenext" },
  { module: "esnext", moduleResolution: "bundler", lib: ["es2022"], types: ["@cloudflare/workers-types"] },
])("a plain strict tsconfig.json finds no error in the package: $module", async (options) => {
  const { exports } = JSON.parse(machine.read("../examples-installer/node_modules/flotilla/package.json"));
  const write = (path, text) => machine.write(`../examples-installer/${path}`, text);
  const tsc = join(REPOSITORY, "node_modules/typescript/bin/tsc");
  const cwd = join(machine.scratch, "examples-installer");
  write("tsconfig.json", JSON.stringify({ compilerOptions: { strict: true, noEmit: true, ...options } }));
  for (const entry of Object.keys(exports).filter((name) => name !== "./package.json")) {
    const name = `flotilla${entry.slice(1)}`;
    // The mistake shows that the compiler got as far as this file, and that the module has types.
    write("use.mts", `import * as all from "${name}";\nall.missing;\n`);
    const { output } = await start(process.execPath, [tsc], { cwd }).done;
    const ours = output.split("\n").filter((line) => /^(use\.mts|node_modules\/flotilla\/|error)/.test(line));
    expect(ours, name).toEqual([expect.stringMatching(/^use\.mts\(2,5\): error TS2339/)]);
  }
});

test("its source maps lead to its source, and it installs nothing that only examples or tests import", () => {
  const installed = "../examples-installer/node_modules";
  const { exports } = JSON.parse(machine.read(`${installed}/flotilla/package.json`));
  const entry = join(installed, "flotilla", exports["."]);
  const { sources } = JSON.parse(machine.read(`${entry}.map`));
  expect(machine.read(join(entry, "..", sources[0]))).toContain("defineAgent");
  const packages = readdirSync(join(machine.root, installed));
  expect(packages.filter((name) => /^(marked|papaparse|entities|typescript|hono)$/.test(name))).toEqual([
    "hono",
  ]);
});

test("from a git URL, with one agent", { timeout: TIMEOUT_MS }, async () => {
  const git = (...args) =>
    run("package", "git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args);
  await git("init", "--quiet");
  await git("--work-tree", REPOSITORY, "add", REPOSITORY);
  await git("commit", "--quiet", "--no-gpg-sign", "--message", "Flotilla");
  expect(await git("ls-tree", "--name-only", "HEAD")).not.toMatch(/^dist/m);
  const url = `git+${pathToFileURL(machine.root)}`;

  const { source, tests, demo, deploy } = await newUser(url, "minimal", "--minimal");
  expect(source).toBe(`${url}#${(await git("rev-parse", "HEAD")).trim()}`);
  expect(tests).toMatch(/Tests\s+3 passed/);
  expect(demo).toContain("You said: Hello");
  expect(deploy.match(/^Built /gm)).toHaveLength(3);
});
