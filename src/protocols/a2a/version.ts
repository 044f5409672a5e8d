import { FlotillaError } from "../../base/core/errors.ts";

export type Version = "1.0" | "0.3";

/** The `A2A-Version` header or query parameter, as it was sent. */
function statedVersion(request: Request): string {
  const header = request.headers.get("a2a-version");
  if (header || !request.url.includes("?")) return header ?? "";
  const query = [...new URL(request.url).searchParams];
  return query.find(([name]) => name.toLowerCase() === "a2a-version")?.[1] ?? "";
}

/** §3.6: none means 0.3, and a patch number is ignored. `undefined` for a version that we do not speak. */
export function requestedVersion(request: Request): Version | undefined {
  return /^(1\.0|0\.3)(\.\d+)?$/.exec(statedVersion(request) || "0.3")?.[1] as Version | undefined;
}

export function requireVersion(request: Request): Version {
  const version = requestedVersion(request);
  if (version) return version;
  throw new FlotillaError(
    "version_not_supported",
    `A2A version ${statedVersion(request).slice(0, 20)} is not supported.`,
    "Send A2A-Version: 1.0 or 0.3.",
  );
}
