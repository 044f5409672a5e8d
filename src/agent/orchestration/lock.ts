import { MINUTE } from "../../base/core/time.ts";
import { kernelOf } from "../../kernel/run/internal.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { askBoard } from "./board/client.ts";
import { finiteNumber, shortName, wholeNumber } from "./checks.ts";
import { lockExpired, type WaitOptions, withClaim } from "./claim.ts";

export interface LockOptions extends WaitOptions {
  /** After this long, a task that wants the lock may take it; 5 minutes by default. */
  ttlMs?: number;
}

export interface Lock {
  /** Rises with every grant, so that the resource itself can refuse a holder whose time ran out. */
  token: number;
  /** Starts `ttlMs` afresh. Throws `lock_expired` if the lock has been taken. */
  renew(): Promise<void>;
}

/** Runs `work` while no other task or branch of this caller's holds the lock `name`. */
export async function withLock<T>(
  task: TaskContext,
  name: string,
  work: (lock: Lock) => T | Promise<T>,
  { ttlMs = 5 * MINUTE, timeoutMs = 15 * MINUTE, priority = 0 }: LockOptions = {},
): Promise<T> {
  return withClaim(
    task,
    {
      kind: "lock",
      wants: [{ name: shortName("lock", name), capacity: 1 }],
      priority: finiteNumber("priority", priority),
      ttlMs: wholeNumber("ttlMs", ttlMs, 1),
      timeoutMs: wholeNumber("timeoutMs", timeoutMs, 0),
    },
    ({ id, token }) =>
      work({
        token,
        async renew() {
          const { lost } = await kernelOf(task).step("renew lock", () => askBoard(task, "Renew", { id }), {
            input: id,
          });
          if (lost) throw lockExpired(name);
        },
      }),
  );
}
