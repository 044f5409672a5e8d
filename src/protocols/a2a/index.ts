export { serveA2a } from "./app.ts";
export { readBytes, readJson } from "./body.ts";
export { buildCard, type Card } from "./card.ts";
export { allowBrowsers, withCors } from "./cors.ts";
export { httpRefusal } from "./errors.ts";
export type { ServedAgent } from "./handler.ts";
export { legacyEvent } from "./legacy/results.ts";
export { decoded, findRoute, type Ids, notFound, type Routes, splitUrl } from "./routes.ts";
export { requestedVersion } from "./version.ts";
