// The folder of documents in the Worker's own bundle. The Worker indexes it, so every way of running one does.
import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { decodeBuffer } from "encoding-sniffer";
import { invalidDefinition } from "../../base/core/errors.ts";
import { logEvent } from "../../base/core/log.ts";
import { pause, SECOND } from "../../base/core/time.ts";
import { type Collection, checksumOf, sumOf } from "./collection.ts";
import { type Entry, keyOf, MOST_DOCUMENT_BYTES, removeDocuments, writeDocuments } from "./documents.ts";
import { formatOf } from "./sections.ts";

const HIDDEN = /(^|\/)(\.|node_modules\/)/;
const OF_TENANT = /^tenants\/([^/]+)\//i;
/** After this long without progress, the object that was indexing is taken to have been reset. */
const SILENCE_MS = 10 * SECOND;
const POLL_MS = 25;

export class Folder {
  readonly #root: string;
  readonly #paths: string[] = [];
  #files?: { path: string; checksum: number }[];
  /** When the call that is indexing last made progress. */
  #activeAt = 0;
  /** What the last call to finish has indexed. Each call has a `Collection` of its own. */
  #indexed?: Collection;

  /**
   * Without a name it is empty. Throws `invalid_definition`, so that a folder that cannot be indexed stops the
   * Worker at start-up.
   */
  constructor(name?: string) {
    this.#root = `/bundle/${name}`;
    if (name === undefined) return;
    const all = existsSync(this.#root) ? readdirSync(this.#root, { recursive: true, encoding: "utf8" }) : [];
    const stat = (path: string) => statSync(`${this.#root}/${path}`);
    this.#paths = all.filter((path) => formatOf(path) && !HIDDEN.test(path) && stat(path).isFile());
    if (this.#paths.length === 0) {
      throw invalidDefinition(
        "defineKnowledge",
        `the Worker's bundle has no Markdown, HTML or text in "${name}". Put the folder beside the entry file, and ` +
          `in wrangler.toml set find_additional_modules = true and rules = [{ type = "Data", globs = ["${name}/**"], fallthrough = true }].`,
      );
    }
    const large = this.#paths.find((path) => stat(path).size > MOST_DOCUMENT_BYTES);
    if (large) throw invalidDefinition("defineKnowledge", `${name}/${large} is over 1 MB. Split it.`);
  }

  /** What `knowledge_folders` holds once the index has these files and no others. */
  get checksum(): number {
    return sumOf(this.#listed().map(({ checksum }) => checksum));
  }

  /** Many searches may find the index out of date at once. In one isolate the first writes it, and the rest wait. */
  async index(collection: Collection): Promise<void> {
    const before = this.#indexed;
    while (Date.now() < this.#activeAt + SILENCE_MS) {
      await pause(POLL_MS);
      if (this.#indexed !== before && this.#indexed?.name === collection.name) return;
    }
    this.#activeAt = Date.now();
    await this.#write(collection).finally(() => {
      this.#activeAt = 0;
    });
    this.#indexed = collection;
  }

  async #write(collection: Collection): Promise<void> {
    const entries = this.#listed().map(({ path, checksum }): Entry => {
      const scope = collection.scopeOf(OF_TENANT.exec(path)?.[1]);
      const read = () => {
        this.#activeAt = Date.now();
        return { id: path, text: this.#read(path) };
      };
      return { key: keyOf(scope, "folder", path), scope, origin: "folder", checksum, read };
    });
    const present = new Set(entries.map(({ key }) => key));
    const stored = await collection.query<{ key: string }>(
      "SELECT key FROM knowledge_documents WHERE collection = ? AND origin = 'folder'",
      collection.name,
    );
    const gone = stored.map(({ key }) => key).filter((key) => !present.has(key));
    await removeDocuments(collection, gone);
    const written = await writeDocuments(collection, entries);
    if (written + gone.length === 0) return;
    logEvent("info", "knowledge_indexed", { name: collection.name, written, removed: gone.length });
  }

  #listed() {
    this.#files ??= this.#paths.map((path) => ({
      path,
      checksum: checksumOf(`${path}\0${this.#read(path)}`),
    }));
    return this.#files;
  }

  /** Valid UTF-8 is taken as that, whatever a <meta> in it says: the tag may be an example in a page about HTML. */
  #read(path: string): string {
    const bytes = readFileSync(`${this.#root}/${path}`);
    return decodeBuffer(bytes, isUtf8(bytes) ? { userEncoding: "utf-8" } : {});
  }
}
