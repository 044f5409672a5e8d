// Flotilla ships as TypeScript, and Node strips types from every file except those under node_modules.
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { transformSync } from "esbuild";

const source = new URL("../src/", import.meta.url).href;

if (source.includes("/node_modules/")) {
  registerHooks({
    load(url, context, nextLoad) {
      if (!url.startsWith(source) || !url.endsWith(".ts")) return nextLoad(url, context);
      const { code } = transformSync(readFileSync(new URL(url), "utf8"), { loader: "ts", target: "es2024" });
      return { format: "module", source: code, shortCircuit: true };
    },
  });
}
