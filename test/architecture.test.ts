import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const read = (path) => readFileSync(path, "utf8");
const sources = globSync("src/**/*.{ts,tsx}");

test("imports run in the order that docs/architecture.md gives", () => {
  const table = read("docs/architecture.md").split("## The source")[1].split("## ")[0];
  const rows = [...table.matchAll(/^\| `(\w+)` \|(.*?)\|/gm)];
  const order = rows.flatMap(([, layer, cell]) =>
    cell.match(/(?<=`)[\w-]+(?=`)/g).map((name) => `${layer}/${name}`),
  );
  const rank = (path) => order.indexOf(path.split("/").slice(1, 3).join("/"));
  expect(sources.filter((path) => rank(path) < 0)).toEqual(["src/index.ts"]);
  const backwards = sources
    .filter((path) => path !== "src/index.ts")
    .flatMap((path) =>
      [...read(path).matchAll(/(?:from |import\()"(\.[^"]+)"/g)]
        .filter(([, target]) => rank(join(dirname(path), target)) > rank(path))
        .map(([, target]) => `${path} imports ${target}`),
    );
  expect(backwards).toEqual([]);
});

test("docs/errors.md lists every error code", () => {
  const codes = sources.flatMap(
    (path) => read(path).match(/(?<=(?:FlotillaError\(\s*|code: )")[a-z_]+(?=")/g) ?? [],
  );
  const listed = read("docs/errors.md");
  expect(codes).toContain("task_not_found");
  expect([...new Set(codes)].filter((code) => !listed.includes(`\`${code}\``))).toEqual([]);
});
