// Calls the handler of `wrangler deploy --dry-run`, without Wrangler's command line. For the bundler's process.
import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createRequire, enableCompileCache } from "node:module";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import zlib from "node:zlib";
import type { V4ModuleRuleType } from "miniflare";
import { messageOf } from "../../base/core/errors.ts";
import { foldersUnder, readText } from "./files.ts";
import { defineLineTable, lineTableOf } from "./line-table.ts";
import { findRoot } from "./project.ts";
import { readSourceMap, sourceMapComment } from "./source-map.ts";
import type { Bundle, BundleJob, BundleResult } from "./worker.ts";

type Deploy = { handler(args: object, context: { config: object }): Promise<void> };

const MODULE_TYPES: Record<string, V4ModuleRuleType> = {
  "application/javascript+module": "ESModule",
  "application/javascript": "CommonJS",
  "application/wasm": "CompiledWasm",
  "text/plain": "Text",
};

/** Stands for the line table, which can be made only once the bundle is. */
const NO_TABLE_YET = "flotilla:line-table";

// Wrangler compresses each bundle only to print its size, which takes a tenth of the time and is not shown here.
const { gzipSync } = zlib;
zlib.gzipSync = (data) => gzipSync(data, { level: 0 });

enableCompileCache();
export const wrangler: typeof import("wrangler") = createRequire(import.meta.url)("wrangler");
const { registry } = wrangler.experimental_getWranglerCommands();
const deploy = registry.subtree.get("deploy")?.definition as Deploy;

/** An `import()` of a computed path is listed as a glob, and any folder under its start may gain a match. */
function inputsIn(metafile: string, root: string): string[] {
  const inputs: Record<string, { imports: { path: string }[] }> =
    JSON.parse(readText(metafile) || "{}").inputs ?? {};
  return Object.entries(inputs).flatMap(([input, { imports }]) => {
    const starts = imports.flatMap(({ path }) => path.match(/^[^*]*\/(?=[^/]*\*)/) ?? []);
    return [
      resolve(root, input),
      ...starts.flatMap((start) => foldersUnder(resolve(root, input, "..", start))),
    ];
  });
}

export async function dryRun({
  root,
  source,
  config,
  forDebugger = false,
}: BundleJob): Promise<BundleResult> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "flotilla-bundle-")));
  const [outfile, metafile] = [join(scratch, "upload"), join(scratch, "meta.json")];
  const outdir = join(scratch, "out");
  // Wrangler bundles only files, and this one must stand where the source's imports are resolved from.
  const inline = join(root, `.flotilla-inline-${randomUUID()}.ts`);
  try {
    if (source) writeFileSync(inline, source);
    const where = { userConfigPath: join(root, "wrangler.toml"), ...(source && { main: inline }) };
    // A minified bundle has few lines, and a table would move all the code that follows it on one of them.
    const hasTable = !config.minify && !config.no_bundle;
    const define = { ...config.define, ...(hasTable && defineLineTable(NO_TABLE_YET)) };
    // With these unset, Wrangler writes the source map and leaves it out of the upload.
    const unset = { upload_source_maps: undefined, observability: undefined };
    await deploy.handler(
      { name: "local", dryRun: true, outfile, outdir, metafile, containersRollout: "none" },
      { config: { ...wrangler.unstable_defaultWranglerConfig, ...config, ...where, ...unset, define } },
    );
    // The upload is a multipart form, whose first line gives its boundary.
    const upload = readFileSync(outfile);
    const boundary = upload.toString("utf8", 2, upload.indexOf("\r\n"));
    const headers = { "content-type": `multipart/form-data; boundary=${boundary}` };
    const form = await new Response(upload, { headers }).formData();
    const modules = [...form.values()]
      .filter((part) => part instanceof File)
      .map(async (file) => ({
        type: MODULE_TYPES[file.type] ?? "Data",
        path: join(root, file.name),
        contents: Buffer.from(await file.arrayBuffer()),
      }));
    const bundle: Bundle = { modules: await Promise.all(modules), inputs: inputsIn(metafile, root) };
    const [entry] = bundle.modules;
    const mapFile = join(outdir, `${basename(entry?.path ?? "")}.map`);
    if (!entry || !existsSync(mapFile)) return { bundle };
    const map = readSourceMap(mapFile, { [inline]: join(root, "source") }, forDebugger);
    const code = entry.contents as Buffer<ArrayBuffer>;
    const at = code.indexOf(`"${NO_TABLE_YET}"`) + 1;
    if (at > 0) bundle.lineTable = lineTableOf(map, findRoot(realpathSync(root)));
    const parts = bundle.lineTable
      ? [code.subarray(0, at), Buffer.from(bundle.lineTable), code.subarray(at + NO_TABLE_YET.length)]
      : [code];
    entry.contents = Buffer.concat(forDebugger ? [...parts, Buffer.from(sourceMapComment(map))] : parts);
    return { bundle };
  } catch (error) {
    const problem = messageOf(error).replaceAll(basename(inline), "source");
    const printed = (error as { cause?: { output?: { stdout: string; stderr: string } } }).cause?.output;
    const lines = [
      problem.replace(/ There are likely more logs.*/, ""),
      printed && `${printed.stdout}${printed.stderr}`.trim(),
      config.build?.command?.includes("flotilla/console/build") &&
        "The console comes built: remove the [build] table from the hub's wrangler.toml.",
    ];
    return { problem: lines.filter(Boolean).join("\n") };
  } finally {
    for (const path of [scratch, inline]) rmSync(path, { recursive: true, force: true });
  }
}
