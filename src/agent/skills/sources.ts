// The two places that skills come from: the Worker's own bundle, and the bucket that a fleet shares.
import { readFileSync } from "node:fs";
import pLimit from "p-limit";
import { digest } from "../../base/core/hash.ts";
import { indexSkills, isSkillFile, readSkillFolder, type SkillTree, type StoredFile } from "./folder.ts";

/** Where the runtime shows the modules that `rules` in wrangler.toml uploaded. */
const BUNDLE = "/bundle/skills";
/** A Worker may have six requests waiting for headers. */
export const READS_AT_ONCE = 6;

export interface Source extends SkillTree {
  shared: boolean;
  /** Nothing, if the file is no longer as it was listed. */
  read(folder: string, file: StoredFile): Promise<Uint8Array | undefined>;
}

let bundle: Source | undefined;

export function bundledSource(): Source {
  bundle ??= {
    ...readSkillFolder(BUNDLE),
    shared: false,
    read: async (folder, { path }) => readFileSync(`${BUNDLE}/${folder}/${path}`),
  };
  return bundle;
}

let listed: { source: Source; fingerprint: string; at: number } | undefined;

/** Gives the same object for as long as the bucket holds the same files. */
export async function sharedSource(bucket: R2Bucket, refreshMs: number): Promise<Source> {
  if (listed && Date.now() - listed.at < refreshMs) return listed.source;
  const files = await listBucket(bucket);
  const fingerprint = digest(JSON.stringify(files));
  const source = listed?.fingerprint === fingerprint ? listed.source : await indexBucket(bucket, files);
  listed = { source, fingerprint, at: Date.now() };
  return source;
}

async function listBucket(bucket: R2Bucket): Promise<StoredFile[]> {
  const files: StoredFile[] = [];
  let cursor: string | undefined;
  do {
    const page = await bucket.list({ cursor });
    files.push(...page.objects.map(({ key, size, etag }) => ({ path: key, size, hash: etag })));
    cursor = page.truncated ? page.cursor : undefined;
  } while (cursor);
  return files;
}

async function indexBucket(bucket: R2Bucket, files: StoredFile[]): Promise<Source> {
  const get = async (key: string, etagMatches: string) => {
    const object = await bucket.get(key, { onlyIf: { etagMatches } });
    return object && "body" in object ? object.bytes() : undefined;
  };
  const mains = files.filter(({ path }) => isSkillFile(path));
  const contents = new Map(
    await pLimit(READS_AT_ONCE).map(mains, async ({ path, hash }) => [path, await get(path, hash)] as const),
  );
  return {
    ...indexSkills(files, (path) => contents.get(path)),
    shared: true,
    read: (folder, { path, hash }) => get(`${folder}/${path}`, hash),
  };
}
