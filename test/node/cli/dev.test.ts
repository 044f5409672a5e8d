import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { TestClient, textOf } from "../../../src/node/testing/client.ts";
import { CLI, Project } from "../../support/project.ts";

let project;
let dev;
let url;
let key;

const agent = (name = "hello", as = key) => new TestClient(`${url}/agents/${name}`, as);
const answer = (name) => agent(name).send("hi").then(textOf, String);
const isUp = () =>
  fetch(url).then(
    () => true,
    () => false,
  );

async function startDev(program, ...args) {
  dev = project.start(program, ...args);
  await vi.waitFor(() => expect(dev.output).toContain("No MODEL is set"), 60_000);
  url = /ready on (\S+)/.exec(dev.output)[1];
  key = /Key +(\S+)/.exec(dev.output)[1];
}

beforeAll(async () => {
  project = await Project.init();
  Object.assign(project.env, { JWT_AUDIENCE: "from-the-environment", UNRELATED_TOKEN: "private" });
  await startDev(process.execPath, CLI, "dev", "--port", "0");
});

afterAll(async () => {
  dev.child.kill();
  await dev.done;
  project.remove();
});

test("the first start writes a key that only its owner can read, and prints a short banner", async () => {
  expect(project.read(".dev.vars")).toMatch(new RegExp(`^API_KEYS=owner:${key}\nWEBHOOK_SECRET=whsec_`));
  expect(project.read(".dev.vars")).toContain("\nROLES=owner:operator+approver\n");
  expect(statSync(join(project.root, ".dev.vars")).mode & 0o077).toBe(0);
  expect(dev.output.trim().split("\n").length).toBeLessThan(14);
  expect(dev.output).toContain(`${url}/console#key=${key}`);
  expect(dev.output).toContain(`${url}/mcp`);
  expect(await answer()).toBe("You said: hi");
  await expect(agent("hello", "wrong").send("hi")).rejects.toMatchObject({ status: 401 });
});

test("it reloads code and settings, and keeps tasks", async () => {
  const task = await agent().send("before");
  // A hub without the console and MCP also makes each reload quicker.
  project.write(
    "workers/hub/index.ts",
    `import { defineHub } from "flotilla/hub";
    const routes = (app) => app.get("/address", (c) => c.text(c.env.PUBLIC_URL));
    export default defineHub({ front: "hello", use: [{ routes }] });`,
  );
  project.edit("workers/hello/index.ts", (code) =>
    code.replace(
      /return .*/,
      "return [task.env.JWT_AUDIENCE, task.env.UNRELATED_TOKEN, task.env.COLOUR].join();",
    ),
  );
  await expect.poll(() => answer()).toBe("from-the-environment,,");
  project.edit(
    ".dev.vars",
    (text) => `\uFEFFCOLOUR = "dark red" # a note\r\n${text.replaceAll("\n", "\r\n")}`,
  );
  await expect.poll(() => answer()).toBe("from-the-environment,,dark red");
  expect(textOf(await agent().get(task))).toBe("You said: before");
});

test("a mistake is printed while the last good version runs on, and a new agent is picked up", async () => {
  const restore = project.edit("workers/hello/index.ts", (code) => `${code}}`);
  await expect.poll(() => dev.output).toMatch(/hello does not build[\s\S]*still running/);
  expect(await answer()).toContain("dark red");
  restore();
  project.edit("workers/hello/index.ts", (code) => `null.first;\n${code}`);
  await expect
    .poll(() => dev.output)
    .toMatch(
      /hello does not start\.\nTypeError: .*'first'.*\n +at workers\/hello\/index\.ts:1\n.*\n.*still running/,
    );
  expect(await answer()).toContain("dark red");
  restore();
  await project.succeed("add", "agent", "late");
  await expect.poll(() => answer("late")).toBe("You said: hi");
});

test("it reloads a text file that code imports from outside workers/", async () => {
  project.write("prompts/greeting.txt", "first");
  project.edit("workers/late/index.ts", (code) =>
    code
      .replace("import", 'import greeting from "../../prompts/greeting.txt"; import')
      .replace("`You said", "greeting + `"),
  );
  await expect.poll(() => answer("late")).toBe("first: hi");
  project.write("prompts/greeting.txt", "You said");
  await expect.poll(() => answer("late")).toBe("You said: hi");
});

