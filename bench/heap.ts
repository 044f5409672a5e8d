import { on, once } from "node:events";
import type { TestFleet } from "flotilla/testing";

/** A Worker's heap and array buffers, through V8's inspector. The fleet needs `inspectorPort`. */
export async function heapMegabytes(fleet: TestFleet, name: string) {
  const { origin } = await fleet.miniflare.getInspectorURL();
  const socket = new WebSocket(`${origin}/core:user:flotilla-${name}`);
  const signal = AbortSignal.timeout(60_000);
  await once(socket, "open", { signal });

  async function call(method: string) {
    const messages = on(socket, "message", { signal });
    socket.send(JSON.stringify({ id: 1, method }));
    for await (const [{ data }] of messages) {
      const { id, result, error } = JSON.parse(data);
      if (error) throw new Error(`${method}: ${error.message}`);
      if (id) return result;
    }
  }

  async function used(): Promise<number> {
    const { usedSize, backingStorageSize } = await call("Runtime.getHeapUsage");
    return (usedSize + backingStorageSize) / 2 ** 20;
  }

  try {
    const withGarbage = await used();
    // workerd does not answer HeapProfiler.collectGarbage, but a snapshot collects it too.
    await call("HeapProfiler.takeHeapSnapshot");
    return { withGarbage, live: await used() };
  } finally {
    socket.close();
  }
}
