import { hash, randomBytes } from "node:crypto";

/** SHA-256 in hex, cut to `length`. Synchronous, so that nothing can slip between a look-up and a write. */
export function digest(text: string, length = 32): string {
  return hash("sha256", text, "hex").slice(0, length);
}

let pool = "";

/** Drawn in bulk, because a call into the runtime costs more than the bytes. */
export function randomHex(length: number): string {
  if (pool.length < length) pool = randomBytes(2048).toString("hex");
  const hex = pool.slice(0, length);
  pool = pool.slice(length);
  return hex;
}
