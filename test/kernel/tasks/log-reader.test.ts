import { DatabaseSync } from "node:sqlite";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { LogReader } from "../../../src/kernel/tasks/log-reader.ts";

const FIRST = 100;

const line = fc
  .tuple(fc.constantFrom("a", "é", "🙂", "a🙂"), fc.oneof(fc.nat(300), fc.constantFrom(4094, 4095, 9000)))
  .map(([unit, count]) => unit + unit.repeat(count));
/** Lines are added in rows of `width` characters. `undo` first takes back the last addition, as a fold of polls does. */
const change = fc.record({
  lines: fc.array(line, { minLength: 1 }),
  width: fc.constantFrom(1000, 4096, 100_000),
  undo: fc.boolean(),
  from: fc.nat(40),
  take: fc.nat(10),
});

test("a log reads the same from any entry, however it is cut into rows, read before or rewritten", () => {
  const property = fc.property(fc.array(change), (changes) => {
    using database = new DatabaseSync(":memory:");
    database.exec("CREATE TABLE log (position INTEGER PRIMARY KEY, text TEXT)");
    const exec = (query, ...values) => ({ toArray: () => database.prepare(query).all(...values) });
    const reader = new LogReader({ exec });
    let log = { lines: [], rows: 0 };
    let before = log;
    for (const { lines, width, undo, from, take } of changes) {
      if (undo) {
        log = before;
        database.prepare("DELETE FROM log WHERE position >= ?").run(FIRST + log.rows);
        reader.forget(FIRST, log.rows);
      }
      before = log;
      log = { lines: [...log.lines, ...lines], rows: log.rows };
      for (const row of `${lines.join("\n")}\n`.match(new RegExp(`.{1,${width}}`, "gsu")))
        database.prepare("INSERT INTO log VALUES (?, ?)").run(FIRST + log.rows++, row);
      const expected = [...log.lines.entries()].slice(from, from + take);
      expect([...reader.lines(FIRST, from).take(take)]).toEqual(expected);
      if (take % 2) expect(reader.count(FIRST)).toBe(log.lines.length);
    }
  });
  fc.assert(property, { seed: 22, numRuns: 100 });
});
