import { createHash } from "node:crypto";

/** SHA-256 in hex, cut to `length`. Synchronous, so that nothing can slip between a look-up and a write. */
export function digest(text: string, length = 32): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}
