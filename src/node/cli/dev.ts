import { enableCompileCache } from "node:module";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { freePort } from "../project/dev-runtime.ts";
import { DevServer } from "../project/dev-server.ts";
import { findRoot } from "../project/project.ts";
import { ensureLocalSecrets, firstKey } from "../project/settings.ts";
import { SentEmails } from "../testing/email.ts";
import { addresses, hubPages, table } from "./banner.ts";
import { type Command, usageError } from "./command.ts";
import { DevOutput } from "./dev/output.ts";
import { describeMail } from "./dev/sent-mail.ts";
import { flagsKeptByNpm } from "./npm-flags.ts";

const FLAGS = {
  port: { type: "string", default: "8787" },
  "persist-to": { type: "string" },
  open: { type: "boolean" },
  inspect: { type: "boolean" },
  "inspector-port": { type: "string" },
} as const;

function portOf(flag: string, value: string): number {
  if (/^\d+$/.test(value) && Number(value) <= 65535) return Number(value);
  throw usageError(`${flag} takes a number up to 65535, not "${value}".`);
}

const shownUrl = (url: string) => url.replace("127.0.0.1", "localhost");

export const command: Command = {
  usage: `flotilla dev [wrangler.toml ...] [--port N] [--persist-to DIR] [--open] [--inspect] [--inspector-port N]

Runs the project's Workers, or those named, and reloads them when a file changes.
  --port N            Where the first Worker answers (8787; 0 lets the system choose)
  --persist-to DIR    Where storage is kept (.wrangler/state)
  --open              Turns authentication off
  --inspect           Lets a debugger attach to each Worker
  --inspector-port N  The same, on that port (9229; 0 lets the system choose)`,

  async run(args) {
    const { values, positionals } = parseArgs({
      args: [...flagsKeptByNpm(FLAGS), ...args],
      options: FLAGS,
      allowPositionals: true,
    });
    const port = portOf("--port", values.port);
    const inspected = values["inspector-port"] ?? (values.inspect ? "9229" : undefined);
    // A port that the system has chosen stays the same across reloads.
    const inspectorPort =
      inspected === undefined ? undefined : portOf("--inspector-port", inspected) || (await freePort());
    // Wrangler is loaded here too, if a wrangler.toml is new.
    enableCompileCache();
    const root = findRoot();
    ensureLocalSecrets(root);
    const output = new DevOutput();
    /** The fleet's address, where commands would not look for it by themselves. */
    let otherUrl: string | undefined;
    const findPages = async (hub: string | undefined) => {
      const pages = await hubPages(hub);
      output.consoleUrl = hub && pages.includes("Console") ? `${shownUrl(hub)}/console` : undefined;
      return pages;
    };
    const server = new DevServer({
      root,
      configs: positionals,
      port,
      inspectorPort,
      persistTo: resolve(values["persist-to"] ?? join(root, ".wrangler", "state")),
      overrides: { LOG_TASKS: "true", ...(values.open && { FLOTILLA_OPEN: "true" }) },
      print: console.log,
      onLog(line) {
        const text = output.format(line);
        if (text !== undefined) console.log(text);
      },
      extend: (workers) => new SentEmails().tap(workers, (mail) => console.log(describeMail(mail, otherUrl))),
      onReload({ hub }) {
        console.log("Reloaded.");
        void findPages(hub);
      },
    });
    const { workers, urls, settings } = await server.start();
    const key = firstKey(settings.API_KEYS);
    const shown = Object.fromEntries(Object.entries(urls).map(([name, url]) => [name, shownUrl(url)]));
    if (String(port) !== FLAGS.port.default) otherUrl = shown[workers[0]?.name ?? ""];
    const pages = await findPages(urls.hub);
    console.log(
      `\nFlotilla is ready on ${shown[workers[0]?.name ?? ""]}\n\n${addresses(workers, shown, key, pages)}\n`,
    );
    if (inspectorPort) {
      const targets = workers.map(({ name, script }) => [name, `ws://127.0.0.1:${inspectorPort}/${script}`]);
      console.log(
        `  Attach a debugger. For Chrome, http://127.0.0.1:${inspectorPort}/json has links to DevTools.\n${table(targets, "    ")}\n`,
      );
    }
    if (settings.FLOTILLA_OPEN === "true") console.log("  Authentication is off.");
    else if (!key) console.log("  API_KEYS has no name:key entry, so no key gets in.");
    if (!settings.MODEL) console.log("  No MODEL is set: agents that need one reject their tasks.");

    // Miniflare ends workerd and this process on SIGINT, SIGTERM and SIGHUP.
    return new Promise(() => undefined);
  },
};
