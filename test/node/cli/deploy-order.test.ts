import * as fc from "fast-check";
import { expect, test } from "vitest";
import { uploadOrder } from "../../../src/node/cli/deploy/order.ts";

const NAMES = ["a", "b", "c", "d", "e", "f"];
const some = fc.subarray(NAMES);

test("no upload binds what does not exist yet, and each Worker ends with all its bindings", async () => {
  await fc.assert(
    fc.property(fc.tuple(...NAMES.map(() => some)), some, some, (edges, existing, wanted) => {
      const needs = new Map(NAMES.map((name, index) => [name, edges[index]]));
      const uploads = uploadOrder(needs, new Set(existing), wanted);
      const present = new Set(existing);
      for (const { script, without } of uploads) {
        expect(needs.get(script).filter((target) => !present.has(target))).toEqual(without);
        expect(wanted.includes(script) || !existing.includes(script)).toBe(true);
        present.add(script);
      }
      for (const script of new Set([...wanted, ...uploads.map((upload) => upload.script)])) {
        expect(uploads.findLast((upload) => upload.script === script)).toEqual({ script, without: [] });
      }
    }),
    { seed: 9, numRuns: 300 },
  );
});

test("without a cycle, each goes up once, after those that it calls", async () => {
  const needs = new Map([
    ["hub", ["desk", "shop"]],
    ["desk", ["shop", "outside"]],
    ["shop", []],
  ]);
  const uploads = uploadOrder(needs, new Set(NAMES), [...needs.keys()]);
  expect(uploads.map(({ script }) => script)).toEqual(["shop", "desk", "hub"]);
});
