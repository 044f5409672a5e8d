export { a2aApp, notFound } from "./app.ts";
export { readBytes, readJson } from "./body.ts";
export { buildCard, type Card } from "./card.ts";
export { allowBrowsers } from "./cors.ts";
export { httpRefusal } from "./errors.ts";
export type { ServedAgent } from "./handler.ts";
export { legacyEvent } from "./legacy/results.ts";
export { requestedVersion } from "./version.ts";
