import { SECOND } from "../../base/core/time.ts";
import { Waiting } from "../run/control.ts";
import type { Scope } from "../run/scope.ts";
import type { TokenMeter } from "../run/types.ts";
import { isOutOfTokens, requireBudget, requireDailyBudget } from "./budget.ts";

/** A stream is counted, and can be stopped, each time that it has grown by this much. */
const COUNT_EVERY = 256;

/** Tokens that one call has reserved from its task's budget and the day's, and what it has used of them. */
export class Reservation implements TokenMeter {
  readonly #scope: Scope;
  readonly #step: string;
  #reserved: number;
  #total: number;
  #counted = 0;
  #nextCount: number;
  #closed = false;

  /** Needs `input` tokens to be left. `output` is reserved as well, so that calls beside it leave room. */
  static async open(scope: Scope, step: string, input: number, output: number): Promise<Reservation> {
    const { daily, revision } = scope;
    const need = { tokens: Math.max(input, 1) };
    const tokens = input + output;
    requireBudget(scope, step, need);
    scope.reservedTokens += tokens;
    if (await daily.reserve(need.tokens, tokens)) return new Reservation(scope, step, input, tokens);
    scope.reservedTokens -= tokens;
    if (!scope.closed) requireDailyBudget(scope, step, need);
    // Enough is left of the day's budget, but calls in flight have reserved it.
    throw new Waiting(Date.now() + SECOND * (1 + Math.random()), undefined, { revision });
  }

  private constructor(scope: Scope, step: string, input: number, reserved: number) {
    this.#scope = scope;
    this.#step = step;
    this.#reserved = reserved;
    this.#total = input;
    this.#nextCount = input + COUNT_EVERY;
  }

  advance(total: number): void {
    this.#total = total;
    if (total < this.#nextCount || this.#closed) return;
    this.#nextCount = total + COUNT_EVERY;
    this.#count();
    // The next attempt finds nothing to reserve, and asks for more.
    if (isOutOfTokens(this.#scope)) throw new Waiting(Date.now());
  }

  /** Also called when the attempt ends or is cut off, so that what was used by then is counted. */
  settle(total = this.#total): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#total = total;
    this.#count();
    this.#release(this.#reserved);
  }

  #count(): void {
    const tokens = this.#total - this.#counted;
    if (tokens === 0) return;
    this.#counted = this.#total;
    this.#scope.log.append({ type: "spent", step: this.#step, tokens, reserved: true });
    this.#scope.daily.spend({ tokens });
    this.#release(Math.min(Math.max(tokens, 0), this.#reserved));
  }

  #release(tokens: number): void {
    this.#reserved -= tokens;
    this.#scope.reservedTokens -= tokens;
    this.#scope.daily.release(tokens);
  }
}
