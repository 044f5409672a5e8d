// The process in which Wrangler bundles. Loading Wrangler costs several times what bundling a Worker does, so
// the process stays until the one that started it ends.
import { fork } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { extname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { deserialize } from "node:v8";
import { FlotillaError } from "../../base/core/errors.ts";
import { WRANGLER_ENV } from "./config.ts";
import type { BundleJob, BundleResult } from "./worker.ts";

const PROGRAM = join(import.meta.dirname, `bundler-process${extname(import.meta.filename)}`);
const QUIET = { WRANGLER_LOG: "none", WRANGLER_WRITE_LOGS: "false" };
/** esbuild is written in Go, and by default collects garbage so often that a build takes a tenth longer. */
const LESS_COLLECTING = { GOGC: "400" };

let own: Promise<string> | undefined;

/**
 * Starts this process's bundler unless it runs, and gives its socket. Wrangler cannot be loaded here, because it
 * takes its settings from the environment and prints.
 */
export function startBundler(): Promise<string> {
  own ??= new Promise((resolve, reject) => {
    const child = fork(PROGRAM, {
      // A test runner sets NODE_ENV, which Wrangler would write into the code.
      env: { ...LESS_COLLECTING, ...process.env, ...WRANGLER_ENV, ...QUIET, NODE_ENV: undefined },
      execArgv: [],
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    child.once("message", (socket: string) => {
      child.unref();
      child.channel?.unref();
      resolve(socket);
    });
    child.once("error", reject).once("exit", () => {
      own = undefined;
      reject(stopped());
    });
  });
  return own;
}

/** Lets the processes that this one starts from now on use its bundler, so that no test file loads Wrangler. */
export async function shareBundler(): Promise<void> {
  process.env.FLOTILLA_BUNDLER ||= await startBundler();
}

/** What the bundler's process does, as input and output by name. */
export interface WranglerCalls {
  dryRun: [BundleJob, BundleResult];
  splitSql: [string, string[]];
}

export async function callWrangler<Name extends keyof WranglerCalls>(
  name: Name,
  input: WranglerCalls[Name][0],
): Promise<WranglerCalls[Name][1]> {
  // A custom build may depend on this process's environment and working directory.
  const isCustom = typeof input === "object" && input.config.build?.command;
  const shared = isCustom ? undefined : process.env.FLOTILLA_BUNDLER;
  const socket = connect(shared || (await startBundler()));
  let answer: PromiseSettledResult<WranglerCalls[Name][1]>;
  try {
    await once(socket, "connect");
    socket.write(`${JSON.stringify([name, input])}\n`);
    answer = deserialize(await buffer(socket));
  } catch (cause) {
    throw stopped(cause);
  }
  if (answer.status === "rejected") throw answer.reason;
  return answer.value;
}

function stopped(cause?: unknown): FlotillaError {
  return new FlotillaError("build_failed", "Wrangler's process has stopped.", "Try again.", { cause });
}
