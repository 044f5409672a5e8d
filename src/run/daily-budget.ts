import { DAY } from "../core/time.ts";
import type { Usage } from "../protocol/metadata.ts";
import { addUsage, MEASURES, NO_USAGE } from "../protocol/usage.ts";

/** A shard reports once it has spent this much of the day's budget, so that is all it can overspend by. */
const REPORT_SHARE = 1 / 1000;

export interface DayTotal {
  day: number;
  usage: Usage;
}

function today(): number {
  return Math.floor(Date.now() / DAY);
}

/** The ledger: one object for each agent, to which all its shards report. */
export function addToLedger(kv: SyncKvStorage, usage: Usage): DayTotal {
  const stored = kv.get<DayTotal>("total");
  const total = { day: today(), usage: addUsage(usage, stored?.day === today() ? stored.usage : undefined) };
  if (MEASURES.some((measure) => usage[measure] > 0)) kv.put("total", total);
  return total;
}

/** One shard's view of what its agent has spent today (UTC), for all callers together. */
export class DailyBudget {
  readonly limit: Usage;
  readonly #send: (usage: Usage) => Promise<DayTotal>;
  #total?: DayTotal;
  #unreported: Usage = NO_USAGE;
  #reporting?: Promise<void>;

  constructor(limit: Usage, send: (usage: Usage) => Promise<DayTotal>) {
    this.limit = limit;
    this.#send = send;
  }

  get isKnown(): boolean {
    return this.#total?.day === today();
  }

  get isStale(): boolean {
    return !this.isKnown || this.#hasSpent(REPORT_SHARE);
  }

  get exhausted(): keyof Usage | undefined {
    const spent = addUsage(this.#unreported, this.#total?.usage);
    return MEASURES.find((measure) => spent[measure] >= this.limit[measure]);
  }

  get resetsAt(): number {
    return (today() + 1) * DAY;
  }

  spend(usage: Partial<Usage>): void {
    this.#unreported = addUsage(this.#unreported, usage);
    if (this.#hasSpent(REPORT_SHARE)) void this.report();
  }

  /** For the watchdog, so that little is unreported when an idle object leaves memory. */
  async settle(): Promise<void> {
    if (this.#hasSpent(0)) await this.report();
  }

  report(): Promise<void> {
    const sent = this.#unreported;
    this.#reporting ??= this.#send(sent)
      .then((total) => {
        this.#total = total;
        this.#unreported = addUsage(this.#unreported, sent, -1);
      })
      .catch(() => {
        this.#total = undefined;
      })
      .finally(() => {
        this.#reporting = undefined;
      });
    return this.#reporting;
  }

  #hasSpent(share: number): boolean {
    return MEASURES.some((measure) => this.#unreported[measure] > this.limit[measure] * share);
  }
}
