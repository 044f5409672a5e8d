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
    void this.#storage.setAlarm(Math.max(time, Date.now()));
  }

  fired(): void {
    this.#at = Infinity;
  }
}
