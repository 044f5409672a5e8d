import type { WorkerKind } from "../project/worker.ts";

/** Rows of text with their columns lined up. */
export function table(rows: string[][], indent = "  "): string {
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows
    .map((row) => `${indent}${row.map((cell, column) => cell.padEnd(width(column))).join("  ")}`.trimEnd())
    .join("\n");
}

/** Where a running fleet is, and how to get in. `urls` has each Worker's own address. */
export function addresses(
  workers: { name: string; kind: WorkerKind }[],
  urls: Record<string, string | undefined>,
  key: string | undefined,
): string {
  const hub = workers[0]?.kind === "hub" ? urls.hub : undefined;
  const names = (kind: WorkerKind) =>
    workers.filter((worker) => worker.kind === kind).map(({ name }) => name);
  const listed = (label: string, url: string, kind: WorkerKind) =>
    names(kind).length > 0 ? [[label, `${url}  (${names(kind).join(", ")})`]] : [];
  const rows = hub
    ? [
        ["Console", `${hub}/console${key ? `#key=${encodeURIComponent(key)}` : ""}`],
        ["Card", `${hub}/.well-known/agent-card.json`],
        ...listed("A2A", `${hub}/agents/<name>`, "agent"),
        ["MCP", `${hub}/mcp`],
        ...listed("Tools", `${hub}/tools/<name>/mcp`, "tools"),
      ]
    : workers.flatMap(({ name }) => (urls[name] ? [[name, urls[name]]] : []));
  return table([...rows, ...(key ? [["Key", `${key}  (send "Authorization: Bearer <key>")`]] : [])]);
}