test("edit after edit to one Worker, the new code has the ports, the alarms and the user's lines", async () => {
  const version = (word) =>
    project.write(
      "workers/late/index.ts",
      `import { defineAgent } from "flotilla";
      const agent = defineAgent({ name: "late", description: "Late.", async run(task) {
        if (task.text === "nap") await task.sleep(2100);
        return task.text === "where" ? new Error().stack : ${word} + ": " + task.text;
      } });
      console.log("late has loaded");
      export const { Tasks, Fleet } = agent;
      export default agent.worker;`,
    );
  const loads = () => dev.output.split("late has loaded").length - 1;
  version('"Once"');
  await expect.poll(() => answer("late")).toBe("Once: hi");
  const napping = await agent("late").send("nap", { returnImmediately: true });
  version('"You said"');
  await expect.poll(() => answer("late")).toBe("You said: hi");
  expect(textOf(await agent("late").send("where"))).toMatch(/^Error\n +at .*workers\/late\/index\.ts:4\)/);
  expect(loads()).toBe(2);

  // The hub has the main port, though a standby evaluates it last.
  project.edit("workers/hub/index.ts", (code) =>
    code.replace("app.get(", 'app.get("/new", (c) => c.text("new")).get('),
  );
  await expect.poll(async () => (await fetch(`${url}/new`)).text()).toBe("new");
  await expect.poll(async () => textOf(await agent("late").get(napping))).toMatch(/: nap$/);
  // The standby that waited for late's code was dropped, and what it had loaded never ran.
  expect(loads()).toBe(3);
});

test("a reload says which waiting tasks the new code holds, and a replay that differs is put in words", async () => {
  const run = (body) =>
    project.edit("workers/hello/index.ts", (code) =>
      code.replace(/(async )?run\(task\) {\n.*/, `async run(task) {\n${body}`),
    );
  run('await task.step("charge", () => 1); return task.ask("Receipt?");');
  await expect.poll(() => answer()).toBe("Receipt?");
  run('return task.step("pay " + (task.text === "hi" ? "now" : Math.random()), () => "paid");');
  await expect
    .poll(() => dev.output)
    .toContain(
      'hello: 1 waiting task would be held: the log has step "charge", and the code asks for step "pay now".',
    );
  await agent().send("by chance");
  await expect
    .poll(() => dev.output)
    .toMatch(/^The agent "hello" does not repeat itself.*"pay 0.*inside steps\.$/m);
});

test("a port that is taken is named", async () => {
  const { port } = new URL(url);
  const only = "workers/hello/wrangler.toml";
  expect(await project.flotilla("dev", only, "--port", port, "--persist-to", "other")).toEqual({
    code: 1,
    output: `Port ${port} is in use. Stop what uses it, or pass --port N.\n`,
  });
});

test("it takes workerd with it, also when the signal goes to npm; the key stays", async () => {
  const first = key;
  dev.child.kill("SIGINT");
  await dev.done;
  await expect.poll(isUp).toBe(false);

  project.edit("package.json", (text) =>
    text.replace("flotilla dev", "node node_modules/flotilla/bin/flotilla.mjs dev"),
  );
  await startDev("npm", "start", "--", "--port", "0", "--open");
  expect(dev.output).not.toMatch(/\/mcp|\/console/);
  expect(await (await fetch(`${url}/address`)).text()).toBe(url);
  expect(key).toBe(first);
  expect(textOf(await agent("late", "").send("no key"))).toBe("You said: no key");
  dev.child.kill("SIGTERM");
  await dev.done;
  await expect.poll(isUp).toBe(false);
});

test("`remove` deletes an agent's local tasks when asked, and no other's", async () => {
  const stored = () =>
    readdirSync(join(project.root, ".wrangler/state/v3/do")).filter((name) => name.endsWith("-Tasks"));
  expect(stored()).toEqual(["acme-hello-Tasks", "acme-late-Tasks"]);
  await project.succeed("remove", "agent", "late", "--delete-tasks");
  expect(stored()).toEqual(["acme-hello-Tasks"]);
});
