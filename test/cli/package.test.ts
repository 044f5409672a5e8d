// Flotilla as a new user gets it: installed by npm outside this checkout, where Node strips no types.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { outputOf, Project, REPOSITORY, start } from "../support/project.ts";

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
  await run(".", "tar", "xzf", tarball);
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

test("from a git URL, with one agent", { timeout: TIMEOUT_MS }, async () => {
  const git = (...args) =>
    run("package", "git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args);
  await git("init", "--quiet");
  await git("add", ".");
  await git("commit", "--quiet", "--no-gpg-sign", "--message", "Flotilla");
  const url = `git+${pathToFileURL(machine.root)}`;

  const { source, tests, demo, deploy } = await newUser(url, "minimal", "--minimal");
  expect(source).toBe(`${url}#${(await git("rev-parse", "HEAD")).trim()}`);
  expect(tests).toMatch(/Tests\s+3 passed/);
  expect(demo).toContain("You said: Hello");
  expect(deploy.match(/^Built /gm)).toHaveLength(3);
});
