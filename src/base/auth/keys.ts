import { type Env, setting } from "../core/env.ts";
import { FlotillaError } from "../core/errors.ts";
import { digest } from "../core/hash.ts";
import { NAME } from "../fleet/bindings.ts";
import type { Caller } from "../protocol/caller.ts";

export const STRANGER: Caller = { id: "public", stranger: true };

interface Key {
  caller: Caller;
  hash: string;
  fingerprint: string;
}

/** `name:key`, or `name/agent+agent:key`. A name has no colon, so it cannot equal a token's caller id. */
const ENTRY = /^([^\s:/]+)\s*(?:\/([^:]*))?:\s*([\x21-\x7e]+)$/;

const hashOf = (key: string) => digest(key, 64);

function badEntry(index: number, problem: string): FlotillaError {
  // Anyone may read this error, so it gives the entry's position and none of its text.
  return new FlotillaError(
    "invalid_setting",
    `Entry ${index + 1} of API_KEYS ${problem}.`,
    "Write API_KEYS as alice:key1,bob:key2, or bob/support+shop:key2 to limit a key.",
  );
}

/** `carol:operator+approver,dave:approver`, by name. */
function parseRoles(text: string): Map<string, string[]> {
  const entries = text.split(/[,\n]/).filter((entry) => entry.trim());
  const roles = new Map<string, string[]>();
  for (const [index, entry] of entries.entries()) {
    const [name = "", list = "", extra] = entry.split(":").map((piece) => piece.trim());
    const given = list.split("+").map((role) => role.trim().toLowerCase());
    if (!name || extra !== undefined || !given.every((role) => NAME.test(role))) {
      const next = "Write ROLES as carol:operator+approver,dave:approver.";
      throw new FlotillaError("invalid_setting", `Entry ${index + 1} of ROLES is not name:role.`, next);
    }
    roles.set(name, [...(roles.get(name) ?? []), ...given]);
  }
  return roles;
}

export function parseKeys(text: string, rolesText = ""): Key[] {
  const roles = parseRoles(rolesText);
  const seen = new Set<string>();
  const entries = text.split(/[,\n]/).map((entry) => entry.trim());
  return entries.filter(Boolean).map((entry, index) => {
    const [, id, scope, key] = ENTRY.exec(entry) ?? [];
    if (!id || !key) throw badEntry(index, "is not name:key");
    if (id === STRANGER.id)
      throw badEntry(index, `has the name "${id}", which is kept for callers with no key`);
    if (key.includes(";")) throw badEntry(index, "has a semicolon, and entries are separated by commas");
    if (seen.has(key)) throw badEntry(index, "repeats an earlier entry's key");
    seen.add(key);
    const allow = scope?.split("+").map((name) => name.trim().toLowerCase());
    if (allow?.some((name) => !NAME.test(name))) throw badEntry(index, "is limited to a malformed name");
    return {
      caller: { id, ...(allow && { allow }), ...(roles.has(id) && { roles: roles.get(id) }) },
      hash: hashOf(key),
      fingerprint: digest(`${id}:${key}`, 64),
    };
  });
}

let parsed = { text: "", roles: "", keys: [] as Key[] };

function keysOf(env: Env): Key[] {
  const text = setting(env, "API_KEYS") ?? "";
  const roles = setting(env, "ROLES") ?? "";
  if (text !== parsed.text || roles !== parsed.roles) parsed = { text, roles, keys: parseKeys(text, roles) };
  return parsed.keys;
}

/** Only hashes are compared, so the time taken says nothing of how nearly a key matched. */
export function findKey(env: Env, presented: string): Pick<Key, "caller" | "fingerprint"> | undefined {
  const hash = hashOf(presented);
  const key = keysOf(env).find((candidate) => candidate.hash === hash);
  return key && { caller: key.caller, fingerprint: key.fingerprint };
}

/** The key's holder with the rights that it has now, or nothing once the key is gone from `API_KEYS`. */
export function callerByFingerprint(env: Env, fingerprint: string): Caller | undefined {
  return keysOf(env).find((key) => key.fingerprint === fingerprint)?.caller;
}

/** The caller of that name, with the roles that `ROLES` gives it. */
export function keyHolder(env: Env, id: string): Caller {
  const roles = parseRoles(setting(env, "ROLES") ?? "").get(id);
  return roles ? { id, roles } : { id };
}

export function keyHolderNames(env: Env): string[] {
  return [...new Set(keysOf(env).map(({ caller }) => caller.id))];
}
