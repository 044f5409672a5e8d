import { execFile } from "node:child_process";
import { promisify, stripVTControlCharacters } from "node:util";
import { FlotillaError, messageOf } from "../../../base/core/errors.ts";
import { WRANGLER_ENV } from "../../project/config.ts";
import { PACKAGE_ROOT } from "../../project/files.ts";
import { binOf } from "../command.ts";

/** Runs Wrangler with no terminal, so that it neither asks anything nor edits a file. */
export async function wrangler(args: string[], cwd: string, accountId?: string) {
  const env = { ...process.env, ...WRANGLER_ENV, ...(accountId && { CLOUDFLARE_ACCOUNT_ID: accountId }) };
  try {
    const command = [binOf(PACKAGE_ROOT, "wrangler"), ...args];
    const { stdout, stderr } = await promisify(execFile)(process.execPath, command, {
      cwd,
      env,
      maxBuffer: 2 ** 26,
    });
    return { output: stripVTControlCharacters(stdout), warnings: stripVTControlCharacters(stderr).trim() };
  } catch (cause) {
    const reason = stripVTControlCharacters((cause as { stderr?: string }).stderr || messageOf(cause));
    throw new FlotillaError(
      "deploy_failed",
      `\`wrangler ${args[0]}\` failed:\n${reason.trim()}\n`,
      "Once that is put right, run the deploy again; it is safe to repeat.",
      { cause },
    );
  }
}
