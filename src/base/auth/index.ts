import { type Env, isLocal, setting } from "../core/env.ts";
import { FlotillaError } from "../core/errors.ts";
import { type Access, type Caller, mayCall } from "../protocol/caller.ts";
import { findKey, STRANGER } from "./keys.ts";
import { verifyToken } from "./tokens.ts";

export { callerByFingerprint, findKey, STRANGER } from "./keys.ts";

/** Whether authentication is off, which it can be only on a developer's machine. */
export function isOpen(env: Env): boolean {
  return isLocal(env) && setting(env, "FLOTILLA_OPEN") === "true";
}

function unauthenticated(problem: string): FlotillaError {
  return new FlotillaError(
    "unauthenticated",
    problem,
    'Send "Authorization: Bearer <key>" with a key from API_KEYS.',
  );
}

export async function authenticate(request: Request, env: Env): Promise<Caller> {
  if (isOpen(env)) return { id: "local" };
  const header = request.headers.get("authorization");
  if (!header) throw unauthenticated("The request has no credential.");
  const credential = /^bearer +(\S+)$/i.exec(header)?.[1];
  if (!credential) throw unauthenticated("The Authorization header holds no bearer credential.");
  const caller = findKey(env, credential)?.caller ?? (await verifyToken(env, credential));
  if (caller) return caller;
  throw unauthenticated("The key is not valid.");
}

/** Throws `forbidden` unless the caller may call this agent or tool server from outside the fleet. */
export function authorize(caller: Caller, { name, access }: { name: string; access: Access }): void {
  if (access === "siblings") {
    throw new FlotillaError(
      "forbidden",
      `"${name}" takes calls only from its own fleet.`,
      "Call an agent that delegates to it.",
    );
  }
  if (access === "keys" && (caller.stranger || !mayCall(caller, name))) {
    throw new FlotillaError("forbidden", `This credential is not for "${name}".`, "Use one that is.");
  }
}

export async function admit(
  request: Request,
  env: Env,
  target: { name: string; access: Access },
): Promise<Caller> {
  // A wrong credential is refused even here: taken for a stranger, its sender would lose sight of its tasks.
  if (target.access === "public" && !request.headers.has("authorization") && !isOpen(env)) return STRANGER;
  const caller = await authenticate(request, env);
  authorize(caller, target);
  return caller;
}

/** An operator of the agent or tool server `name`, which may be one that only siblings can call. */
export async function admitOperator(request: Request, env: Env, name: string): Promise<Caller> {
  const caller = await authenticate(request, env);
  if (isOpen(env) || (caller.roles?.includes("operator") && mayCall(caller, name))) return caller;
  throw new FlotillaError(
    "forbidden",
    `This needs the role operator, for "${name}".`,
    "Give the key that role in ROLES.",
  );
}
