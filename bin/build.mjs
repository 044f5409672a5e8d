// Importing this brings `dist` up to date with `src`. It also runs as npm's `prepare`, on Node 20 too.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";

export const root = dirname(import.meta.dirname);
const require = createRequire(import.meta.url);
const [config, dist] = ["tsconfig.build.json", "dist"].map((name) => join(root, name));
const stampFile = join(dist, ".stamp");
const SETTINGS = ["tsconfig.json", "tsconfig.build.json", "package-lock.json", "bin/build.mjs"];

/** An installed package is built already, and has no tools to build with. */
export const isClone = existsSync(config);

/** Paths relative to `folder`, without the hidden files that editors come and go with. */
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.name.startsWith("."))
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));

/** The console's folder is whichever holds `browser/main.tsx`. Its bundles become strings in a module. */
function bundleConsole(sources, draft) {
  const browser = dirname(sources.find((path) => path.endsWith(join("browser", "main.tsx"))));
  const entries = { script: "main.tsx", mcp: "mcp.ts", style: "styles/index.css" };
  const lines = Object.entries(entries).map(([name, entry]) => {
    const options = { bundle: true, minify: true, write: false, format: "esm", target: "es2024" };
    const entryPoints = [join(root, browser, entry)];
    const [{ text }] = require("esbuild").buildSync({ ...options, entryPoints }).outputFiles;
    return `export const ${name} = ${JSON.stringify(text)};\n`;
  });
  writeFileSync(join(draft, browser, "..", "bundles.js"), lines.join(""));
}

/** An esbuild plugin. Each provider keeps its own version of the SDK's utilities, except for the reader in `file`. */
function withEventReader(file) {
  const name = "@ai-sdk/provider-utils";
  const contents = `export * from "${name}"; export { createEventSourceResponseHandler } from ${JSON.stringify(file)};`;
  return {
    name,
    setup({ onResolve, onLoad }) {
      onResolve({ filter: new RegExp(`^${name}$`), namespace: "file" }, ({ importer, resolveDir }) =>
        importer === file ? undefined : { path: relative(root, resolveDir), namespace: name },
      );
      onLoad({ filter: /./, namespace: name }, ({ path }) => ({ contents, resolveDir: join(root, path) }));
    },
  };
}

/** An esbuild plugin. zod's `z` export brings all of it into a Worker, 650 KB more than the parts that a namespace does. */
const zodAsNamespace = {
  name: "zod",
  setup({ onLoad }) {
    onLoad({ filter: /@ai-sdk.*\.js$/, namespace: "file" }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(
        'import { z } from "zod/v4"',
        'import * as z from "zod/v4"',
      ),
    }));
  },
};

/** The providers' packages, on `streams.ts` and `events.ts`. Their bundles replace the modules that export them. */
async function bundleProviders(draft) {
  const folder = join(draft, "src", "agent", "model", "packages");
  const parts = ["streams.js", "events.js"].map((name) => join(folder, name));
  const [streams, events] = parts;
  const modules = readdirSync(folder).filter((name) => name.endsWith(".js"));
  const entryPoints = modules.map((name) => join(folder, name)).filter((path) => !parts.includes(path));
  await require("esbuild").build({
    entryPoints,
    inject: [streams],
    plugins: [withEventReader(events), zodAsNamespace],
    external: ["zod", "@ai-sdk/provider"],
    // These are loaded on demand, so esbuild defers `zod/v4` too. Unless it also defers `zod`, it then forgets to load
    // either for an agent's own `import * as z from "zod"`, and the Worker fails as it starts.
    banner: { js: 'import * as deferredZod from "zod";' },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "neutral",
    conditions: ["workerd", "worker", "browser"],
    outdir: folder,
    allowOverwrite: true,
  });
  for (const path of [...entryPoints, ...parts]) rmSync(`${path}.map`);
  for (const path of parts) rmSync(path);
}

/** Does nothing if no input has changed. If the code does not compile, it says why and gives false. Calls must not overlap. */
export async function build() {
  const sources = filesIn(join(root, "src")).map((path) => join("src", path));
  const hash = createHash("sha256");
  for (const path of [...sources, ...SETTINGS.filter((name) => existsSync(join(root, name)))])
    hash.update(path).update(readFileSync(join(root, path)));
  const stamp = hash.digest("hex");
  if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === stamp) return true;

  // Beside `dist`, so that the paths in source maps hold after the move.
  const draft = `${dist}.${process.pid}`;
  try {
    const tsc = join(dirname(require.resolve("typescript/package.json")), "bin", "tsc");
    // Editors show the declarations' comments. Those in the code would be a twenty-fifth of every Worker's bundle.
    const code = ["--removeComments", "--declaration", "false", "--declarationMap", "false"];
    for (const flags of [["--emitDeclarationOnly"], code])
      execFileSync(process.execPath, [tsc, "--project", config, "--outDir", draft, ...flags]);
    bundleConsole(sources, draft);
    await bundleProviders(draft);
    // File by file, so that a fleet or a test run that reads `dist` meanwhile never finds one missing.
    rmSync(stampFile, { force: true });
    const built = new Set(filesIn(draft));
    for (const path of built) {
      mkdirSync(dirname(join(dist, path)), { recursive: true });
      renameSync(join(draft, path), join(dist, path));
    }
    for (const path of filesIn(dist)) if (!built.has(path)) rmSync(join(dist, path), { force: true });
    writeFileSync(stampFile, stamp);
    return true;
  } catch (error) {
    console.error(`Flotilla does not build.\n${error.stdout || error.message}`);
    return false;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

if (isClone && !(await build())) process.exit(1);
