import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { tokens } from "../a2a.ts";
import { at, client, startProbe } from "../fleets.ts";
import { latencies } from "../measure.ts";
import type { Group } from "../results.ts";

export const cli: Group = async function* ({ size }) {
  await using fleet = await startProbe();
  const task = await client(fleet, "probe").send("relay hello", "hello");
  const env = { ...process.env, FLOTILLA_URL: fleet.urlOf("hub"), FLOTILLA_KEY: fleet.keys.alice };
  const node = (args: string[], expected: string) => async () => {
    const { stdout } = await promisify(execFile)(process.execPath, args, { env });
    assert(stdout.includes(expected), `${args.join(" ")} printed: ${stdout.slice(0, 300)}`);
  };
  const flotilla = (args: string[], expected: string) =>
    node([fileURLToPath(at("../bin/flotilla.mjs").href), ...args], expected);

  const { floor, ...commands } = await latencies(size(5, 1), {
    floor: node(["--print", "1"], "1"),
    send: flotilla(["send", "probe", "hello"], "hello"),
    "send, 2000 chunks": flotilla(["send", "probe", "stream 2000"], tokens(2000).trim()),
    tasks: flotilla(["tasks", "probe"], task.id),
    trace: flotilla(["trace", "probe", task.id], "peer"),
  });
  for (const [command, value] of Object.entries(commands)) {
    yield { name: `flotilla ${command}`, value, unit: "ms", beside: ["starting Node", floor] };
  }
};
