// Bundles a Worker with the esbuild settings that Wrangler uses, without the cost of loading Wrangler.
import { exec } from "node:child_process";
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { builtinModules } from "node:module";
import { basename, join, matchesGlob, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { type BuildFailure, build, formatMessages, type Plugin } from "esbuild";
import type { V4ModuleDefinition, V4ModuleRuleType } from "miniflare";
import { FlotillaError, messageOf } from "../core/errors.ts";
import { filesUnder } from "./files.ts";
import type { LocalWorker, ModuleRule } from "./worker.ts";

export interface Bundle {
  /** The entry module first. */
  modules: V4ModuleDefinition[];
  /** Every file that went into it. */
  inputs: string[];
  exports: string[];
}

const DEFAULT_RULES: ModuleRule[] = [
  { type: "Text", globs: ["**/*.txt", "**/*.html", "**/*.sql"] },
  { type: "Data", globs: ["**/*.bin"] },
  { type: "CompiledWasm", globs: ["**/*.wasm"] },
];

export async function bundle(worker: LocalWorker): Promise<Bundle> {
  const { root, entry } = worker;
  const files = new Map<string, V4ModuleDefinition>();
  try {
    if (worker.build?.command) await promisify(exec)(worker.build.command, { cwd: worker.build.cwd });
    const { outputFiles, metafile } = await build({
      ...("main" in entry
        ? { entryPoints: [entry.main] }
        : { stdin: { contents: entry.source, loader: "ts", resolveDir: root } }),
      absWorkingDir: root,
      outfile: "index.js",
      bundle: true,
      write: false,
      metafile: true,
      keepNames: true,
      format: "esm",
      target: "es2024",
      supported: { using: true },
      conditions: ["workerd", "worker", "browser"],
      external: ["cloudflare:*"],
      alias: worker.alias,
      define: {
        "navigator.userAgent": '"Cloudflare-Workers"',
        "process.env.NODE_ENV": '"production"',
        ...worker.define,
      },
      plugins: [moduleRules(worker, files), nodeBuiltins],
      logLevel: "silent",
    });
    const found = await additionalModules(worker);
    return {
      modules: [
        { type: "ESModule", path: join(root, `${worker.name}.js`), contents: outputFiles[0]?.text },
        ...files.values(),
        ...found.values(),
      ],
      inputs: [
        ...Object.keys(metafile.inputs).map((input) => resolve(root, input)),
        ...files.keys(),
        ...found.keys(),
      ],
      exports: Object.values(metafile.outputs).flatMap((output) => output.exports),
    };
  } catch (cause) {
    const { errors } = cause as Partial<BuildFailure>;
    const problem = errors ? (await formatMessages(errors, { kind: "error" })).join("") : messageOf(cause);
    throw new FlotillaError(
      "build_failed",
      `${worker.name} does not build.\n${problem}`,
      "Correct the code.",
      {
        cause,
      },
    );
  }
}

async function additionalModules({ root, modulesUnder, rules = [] }: LocalWorker) {
  const found = new Map<string, V4ModuleDefinition>();
  if (!modulesUnder) return found;
  for (const path of filesUnder(modulesUnder)) {
    const name = relative(modulesUnder, path);
    // Wrangler's globs match names that start with a dot, and Node's do not.
    const visible = name.replace(/(^|[/\\])\./g, "$1_.");
    const rule = [...rules, ...DEFAULT_RULES].find(({ globs }) =>
      globs.some((glob) => matchesGlob(visible, glob)),
    );
    if (!rule) continue;
    found.set(path, {
      type: rule.type as V4ModuleRuleType,
      path: join(root, name),
      contents: await readFile(path),
    });
  }
  return found;
}

/** A file that a rule matches becomes a module of its own, as it does in a deploy. */
function moduleRules({ root, rules = [] }: LocalWorker, files: Map<string, V4ModuleDefinition>): Plugin {
  return {
    name: "module-rules",
    setup(builder) {
      for (const { type, globs } of [...rules, ...DEFAULT_RULES]) {
        if (type === "ESModule" || type === "CommonJS") continue;
        const patterns = globs.map((glob) => glob.replace(/[^\w*/-]/g, "\\$&").replace(/\*+/g, ".*"));
        const filter = new RegExp(`^(${patterns.join("|")})$`);
        builder.onResolve({ filter }, async ({ path, kind, resolveDir, pluginData }) => {
          if (pluginData) return undefined;
          const found = await builder.resolve(path, { kind, resolveDir, pluginData: true });
          if (found.errors.length > 0) return { errors: found.errors };
          const contents = await readFile(found.path);
          const name = `${createHash("sha1").update(contents).digest("hex")}-${basename(found.path)}`;
          files.set(found.path, { type: type as V4ModuleRuleType, path: join(root, name), contents });
          return { path: `./${name}`, external: true };
        });
      }
    },
  };
}

/** workerd has Node's modules, but no `require`: CommonJS code gets them through an import. */
const nodeBuiltins: Plugin = {
  name: "node-builtins",
  setup(builder) {
    const filter = new RegExp(`^(node:.*|${builtinModules.join("|")})$`);
    builder.onResolve({ filter }, ({ path, kind }) => {
      const name = `node:${path.replace(/^node:/, "")}`;
      return kind === "require-call" ? { path: name, namespace: "required" } : { path: name, external: true };
    });
    builder.onLoad({ filter: /^node:/, namespace: "required" }, ({ path }) => ({
      contents: `import builtin from "${path}"; module.exports = builtin;`,
    }));
  },
};
