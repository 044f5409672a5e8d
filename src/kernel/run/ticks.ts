/**
 * As `nextTick`, for many callers: those who wait at the same time share one timer. On workerd a timer costs
 * more than all else that it takes to hand a step its result.
 */
export class Ticks {
  #pending?: Promise<void>;

  next(): Promise<void> {
    this.#pending ??= new Promise((resolve) => {
      setTimeout(() => {
        this.#pending = undefined;
        resolve();
      }, 0);
    });
    return this.#pending;
  }
}
