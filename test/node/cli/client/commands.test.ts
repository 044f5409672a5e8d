import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { KEYS, startFixtures } from "../../../hub/console/fixtures/fleet.ts";
import { run, start } from "./run.ts";

let fleet, agent, release, env;
const folder = mkdtempSync(join(tmpdir(), "flotilla-client-"));

beforeAll(async () => {
  ({ fleet, agent, release } = await startFixtures());
  env = { FLOTILLA_URL: fleet.url, FLOTILLA_KEY: KEYS.alice };
});
afterAll(async () => {
  await fleet?.stop();
  rmSync(folder, { recursive: true });
});

const flotilla = (args, options) => run(args, { env, cwd: folder, ...options });

describe("send", () => {
  test("streams; after Ctrl-C the task goes on and is picked up", async () => {
    const { child, output, ended } = start(["send", "front", "held", "cli"], { env });
    await expect.poll(() => output.stdout).toBe("# Report\n\nFirst **half**, ");
    child.kill("SIGINT");
    const { code, stderr } = await ended;
    expect(code).toBe(130);
    const again = start(/flotilla (send .*)/.exec(stderr)[1].split(" "), { env });
    await expect.poll(() => again.output.stdout).toContain("First");
    release("cli");
    expect(await again.ended).toMatchObject({
      code: 0,
      stdout: "# Report\n\nFirst **half**, second half.\n",
    });
  });

  test("asks for approval with the exact action, and takes only approve or deny", async () => {
    const { code, stdout, stderr } = await flotilla(["send", "front", "via pay Ann"], {
      input: "yes\n\nApprove\n",
    });
    expect([code, stdout]).toEqual([0, "paid\n"]);
    expect(stderr).toMatch(/\? Pay Ann\?\n {2}pay {\n {4}"to": "Ann",\n {4}"amount": 12.5/);
    expect(stderr.match(/Type approve or deny/g)).toHaveLength(3);
  });

  test("with nobody to ask it exits 3, and a later command answers", async () => {
    const asked = await flotilla(["send", "front", "ask Which?", "--json"]);
    const { task } = JSON.parse(asked.stdout);
    expect([asked.code, task.status.state]).toEqual([3, "TASK_STATE_INPUT_REQUIRED"]);
    const answered = await flotilla(["send", "front", "-", "--task", task.id], { input: "that one" });
    expect(answered).toMatchObject({ code: 0, stdout: "You said that one\n" });
  });

  test("attaches files and data, and saves files only inside the folder", async () => {
    writeFileSync(join(folder, "a.csv"), "a;b\r\n");
    const [files, data, saved] = await Promise.all([
      flotilla(["send", "front", "files", "-f", "a.csv"]),
      flotilla(["send", "front", "data", "--data", '{"n":1}']),
      flotilla(["send", "front", "make ../../chart.svg", "--save", "out"]),
    ]);
    expect(files.stdout).toBe("a.csv text/csv 5\n");
    expect(JSON.parse(data.stdout)).toEqual({ got: { n: 1 } });
    expect([saved.code, readdirSync(join(folder, "out"))]).toEqual([0, ["chart-2.svg", "chart.svg"]]);
    expect(readFileSync(join(folder, "out/chart.svg"), "utf8")).toBe("<script>alert(3)</script>");
  });

  test("an agent's text cannot drive the terminal, and a failure exits 1", async () => {
    const hostile = "a\u001b[2J\rb\u009b\u202ec";
    const [said, failed] = await Promise.all([
      flotilla(["send", "front", `reply ${hostile}`]),
      flotilla(["send", "front", `fail ${hostile}`]),
    ]);
    expect([said.code, said.stdout]).toEqual([0, "a\ufffd[2Jb\ufffd\ufffdc\n"]);
    expect([failed.code, failed.stdout]).toEqual([1, ""]);
    expect(failed.stderr).toContain("a\ufffd[2Jb\ufffd\ufffdc Mend it.\nfailed");
  });

  test("a local fleet's key comes from .dev.vars, and goes to no other address", async () => {
    writeFileSync(join(folder, "package.json"), "{}");
    writeFileSync(join(folder, ".dev.vars"), `API_KEYS=alice:${KEYS.alice}\n`);
    const [local, elsewhere] = await Promise.all([
      flotilla(["send", "front", "say hi", "--url", fleet.url], { env: {} }),
      flotilla(["send", fleet.urlOf("front"), "say hi"]),
    ]);
    expect([local.code, local.stdout]).toEqual([0, "hi\n"]);
    expect([elsewhere.code, elsewhere.stderr]).toEqual([1, expect.stringContaining("needs a valid key")]);
  });
});

test("tasks lists, filters, shows and cancels", async () => {
  const bob = { env: { ...env, FLOTILLA_KEY: KEYS.bob } };
  await agent("back", KEYS.bob).send("say one\ntwo");
  const waiting = await agent("front", KEYS.bob).send("pay Eve");
  const [all, filtered, one] = await Promise.all([
    flotilla(["tasks"], bob),
    flotilla(["tasks", "front", "--state", "INPUT_REQUIRED", "--since", "1h", "--json"], bob),
    flotilla(["tasks", "front", waiting.id], bob),
  ]);
  expect(all.stdout).toMatch(
    /^AGENT .*\nfront .* input-required .* pay Eve\nback .* completed .* say one two\n$/,
  );
  expect(JSON.parse(filtered.stdout)).toMatchObject({
    totalSize: 1,
    tasks: [{ agent: "front", id: waiting.id }],
  });
  expect(one.stdout).toMatch(/State +input-required.*you:\n {2}pay Eve/s);
  expect((await flotilla(["tasks", "front", waiting.id, "--cancel"], bob)).stdout).toMatch(/State +canceled/);
});

test("trace draws the tree", async () => {
  const id = (await flotilla(["send", "front", "via work it", "--no-wait"])).stdout.trim();
  await agent("front").wait({ id });
  const [tree, json] = await Promise.all([
    flotilla(["trace", "front", id]),
    flotilla(["trace", "front", id, "--json"]),
  ]);
  const { traceId } = JSON.parse(json.stdout);
  expect(tree.stdout.replace(/[\d.]+ m?s\b/g, "T")).toBe(`front  T
└─ delegate back  T
   └─ back  T
      ├─ model think  T · 42 tokens · small-1 · 1 retry
      └─ tool find  T · not_listed
            Nothing for it.

2 tasks · 5 spans · 42 tokens · 1 error · trace ${traceId}
`);
});

test.concurrent.each([
  [["send", "front"], 2, "Give some text"],
  [["send", "front", "--data", "{"], 2, "--data is not JSON"],
  [["send", "front", "-f", "missing.txt"], 1, "no file at missing.txt"],
  [["send", "nobody", "hi"], 1, "404"],
  [["tasks", "--since", "01/02/2027"], 2, "--since takes"],
  [["trace", "front", "nothing"], 1, "no such task"],
])("%j exits %i and says why", async (args, code, said) => {
  const result = await flotilla(args);
  expect(result).toEqual({ code, stdout: "", stderr: expect.stringContaining(said) });
  expect(result.stderr).not.toMatch(/\n +at /);
});
