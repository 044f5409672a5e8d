// What it takes to run a peer's servers: ports, a folder, and processes that end with the group.
import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposable } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const START_MS = 60_000;

export async function freePort(): Promise<number> {
  await using server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** Disposing of it ends its processes, the last one first, and deletes their folder. */
export class Servers extends AsyncDisposableStack {
  /** On the same disk as Flotilla's storage. */
  async folder(): Promise<string> {
    return this.use(await mkdtempDisposable(join(tmpdir(), "flotilla-peer-"))).path;
  }

  /** Resolves once `check` does. Throws, with the end of the server's output, if it exits or takes too long. */
  async start(command: string, args: string[], options: SpawnOptions, check: () => Promise<unknown>) {
    const env = { ...process.env, ...options.env };
    const child = spawn(command, args, { ...options, env, stdio: ["ignore", "pipe", "pipe"] });
    await once(child, "spawn");
    const exited = once(child, "exit");
    this.defer(async () => {
      child.kill("SIGINT");
      await exited;
    });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        output = (output + text).slice(-2000);
      });
    }
    for (const giveUpAt = Date.now() + START_MS; ; await sleep(100)) {
      try {
        return void (await check());
      } catch (cause) {
        if (child.exitCode === null && child.signalCode === null && Date.now() < giveUpAt) continue;
        throw new Error(`${command} did not start:\n${output}`, { cause });
      }
    }
  }
}
