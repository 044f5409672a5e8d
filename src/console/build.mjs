// Bundles the browser's code into text files that the hub imports. The hub's [build] command runs it.
// Plain JavaScript, because Node strips no types under node_modules.
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

const folder = join(import.meta.dirname, "built");

const { outputFiles } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: { script: "browser/main.tsx", mcp: "browser/mcp.ts", style: "browser/styles/index.css" },
  outdir: folder,
  bundle: true,
  minify: true,
  write: false,
  format: "esm",
  target: "es2024",
  // esbuild reads no tsconfig.json under node_modules.
  jsx: "automatic",
  jsxImportSource: "hono/jsx/dom",
});

await mkdir(folder, { recursive: true });
for (const { path, text } of outputFiles) {
  const target = path.replace(/\.\w+$/, ".bundle.txt");
  // Writing an unchanged file would set off Wrangler's watcher, and so this build, for ever.
  if (text === (await readFile(target, "utf8").catch(() => undefined))) continue;
  // Several test fleets may build at once, and none must read half a file.
  await writeFile(`${target}.${process.pid}`, text);
  await rename(`${target}.${process.pid}`, target);
}
