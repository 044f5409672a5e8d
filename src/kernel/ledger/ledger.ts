// One object for each agent, to which all its shards report what they have spent today (UTC).
import { DAY, MINUTE } from "../../base/core/time.ts";
import type { Usage } from "../../base/protocol/metadata.ts";
import { addUsage, MEASURES, NO_USAGE } from "../../base/protocol/usage.ts";

/** A shard at work reports every 10 s, so one that has been silent this long is gone. */
const HOLD_MS = MINUTE;

/** What a shard has spent since its last report, and the tokens that it wants held for it from now on. */
export interface Report extends Usage {
  shard: string;
  stranger: boolean;
  wanted: number;
  /** The part of `wanted` that calls in flight have reserved. */
  reserved: number;
  /** Tokens a day, for all callers and for those with no key. Sent by the shard, whose code may be newer. */
  limit: number;
  strangersLimit: number;
}

export interface DayTotal {
  day: number;
  usage: Usage;
  /** The part of `usage` that callers with no key spent. */
  strangers?: Usage;
  /** Tokens that are now held for the shard, and that no other is given. */
  granted?: number;
  /** Others hold the last tokens, so a call may not start on less than it reserves. */
  isContested?: boolean;
}

type Hold = { shard: string; stranger: boolean; tokens: number; granted: number; until: number };

export function today(): number {
  return Math.floor(Date.now() / DAY);
}

export function addToLedger(kv: SyncKvStorage, report: Report): DayTotal {
  const { shard, stranger, wanted = 0, reserved = 0 } = report;
  const stored = kv.get<DayTotal & { holds?: Hold[] }>("total");
  const earlier = stored?.day === today() ? stored : undefined;
  const usage = addUsage(earlier?.usage ?? NO_USAGE, report);
  const strangers = addUsage(earlier?.strangers ?? NO_USAGE, stranger ? report : undefined);

  const holds = stored?.holds?.filter((hold) => hold.shard !== shard && hold.until > Date.now()) ?? [];
  const held = (some: Hold[]) => some.reduce((sum, { tokens }) => sum + tokens, 0);
  const leftBeside = (others: Hold[]) =>
    Math.min(
      report.limit - usage.tokens - held(others),
      stranger
        ? report.strangersLimit - strangers.tokens - held(others.filter((hold) => hold.stranger))
        : Infinity,
    );
  // The unspent part of the shard's last grant is granted again, since a call may be starting on it right now.
  const standing = (stored?.holds?.find((hold) => hold.shard === shard)?.granted ?? 0) - report.tokens;
  const free = Math.max(leftBeside(holds), Math.min(standing, leftBeside([])), 0);
  const granted = wanted > 0 ? Math.min(wanted, free) : 0;
  const isContested = granted > leftBeside(holds);
  // A call may start on a partial grant and then spend all it reserved, so the whole amount wanted is held.
  const tokens = granted > reserved ? wanted : reserved;
  if (tokens > 0) holds.push({ shard, stranger, tokens, granted, until: Date.now() + HOLD_MS });

  const total = { day: today(), usage, strangers };
  const holdsChanged = tokens > 0 || holds.length !== (stored?.holds?.length ?? 0);
  if (holdsChanged || MEASURES.some((measure) => report[measure] !== 0)) kv.put("total", { ...total, holds });
  return { ...total, granted, isContested };
}
