// What `flotilla init` writes around the Workers. Paths are relative to the project's root.
import { join } from "node:path";
import { PACKAGE_ROOT, readText } from "../../project/files.ts";
import type { Files } from "./worker-files.ts";

const own = (path: string) => readText(join(PACKAGE_ROOT, path));
const json = (value: object) => `${JSON.stringify(value, null, 2)}\n`;

const TOOLS = ["@cloudflare/workers-types", "@types/node", "typescript", "vitest", "wrangler"];

/** `code` is the project's own, whose imports become its dependencies. */
export function projectFiles(name: string, source: string, code: string[]): Files {
  const manifest = JSON.parse(own("package.json"));
  const versions: Record<string, string> = {
    ...manifest.dependencies,
    ...manifest.devDependencies,
    flotilla: source,
  };
  const pick = (names: string[]) =>
    Object.fromEntries(names.toSorted().flatMap((each) => (versions[each] ? [[each, versions[each]]] : [])));
  const imported = code.flatMap((text) => text.match(/(?<=from ")(@[\w-]+\/)?[\w-]+/g) ?? []);
  return {
    "package.json": json({
      name,
      private: true,
      type: "module",
      engines: manifest.engines,
      scripts: {
        start: "flotilla dev",
        test: "flotilla test",
        demo: "flotilla run demo/index.ts",
        deploy: "flotilla deploy",
      },
      dependencies: pick(["flotilla", "zod", ...imported.filter((each) => !TOOLS.includes(each))]),
      devDependencies: pick([...TOOLS, ...imported.map((each) => `@types/${each}`)]),
    }),
    "tsconfig.json": json({
      compilerOptions: {
        ...JSON.parse(own("tsconfig.json")).compilerOptions,
        rootDir: undefined,
        outDir: undefined,
      },
      include: ["workers"],
    }),
    ".gitignore":
      "node_modules\n.wrangler/\n.secrets/\n.flotilla-*\n.dev.vars\n.dev.vars.*\n!.dev.vars.example\n.env\n",
    ".dev.vars.example": own(".dev.vars.example"),
    ".github/workflows/test.yml": own(".github/workflows/test.yml"),
    "README.md": own("template/project/README.md").replace("NAME", name),
  };
}
