// A Node server in a process of its own, on loopback.
import { fork } from "node:child_process";
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";

export async function startChild(program: { href: string }, env: Record<string, string> = {}) {
  const child = fork(fileURLToPath(program.href), {
    env: { ...process.env, ...env },
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const ended = once(child, "exit");
  const [port] = await Promise.race([once(child, "message"), ended.then(() => [])]);
  if (!port) throw new Error(`${program.href} ended before it listened.`);
  return {
    url: `http://127.0.0.1:${port}`,
    async [Symbol.asyncDispose]() {
      child.kill();
      await ended;
    },
  };
}

/** The child's side. It ends with its parent. */
export function listenForParent(server: Server): void {
  server.keepAliveTimeout = 60_000;
  server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }, () =>
    process.send?.((server.address() as AddressInfo).port),
  );
  process.on("disconnect", () => process.exit());
}
