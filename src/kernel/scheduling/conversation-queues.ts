/** The tasks of each conversation that are running or queued, in order. A new one starts when it is first. */
export class ConversationQueues {
  readonly #queues = new Map<string, Set<string>>();

  tasksOf(contextId: string): Iterable<string> {
    return this.#queues.get(contextId) ?? [];
  }

  /** Gives whether the task is first. One that is already there keeps its place. */
  add(contextId: string, taskId: string): boolean {
    const queue = this.#queues.get(contextId) ?? new Set();
    this.#queues.set(contextId, queue.add(taskId));
    const [first] = queue;
    return first === taskId;
  }

  /** Gives the task that is now first, if this one was there. */
  remove(contextId: string, taskId: string): string | undefined {
    const queue = this.#queues.get(contextId);
    if (!queue?.delete(taskId)) return undefined;
    if (queue.size === 0) this.#queues.delete(contextId);
    const [first] = queue;
    return first;
  }
}
