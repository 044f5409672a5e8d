export interface Upload {
  script: string;
  /** Workers that do not exist yet. Cloudflare refuses a binding to one (error 10143). */
  without: string[];
}

/**
 * Each Worker after those that it is bound to. In a cycle one of them goes first without the bindings
 * that lead nowhere yet, and again at the end. `wanted` brings in whatever it needs that does not exist.
 */
export function uploadOrder(needs: Map<string, string[]>, existing: Set<string>, wanted: string[]): Upload[] {
  const present = new Set(existing);
  const visited = new Set<string>();
  const uploads: Upload[] = [];
  const visit = (script: string) => {
    if (visited.has(script)) return;
    visited.add(script);
    const targets = (needs.get(script) ?? []).filter((target) => needs.has(target));
    for (const target of targets) if (wanted.includes(target) || !existing.has(target)) visit(target);
    uploads.push({ script, without: targets.filter((target) => !present.has(target)) });
    present.add(script);
  };
  for (const script of wanted) visit(script);
  const again = uploads.filter(({ without }) => without.length > 0);
  return [...uploads, ...again.map(({ script }) => ({ script, without: [] }))];
}
