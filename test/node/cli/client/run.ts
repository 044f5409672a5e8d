import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";

const BIN = resolve("bin/flotilla.mjs");

/** Starts the real command. `output` grows as it prints, and `ended` adds the exit code. */
export function start(args, { env, cwd } = {}) {
  const clean = { FLOTILLA_URL: "", FLOTILLA_KEY: "", API_KEYS: undefined, FORCE_COLOR: undefined };
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: { ...process.env, ...clean, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  return { child, output, ended: once(child, "close").then(([code]) => ({ code, ...output })) };
}

export function run(args, { input = "", ...options } = {}) {
  const { child, ended } = start(args, options);
  child.stdin.end(input);
  return ended;
}
