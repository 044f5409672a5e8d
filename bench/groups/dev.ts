// `flotilla dev` on a copy of the example fleet. Each time runs until the translator's card has the expected text.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { at } from "../fleets.ts";
import { median, timeMs } from "../measure.ts";
import { type Group, goals } from "../results.ts";

const REPOSITORY = fileURLToPath(at("..").href);
const SOURCE = join("workers", "translator", "index.ts");
/** Between one save and the next, as for somebody who tries each change. */
const PAUSE_MS = 2000;

/** Under the repository, so that it finds the installed packages. */
function copyOfExample(): string {
  mkdirSync(join(REPOSITORY, ".wrangler"), { recursive: true });
  const root = mkdtempSync(join(REPOSITORY, ".wrangler", "bench-"));
  const filter = (path: string) => !/^\.(wrangler|dev\.vars)/.test(basename(path));
  for (const name of ["wrangler.toml", "workers"])
    cpSync(join(REPOSITORY, name), join(root, name), { recursive: true, filter });
  writeFileSync(join(root, "package.json"), '{ "type": "module" }');
  writeFileSync(join(root, "tsconfig.json"), "{}");
  mkdirSync(join(root, "node_modules"));
  symlinkSync(REPOSITORY, join(root, "node_modules", "flotilla"), "junction");
  return root;
}

function startDev(root: string) {
  const args = [join(REPOSITORY, "bin", "flotilla.mjs"), "dev", "--port", "0"];
  const child = spawn(process.execPath, args, { cwd: root, stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  let output = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    output += text;
  });
  const card = async () => {
    const url = /ready on (\S+)\n/.exec(output)?.[1];
    return url ? (await fetch(`${url}/agents/translator/.well-known/agent-card.json`)).text() : "";
  };
  return {
    async until(text: string): Promise<void> {
      // A reload cuts open connections.
      for (const end = Date.now() + 90_000; !(await card().catch(() => "")).includes(text); await sleep(20))
        assert(Date.now() < end && child.exitCode === null, `The card never said "${text}".\n${output}`);
    },
    async [Symbol.asyncDispose]() {
      child.kill();
      await closed;
    },
  };
}

export const dev: Group = async function* ({ size }) {
  const root = copyOfExample();
  try {
    const code = readFileSync(join(root, SOURCE), "utf8");
    const reloads: number[] = [];
    let start: number;
    {
      await using server = startDev(root);
      start = await timeMs(() => server.until("Translates"));
      for (let edit = 0; edit < size(6, 2); edit++) {
        await sleep(size(PAUSE_MS, 0));
        writeFileSync(join(root, SOURCE), code.replace("Translates", `Edit ${edit} translates`));
        reloads.push(await timeMs(() => server.until(`Edit ${edit}`)));
      }
    }
    await using again = startDev(root);
    const kept = await timeMs(() => again.until("translates"));
    const [first = Number.NaN, ...later] = reloads;
    const againstStart = {
      unit: "ms",
      beside: ["start", start] as [string, number],
      goal: goals.timesFaster(4),
    };
    yield { name: "Start of flotilla dev, with nothing bundled", value: start, unit: "ms" };
    yield { name: "Start, with bundles kept", value: kept, unit: "ms" };
    yield { name: "Reload after the first edit to a Worker", value: first, ...againstStart };
    yield { name: "Reload after another edit to it", value: median(later), ...againstStart };
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
};
