import { hash } from "node:crypto";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { digest } from "../../../src/base/core/hash.ts";

test("a digest is SHA-256 at every length of text, so stored ids and keys stay what they were", () => {
  for (const unit of ["a", "é", "大", "🙂", "\ud83d"]) {
    for (let count = 0; count < 300; count++) {
      const text = unit.repeat(count);
      expect(digest(text, 64)).toBe(hash("sha256", text, "hex"));
    }
  }
  const text = fc.string({ unit: "binary", maxLength: 100, size: "max" });
  fc.assert(
    fc.property(text, fc.nat(70), (text, length) => {
      expect(digest(text, length)).toBe(hash("sha256", text, "hex").slice(0, length));
    }),
  );
});
