import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

test("the type ErrorCode has exactly the codes that docs/errors.md lists", () => {
  const cells = readFileSync("docs/errors.md", "utf8").match(/^\| `[^|]*/gm);
  const listed = cells.flatMap((cell) => cell.match(/\w+/g));
  const typed = readFileSync("src/base/core/error-codes.ts", "utf8").match(/(?<=")\w+(?=")/g);
  expect(new Set(typed)).toEqual(new Set(listed));
});
