// Written by `flotilla types`. Do not edit.
declare namespace Flotilla {
  interface Agents {
    analyst: typeof import("./analyst/index.ts").Fleet;
    collector: typeof import("./collector/index.ts").Fleet;
    coordinator: typeof import("./coordinator/index.ts").Fleet;
    orders: typeof import("./orders/index.ts").Fleet;
    reply: typeof import("./reply/index.ts").Fleet;
    reporter: typeof import("./reporter/index.ts").Fleet;
    support: typeof import("./support/index.ts").Fleet;
    translator: typeof import("./translator/index.ts").Fleet;
  }
  interface ToolServers {
    shop: typeof import("./shop/index.ts").Fleet;
    workspace: typeof import("./workspace/index.ts").Fleet;
  }
}
