// The part of web streams that a model's tokens pass through. In workerd a chunk costs 10 to 20 µs for each stream that
// it crosses, and a token crosses about ten. These never leave JavaScript, so `new Response` does not take them.

interface Controller<T> {
  enqueue(chunk: T): void;
  close(): void;
  error(reason: unknown): void;
}

interface Source<T> {
  start?(controller: Controller<T>): unknown;
  /** Called while a reader waits, and never ahead of one. */
  pull?(controller: Controller<T>): unknown;
  cancel?(reason: unknown): unknown;
}

type TransformController<T> = Omit<Controller<T>, "close"> & { terminate(): void };

interface Transformer<In, Out> {
  start?(controller: TransformController<Out>): unknown;
  transform(chunk: In, controller: TransformController<Out>): unknown;
  flush?(controller: TransformController<Out>): unknown;
  cancel?(reason: unknown): unknown;
}

type Next<T> = { done: false; value: T } | { done: true; value?: undefined };

export interface LightReader<T> {
  read(): Promise<Next<T>>;
  cancel(reason?: unknown): Promise<void>;
  releaseLock(): void;
}

/**
 * As a `ReadableStream`, except that the chunks before an error are still read. A chunk runs through the stages of a
 * pipe at once, without a promise for each.
 */
export class LightStream<T> {
  readonly #source: Source<T>;
  readonly #queue: T[] = [];
  /** How many of `#queue` have been read. */
  #taken = 0;
  #end?: { error?: unknown };
  /** Whether `start` or `pull` is under way. */
  #isBusy = false;
  /** The reader that waits. It is called once, and then looks again. */
  #waiting?: () => void;
  readonly #controller: Controller<T> = {
    enqueue: (chunk) => {
      if (!this.#end) this.#queue.push(chunk);
      this.#wake();
    },
    close: () => this.#finish({}),
    error: (error) => this.#finish({ error }),
  };

  constructor(source: Source<T>) {
    this.#source = source;
    if (source.start) this.#call("start");
  }

  /** Its reads must not overlap. */
  getReader(): LightReader<T> {
    return { read: () => this.#read(), cancel: (reason) => this.cancel(reason), releaseLock() {} };
  }

  [Symbol.asyncIterator](): AsyncIterator<T, undefined> {
    return {
      next: () => this.#read() as Promise<IteratorResult<T, undefined>>,
      return: () => this.cancel().then(() => ({ done: true, value: undefined })),
    };
  }

  async cancel(reason?: unknown): Promise<void> {
    this.#queue.length = this.#taken = 0;
    if (this.#end) return;
    this.#finish({});
    await this.#source.cancel?.(reason);
  }

  pipeThrough<Out>({ transformer }: LightTransform<T, Out>): LightStream<Out> {
    const letGo = (reason?: unknown) => void this.cancel(reason).catch(() => {});
    const piped: LightStream<Out> = new LightStream<Out>({
      pull: () => pump(),
      cancel: (reason) => Promise.all([transformer.cancel?.(reason), this.cancel(reason)]),
    });
    const { enqueue, close, error } = piped.#controller;
    const output: TransformController<Out> = {
      enqueue,
      error(reason) {
        error(reason);
        letGo(reason);
      },
      terminate() {
        close();
        letGo();
      },
    };
    let isWorking = false;
    const resume = () => {
      isWorking = false;
      pump();
    };
    const pump = () => {
      if (isWorking) return;
      isWorking = true;
      try {
        while (piped.#waiting) {
          const next = this.#next(pump);
          if (!next) break;
          const pending = next.done
            ? Promise.resolve(transformer.flush?.(output)).then(close)
            : transformer.transform(next.value, output);
          if (pending instanceof Promise) return void pending.then(resume, output.error);
        }
      } catch (reason) {
        output.error(reason);
      }
      isWorking = false;
    };
    const starting = transformer.start?.(output);
    if (starting instanceof Promise) {
      isWorking = true;
      starting.then(resume, output.error);
    }
    return piped;
  }

  tee(): LightStream<T>[] {
    const open = new Set<LightStream<T>>();
    let isWorking = false;
    const pump = () => {
      if (isWorking) return;
      isWorking = true;
      try {
        while (open.values().some((branch) => branch.#waiting)) {
          const next = this.#next(pump);
          if (!next) break;
          for (const branch of open) next.done ? branch.#finish({}) : branch.#controller.enqueue(next.value);
        }
      } catch (error) {
        for (const branch of open) branch.#finish({ error });
      }
      isWorking = false;
    };
    while (open.size < 2) {
      const branch: LightStream<T> = new LightStream<T>({
        pull: pump,
        cancel: (reason) => open.delete(branch) && open.size === 0 && this.cancel(reason),
      });
      open.add(branch);
    }
    return [...open];
  }

  #read(): Promise<Next<T>> {
    return new Promise((resolve, reject) => this.#settle(resolve, reject));
  }

  #settle(resolve: (next: Next<T>) => void, reject: (error: unknown) => void): void {
    try {
      const next = this.#next(() => this.#settle(resolve, reject));
      if (next) resolve(next);
    } catch (error) {
      reject(error);
    }
  }

  /** The next chunk or the end, or else nothing, and `onNews` is called later. Throws the stream's error. */
  #next(onNews: () => void): Next<T> | undefined {
    if (this.#queue.length === 0 && !this.#end && !this.#isBusy && this.#source.pull) {
      // A source sees that it has a reader, but whatever it gives at once is returned below.
      this.#waiting = noop;
      this.#call("pull");
    }
    if (this.#queue.length > 0) {
      const value = this.#queue[this.#taken++] as T;
      if (this.#taken === this.#queue.length) this.#queue.length = this.#taken = 0;
      return { done: false, value };
    }
    if (this.#end && "error" in this.#end) throw this.#end.error;
    if (this.#end) return { done: true };
    this.#waiting = onNews;
    return undefined;
  }

  #call(method: "start" | "pull"): void {
    this.#isBusy = true;
    try {
      const pending = this.#source[method]?.(this.#controller);
      if (pending instanceof Promise) return void pending.then(this.#onIdle, this.#controller.error);
    } catch (error) {
      this.#finish({ error });
    }
    this.#isBusy = false;
  }

  readonly #onIdle = () => {
    this.#isBusy = false;
    this.#wake();
  };

  #finish(end: { error?: unknown }): void {
    this.#end ??= end;
    this.#wake();
  }

  #wake(): void {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    waiting?.();
  }
}

function noop(): void {}

/** As a `TransformStream`, for `LightStream.pipeThrough` alone. */
export class LightTransform<In, Out> {
  readonly transformer: Transformer<In, Out>;

  constructor(transformer: Transformer<In, Out>) {
    this.transformer = transformer;
  }
}
