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

export interface LightReader<T> {
  read(): Promise<{ done: false; value: T } | { done: true; value?: undefined }>;
  cancel(reason?: unknown): Promise<void>;
  releaseLock(): void;
}

/** As a `ReadableStream`, except that the chunks before an error are still read. */
export class LightStream<T> {
  readonly #source: Source<T>;
  #queue: T[] = [];
  /** How many of `#queue` have been read. */
  #taken = 0;
  #end?: { error?: unknown };
  /** Whether `start` or `pull` is under way. */
  #isBusy = false;
  #news?: PromiseWithResolvers<void>;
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
    if (source.start) void this.#call("start");
  }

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
    this.#takeAll();
    if (this.#end) return;
    this.#finish({});
    await this.#source.cancel?.(reason);
  }

  pipeThrough<Out>({ transformer }: LightTransform<T, Out>): LightStream<Out> {
    const letGo = (reason?: unknown) => void this.cancel(reason).catch(() => {});
    let output: TransformController<Out>;
    let isCanceled = false;
    return new LightStream<Out>({
      start: ({ enqueue, close, error }) => {
        output = {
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
        return transformer.start?.(output);
      },
      pull: async ({ close }) => {
        try {
          while (this.#mustWait()) await this.#news?.promise;
          const chunks = this.#takeAll();
          for (const chunk of chunks) {
            const pending = transformer.transform(chunk, output);
            if (pending) await pending;
          }
          if (chunks.length > 0 || isCanceled) return;
          await transformer.flush?.(output);
          close();
        } catch (error) {
          output.error(error);
        }
      },
      cancel: (reason) => {
        isCanceled = true;
        return Promise.all([transformer.cancel?.(reason), this.cancel(reason)]);
      },
    });
  }

  tee(): LightStream<T>[] {
    const branches = new Set<Controller<T>>();
    let reading: Promise<void> | undefined;
    const read = async () => {
      const next = await this.#read();
      reading = undefined;
      for (const branch of branches) next.done ? branch.close() : branch.enqueue(next.value);
    };
    const branch = () => {
      const stream: LightStream<T> = new LightStream<T>({
        start: (controller) => branches.add(controller),
        pull: () => (reading ??= read()),
        cancel: (reason) => branches.delete(stream.#controller) && branches.size === 0 && this.cancel(reason),
      });
      return stream;
    };
    return [branch(), branch()];
  }

  async #read(): ReturnType<LightReader<T>["read"]> {
    while (this.#mustWait()) await this.#news?.promise;
    if (this.#queue.length === 0) return { done: true };
    const value = this.#queue[this.#taken++] as T;
    if (this.#taken === this.#queue.length) this.#takeAll();
    return { done: false, value };
  }

  /** Asks the source for more, if there is nothing to read. Throws the stream's error once that is next. */
  #mustWait(): boolean {
    if (this.#queue.length === 0 && !this.#end && !this.#isBusy && this.#source.pull) void this.#call("pull");
    if (this.#queue.length > 0) return false;
    if (this.#end && "error" in this.#end) throw this.#end.error;
    this.#news ??= Promise.withResolvers();
    return !this.#end;
  }

  #takeAll(): T[] {
    const chunks = this.#taken > 0 ? this.#queue.slice(this.#taken) : this.#queue;
    this.#queue = [];
    this.#taken = 0;
    return chunks;
  }

  async #call(method: "start" | "pull"): Promise<void> {
    this.#isBusy = true;
    try {
      await this.#source[method]?.(this.#controller);
    } catch (error) {
      this.#finish({ error });
    }
    this.#isBusy = false;
    this.#wake();
  }

  #finish(end: { error?: unknown }): void {
    this.#end ??= end;
    this.#wake();
  }

  #wake(): void {
    this.#news?.resolve();
    this.#news = undefined;
  }
}

/** As a `TransformStream`, for `LightStream.pipeThrough` alone. */
export class LightTransform<In, Out> {
  readonly transformer: Transformer<In, Out>;

  constructor(transformer: Transformer<In, Out>) {
    this.transformer = transformer;
  }
}
