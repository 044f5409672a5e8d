import { encode } from "@jridgewell/sourcemap-codec";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { forEachSegment } from "../../../src/node/project/source-map.ts";

test("the segments that have a source are read as another library wrote them", () => {
  const segment = fc
    .constantFrom(1, 4, 5)
    .chain((length) => fc.array(fc.nat(10_000_000), { minLength: length, maxLength: length }));
  fc.assert(
    fc.property(fc.array(fc.array(segment)), (lines) => {
      const seen = [];
      forEachSegment(encode(lines), (...fields) => seen.push(fields));
      const written = lines.flatMap((segments, line) =>
        segments.filter(({ length }) => length > 1).map((fields) => [line, ...fields.slice(0, 3)]),
      );
      expect(seen).toEqual(written);
    }),
  );
});
