/** The object's one alarm, shared by all that must happen later. Setting it is billed, so it only advances. */
export class Alarm {
  readonly #storage: DurableObjectStorage;
  #at = Infinity;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
  }

  /** Joins the transaction of the writes around it, so work is never stored without its alarm. */
  noLaterThan(time: number): void {
    if (time >= this.#at) return;
    this.#at = time;
    // In production the clock stands at the running alarm's time, and an alarm set for that time never fires.
    void this.#storage.setAlarm(Math.max(time, Date.now() + 1));
  }

  fired(): void {
    this.#at = Infinity;
  }
}
