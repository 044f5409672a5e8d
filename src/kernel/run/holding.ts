import { AsyncLocalStorage } from "node:async_hooks";

/** The locks that the code now running holds. A delegation carries them, so a child can see a deadlock. */
export const holding = new AsyncLocalStorage<string[]>();
