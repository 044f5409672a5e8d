// SHA-256 (FIPS 180-4) of short text. On workerd `node:crypto` builds a stream for each digest, which takes five
// times as long as this takes to hash a step's key.

const MOST_BLOCKS = 4;
/** The rest of the last block holds a closing bit and the length. */
const MOST_BYTES = MOST_BLOCKS * 64 - 9;

const primes: number[] = [];
for (let n = 2; primes.length < 64; n++) if (primes.every((prime) => n % prime > 0)) primes.push(n);
const fractionOf = (root: number) => (root % 1) * 2 ** 32;
const INITIAL = Int32Array.from(primes.slice(0, 8), (prime) => fractionOf(Math.sqrt(prime)));
const ROUND_CONSTANTS = Int32Array.from(primes, (prime) => fractionOf(Math.cbrt(prime)));

const encoder = new TextEncoder();
const bytes = new Uint8Array(MOST_BLOCKS * 64);
const view = new DataView(bytes.buffer);
const schedule = new Int32Array(64);
const state = new Int32Array(8);
const hex = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

const rotate = (word: number, bits: number) => (word >>> bits) | (word << (32 - bits));
const at = (words: Int32Array, index: number) => words[index] as number;

function compress(offset: number): void {
  for (let t = 0; t < 16; t++) schedule[t] = view.getInt32(offset + 4 * t);
  for (let t = 16; t < 64; t++) {
    const x = at(schedule, t - 15);
    const y = at(schedule, t - 2);
    const mixed = (rotate(x, 7) ^ rotate(x, 18) ^ (x >>> 3)) + (rotate(y, 17) ^ rotate(y, 19) ^ (y >>> 10));
    schedule[t] = at(schedule, t - 16) + at(schedule, t - 7) + mixed;
  }
  let a = at(state, 0);
  let b = at(state, 1);
  let c = at(state, 2);
  let d = at(state, 3);
  let e = at(state, 4);
  let f = at(state, 5);
  let g = at(state, 6);
  let h = at(state, 7);
  for (let t = 0; t < 64; t++) {
    const choice = (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g));
    const majority = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    const sum = (h + choice + at(ROUND_CONSTANTS, t) + at(schedule, t)) | 0;
    h = g;
    g = f;
    f = e;
    e = (d + sum) | 0;
    d = c;
    c = b;
    b = a;
    a = (sum + majority) | 0;
  }
  const working = [a, b, c, d, e, f, g, h];
  for (let index = 0; index < 8; index++) state[index] = at(state, index) + (working[index] as number);
}

/** The first `length` hex digits of the digest of the text's UTF-8. Nothing, if that is longer than a few blocks. */
export function shortSha256(text: string, length: number): string | undefined {
  if (text.length > MOST_BYTES) return undefined;
  const { read, written } = encoder.encodeInto(text, bytes);
  if (read < text.length || written > MOST_BYTES) return undefined;
  const end = Math.ceil((written + 9) / 64) * 64;
  bytes.fill(0, written, end)[written] = 0x80;
  view.setInt32(end - 4, written * 8);
  state.set(INITIAL);
  for (let offset = 0; offset < end; offset += 64) compress(offset);
  const pairs: string[] = [];
  for (let index = 0; index < Math.min(length / 2, 32); index++) {
    pairs.push(hex[(at(state, index >> 2) >>> (24 - 8 * (index & 3))) & 0xff] as string);
  }
  return pairs.join("").slice(0, length);
}
