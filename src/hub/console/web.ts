import { etag } from "hono/etag";
import type { HubFeature } from "../../base/fleet/hub-feature.ts";
import { mcp, script, style } from "./bundles.js";
import { readMembers } from "./overview.ts";
import { privateJson } from "./private-json.ts";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#0f6e84"/><path d="M17 6v14H7zm2 5 7 9h-7zM6 22h20l-3 4H9z" fill="#fff"/></svg>`;

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover">
<title>Flotilla</title>
<link rel="icon" href="/console/icon.svg">
<link rel="stylesheet" href="/console/style.css">
<script type="module" src="/console/script.js"></script>
<div id="app"><noscript>The console needs JavaScript.</noscript></div>
</html>`;

const HEADERS = {
  // With no Trusted Types policy allowed, the browser refuses every way of turning a string into markup.
  "content-security-policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; "),
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cache-control": "no-cache",
};

const FILES = [
  ["/console", "text/html", PAGE],
  ["/console/", "text/html", PAGE],
  ["/console/icon.svg", "image/svg+xml", ICON],
  ["/console/script.js", "text/javascript", script],
  ["/console/mcp.js", "text/javascript", mcp],
  ["/console/style.css", "text/css", style],
] as const;

/** Serves `/console`. Its files are the same for every fleet; all that it shows takes a key. */
export function webConsole(): HubFeature {
  return {
    routes(app) {
      for (const [path, type, body] of FILES) {
        app.get(path, etag(), (c) =>
          c.body(body, 200, { ...HEADERS, "content-type": `${type}; charset=utf-8` }),
        );
      }
      app.get("/console/members", (c) => {
        const from = Math.max(0, Math.floor(Number(c.req.query("from"))) || 0);
        return privateJson(c, (caller) => readMembers(c.env, caller, from));
      });
    },
  };
}
