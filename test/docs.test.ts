import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Project, REPOSITORY } from "./support/project.ts";

const read = (path) => readFileSync(join(REPOSITORY, path), "utf8");
const pages = ["README.md", ...readdirSync(join(REPOSITORY, "docs")).map((name) => `docs/${name}`)].filter(
  (path) => path.endsWith(".md"),
);

test("every TypeScript example is a module that type-checks", async () => {
  const project = new Project();
  onTestFinished(() => project.remove());
  let examples = 0;
  // The help desk's test checks that page in the project that it builds.
  for (const page of pages.filter((path) => path !== "docs/help-desk.md")) {
    const text = read(page);
    for (const { 2: code, index } of text.matchAll(/^( *)```(?:ts|typescript)\b.*\n([\s\S]*?)^\1```/gm)) {
      // Blank lines in front make the compiler's line numbers those of the page.
      const line = text.slice(0, index).split("\n").length;
      project.write(`${page}.${line}.ts`, `${"\n".repeat(line)}${code}`);
      if (code.includes('name: "stock"')) project.write("stock.ts", code);
      examples++;
    }
  }
  project.write(
    "flotilla.d.ts",
    `declare namespace Flotilla { interface ToolServers {
      shop: typeof import(${JSON.stringify(join(REPOSITORY, "workers/shop/index.ts"))}).Fleet;
      stock: typeof import("./stock.ts").Fleet;
    } }`,
  );
  project.write("env.d.ts", read("workers/shop/env.d.ts"));
  const { compilerOptions } = JSON.parse(read("tsconfig.json"));
  const { exports } = JSON.parse(read("package.json"));
  const paths = Object.entries(exports).map(([name, file]) => [
    `flotilla${name.slice(1)}`,
    [join(REPOSITORY, file.replace(/\.js$/, ".d.ts"))],
  ]);
  const options = {
    ...compilerOptions,
    moduleDetection: "force",
    noUnusedLocals: false,
    rootDir: "/",
    paths: Object.fromEntries(paths),
  };
  project.write("tsconfig.json", JSON.stringify({ compilerOptions: options, include: ["*.ts", "docs"] }));
  symlinkSync(join(REPOSITORY, "node_modules"), join(project.root, "node_modules"));

  const { output, code } = await project.start(process.execPath, "node_modules/typescript/bin/tsc").done;
  expect(output).toBe("");
  expect([code, examples > 0]).toEqual([0, true]);
});

test("every link between the pages leads to a file and a heading", () => {
  const anchors = (text) =>
    text.match(/(?<=^#+ ).*/gm)?.map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w\- ]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...pages, "CHANGELOG.md"].flatMap((page) =>
    [
      ...read(page)
        .replace(/```[\s\S]*?```|`.*?`/g, "")
        .matchAll(/\]\((?!\w+:)([^)#\s]*)(?:#([^)]*))?\)/g),
    ]
      .filter(([, file, anchor]) => {
        const target = file ? join(page, "..", file) : page;
        return !existsSync(join(REPOSITORY, target)) || (anchor && !anchors(read(target))?.includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

/** The lines outside code blocks. The examples and the benchmark state their own settings. */
const manual = pages
  .filter((page) => !/example-|performance/.test(page))
  .flatMap((page) =>
    read(page)
      .replace(/```[\s\S]*?```/g, "")
      .split("\n")
      .map((line) => ({ page, line })),
  );

test("each error code has one row, in docs/errors.md", () => {
  const codes = read("src/base/core/error-codes.ts").match(/(?<=")\w+(?=")/g);
  const rowsOf = (code) => manual.filter(({ line }) => line.match(/^\|[^|]*/)?.[0].includes(`\`${code}\``));
  const places = codes.map((code) => [code, ...rowsOf(code).map(({ page }) => page)].join(" "));
  expect(places.filter((place) => !/^\w+ docs\/errors\.md$/.test(place))).toEqual([]);
});

// A default is taken to be a number on the same line as an option's or a setting's name.
test("an option's default stands on one page", () => {
  // Many unrelated functions take options of these names.
  const common = ["timeoutMs", "backoffMs"];
  const pagesOf = new Map();
  for (const { page, line } of manual) {
    const names = line.match(/(?<=`)(?:[a-z.]+[A-Z]\w*|[A-Z]+_[A-Z_]+)(?=`)/g) ?? [];
    const figures =
      line.replace(/`.*?`|\]\(.*?\)/g, "").match(/(?<![\w.,-])\d{1,3}(?:,\d{3})*(?![\w-]|\.\d)/g) ?? [];
    for (const name of names.filter((name) => !common.includes(name))) {
      for (const key of figures.map((figure) => `${name} ${figure}`)) {
        pagesOf.set(key, new Set(pagesOf.get(key)).add(page));
      }
    }
  }
  expect([...pagesOf.keys()]).toContain("maxTurns 10");
  expect([...pagesOf].filter(([, found]) => found.size > 1)).toEqual([]);
});
