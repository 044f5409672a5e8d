// Reads a stored log from any entry on, without reading all that comes before. A webhook is told of a few events at
// a time, and reading from the start for each few would cost the square of the log's length.

/** Where the line of entry number `index` begins. `offset` is in code points, as SQLite counts text. */
interface Place {
  index: number;
  row: number;
  offset: number;
}

const START: Place = { index: 0, row: 0, offset: 0 };
/** Characters between two bookmarks, and in the first piece of a row that is read. */
const STRIDE = 4096;
/** A log that has lost its bookmarks, here or in a restart, is read once from its start. */
const MOST_LOGS = 2000;

function codePoints(text: string): number {
  return text.length - (text.match(/[\ud800-\udbff]/g)?.length ?? 0);
}

export class LogReader {
  readonly #sql: SqlStorage;
  /** By the position of each log's first row, the log that gained one longest ago first. */
  readonly #bookmarks = new Map<number, Place[]>();

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  /** The lines of the log that begins at position `first`, each with its index, from the index `from` on. */
  *lines(first: number, from: number): Generator<[index: number, line: string]> {
    const bookmarks = this.#bookmarks.get(first) ?? [];
    let { index, row, offset } = bookmarks.findLast((place) => place.index <= from) ?? START;
    let [line, unmarked] = ["", 0];
    for (let length = STRIDE; ; length = Math.min(2 * length, 2 ** 20)) {
      const piece = this.#piece(first + row, offset, length);
      if (piece === undefined) return;
      const fullEnd = offset + length;
      const parts = piece.split("\n");
      const rest = parts.pop() ?? "";
      for (const part of parts) {
        line += part;
        offset += codePoints(part) + 1;
        unmarked = index < (bookmarks.at(-1)?.index ?? 0) ? 0 : unmarked + line.length;
        if (unmarked >= STRIDE) {
          bookmarks.push({ index: index + 1, row, offset });
          this.#keep(first, bookmarks);
          unmarked = 0;
        }
        if (index >= from) yield [index, line];
        line = "";
        index++;
      }
      line += rest;
      offset += codePoints(rest);
      if (offset < fullEnd) [row, offset] = [row + 1, 0];
    }
  }

  count(first: number): number {
    let count = this.#bookmarks.get(first)?.at(-1)?.index ?? 0;
    for (const _ of this.lines(first, count)) count++;
    return count;
  }

  /** Call when the log's rows from number `row` on are deleted or rewritten. */
  forget(first: number, row: number): void {
    const kept = this.#bookmarks.get(first)?.filter((place) => place.row < row) ?? [];
    if (kept.length > 0) this.#bookmarks.set(first, kept);
    else this.#bookmarks.delete(first);
  }

  #piece(position: number, offset: number, length: number): string | undefined {
    const query = "SELECT substr(text, ?, ?) piece FROM log WHERE position = ?";
    return this.#sql.exec<{ piece: string }>(query, offset + 1, length, position).toArray()[0]?.piece;
  }

  #keep(first: number, bookmarks: Place[]): void {
    this.#bookmarks.delete(first);
    this.#bookmarks.set(first, bookmarks);
    const [oldest] = this.#bookmarks.keys();
    if (this.#bookmarks.size > MOST_LOGS) this.#bookmarks.delete(oldest as number);
  }
}
