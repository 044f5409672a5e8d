// Restate and DBOS, each with its default durability: a step's result is synced to disk before the next step begins.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { chown } from "node:fs/promises";
import { createRequire } from "node:module";
import { connect } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { installNodePeers } from "../../../test/peers/install.ts";
import { http } from "../../http.ts";
import { freePort, type Servers } from "./processes.ts";

/** Runs one task of `count` steps, each of which posts to `url`, and checks its answer. */
export type Engine = (count: number, url: string) => Promise<unknown>;

/** The peer cannot be had on this machine. The message says what is missing. */
export class Unavailable extends Error {}

const HERE = import.meta.dirname;
const run = promisify(execFile);

/** Each task has a key of its own, so the engine deduplicates, as Flotilla does by the message's id. */
export function engineAt(address: string): Engine {
  return async (count, url) => {
    const { text } = await http(address, { "idempotency-key": crypto.randomUUID() }, { count, url });
    assert.equal(JSON.parse(text), `${count} steps done`);
  };
}

function install(): void {
  try {
    installNodePeers(HERE);
  } catch (cause) {
    throw new Unavailable("npm could not install bench/peers/durable", { cause });
  }
}

/** Gives the address of one of this folder's programs. */
async function startProgram(servers: Servers, name: string, env: Record<string, string>): Promise<string> {
  const port = await freePort();
  const options = { cwd: HERE, env: { ...env, PORT: String(port), NODE_ENV: "production" } };
  await servers.start(process.execPath, [name], options, async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    socket.destroy();
  });
  return `http://127.0.0.1:${port}`;
}

function restateServer(): string {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(
      `@restatedev/restate-server-${platform}/bin/restate-server`,
    );
  } catch (cause) {
    throw new Unavailable(`it has no server for ${platform}`, { cause });
  }
}

export async function startRestate(servers: Servers): Promise<Engine> {
  install();
  const server = restateServer();
  // At its default level the SDK logs two lines for each task.
  const uri = await startProgram(servers, "restate.mjs", { RESTATE_LOGGING: "WARN" });
  const [node, admin, ingress] = await Promise.all([freePort(), freePort(), freePort()]);
  const env = {
    RESTATE_BASE_DIR: await servers.folder(),
    RESTATE_DISABLE_TELEMETRY: "true",
    RESTATE_LOG_FILTER: "warn",
    RESTATE_LISTEN_MODE: "tcp",
    RESTATE_BIND_IP: "127.0.0.1",
    RESTATE_ADVERTISED_HOST: "127.0.0.1",
    RESTATE_BIND_PORT: String(node),
    RESTATE_ADMIN__BIND_PORT: String(admin),
    RESTATE_INGRESS__BIND_PORT: String(ingress),
  };
  const engine = engineAt(`http://127.0.0.1:${ingress}/poster/steps`);
  await servers.start(server, ["--no-logo"], { env }, async () => {
    const headers = { "content-type": "application/json" };
    const body = JSON.stringify({ uri });
    const registered = await fetch(`http://127.0.0.1:${admin}/deployments`, {
      method: "POST",
      headers,
      body,
    });
    assert(registered.ok, await registered.text());
    await engine(0, "");
  });
  return engine;
}

/** PostgreSQL refuses to run as root, so root runs it as `nobody`. */
async function postgresUser(): Promise<{ uid: number; gid: number } | undefined> {
  if (process.getuid?.() !== 0) return undefined;
  const idOf = async (flag: string) => Number((await run("id", [flag, "nobody"])).stdout);
  return { uid: await idOf("-u"), gid: await idOf("-g") };
}

/** Gives the URL of a database in a new cluster. */
async function startPostgres(servers: Servers): Promise<string> {
  const [cwd, user, port] = await Promise.all([servers.folder(), postgresUser(), freePort()]);
  if (user) await chown(cwd, user.uid, user.gid);
  const data = join(cwd, "data");
  const options = { cwd, ...user };
  await run("initdb", ["-D", data, "-U", "postgres", "-A", "trust"], options).catch((cause) => {
    if (cause.code !== "ENOENT" && cause.code !== "EACCES") throw cause;
    throw new Unavailable(`PostgreSQL's initdb is not on PATH${user ? ", or `nobody` may not run it" : ""}`);
  });
  const address = ["-h", "127.0.0.1", "-p", String(port)];
  await servers.start("postgres", ["-D", data, "-k", "", ...address], options, () =>
    run("pg_isready", address),
  );
  return `postgresql://postgres@127.0.0.1:${port}/poster`;
}

export async function startDbos(servers: Servers): Promise<Engine> {
  const DATABASE_URL = await startPostgres(servers);
  install();
  return engineAt(await startProgram(servers, "dbos.mjs", { DATABASE_URL }));
}
