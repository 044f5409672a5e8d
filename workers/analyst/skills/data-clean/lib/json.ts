import { checkSize, type Grid, type Reader } from "./grid.ts";
import { type Cell, isYear } from "./numbers.ts";

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const toCell = (value: unknown): Cell =>
  typeof value === "number" ? value : typeof value === "object" ? "" : String(value ?? "").trim();

/** Throws a `SyntaxError` if the text is not JSON. */
export function readJson(text: string, format: "json" | "jsonl", reader: Reader): Grid {
  const value: unknown = JSON.parse(format === "jsonl" ? `[${text.match(/\S[^\r\n]*/g) ?? ""}]` : text);
  if (Array.isArray(value)) return fromList(value);

  const lists = leaves(value).filter((leaf): leaf is [string, unknown[]] => Array.isArray(leaf[1]));
  // A Table Schema, which pandas can write, lists the columns and is not itself a table.
  const tables = new Map(lists.filter(([key, [row]]) => row instanceof Object && key !== "schema.fields"));
  const names = [...tables.keys()].slice(0, 20);
  const table = tables.get(names.length > 1 ? reader.ask("Which list is the table?", names) : `${names[0]}`);
  // As in { columns: ["name", "amount"], rows: [["a", 10]] }.
  const [, header] = lists.find(([name]) => /(column|field|header)s$/i.test(name)) ?? [];
  if (table) return fromList(table, header);
  if (lists.length > 0) return fromColumns(lists);
  if (!isObject(value) || !Object.values(value).every(isObject)) return fromList([value]);

  // Objects in an object are records by key or, as pandas writes them, columns whose rows are numbered.
  const entries = Object.entries(value) as [string, object][];
  const first = entries[0]?.[1] ?? {};
  const isNumbered = (each: object) => Object.keys(each).every((key) => /^\d+$/.test(key) && !isYear(key));
  const mixed = new Set(Object.values(first).flatMap((cell) => (cell === null ? [] : typeof cell))).size > 1;
  const known = isNumbered(value) ? "row" : isNumbered(first) ? "column" : mixed && "row";
  const outer = known || reader.ask("Is each of its outer keys a row or a column?", ["row", "column"]);
  return outer === "row" ? fromList(entries.map(([id, row]) => ({ id, ...row }))) : fromColumns(entries);
}

function fromColumns(columns: [string, object][]): Grid {
  const keys = new Set(columns.flatMap(([, column]) => Object.keys(column)));
  checkSize(columns.length, keys.size);
  const rows = [...keys].map((key) => columns.map(([, column]) => Reflect.get(column, key)));
  return { ...fromList(rows), header: columns.map(([name]) => name) };
}

/** Takes records, or rows that are lists of cells. */
function fromList(list: unknown[], header?: unknown[]): Grid {
  const columns = new Map<string, number>();
  const rows = list.map((item, index) => {
    const cells: Cell[] = [];
    for (const [name, value] of Array.isArray(item) ? item.entries() : leaves(item)) {
      if (!columns.has(`${name}`)) checkSize(columns.set(`${name}`, columns.size).size, list.length - 1);
      cells[columns.get(`${name}`) ?? 0] = toCell(value);
    }
    // An array that has grown keeps spare room, which a long table cannot afford.
    return { number: index + 1, cells: [...cells] };
  });
  const given = header?.map((name) => String(isObject(name) ? name.name : name));
  return { rows, header: list.every(Array.isArray) ? given : [...columns.keys()] };
}

/** Nested fields get dotted names, down to a depth at which no table is likely. */
function leaves(value: unknown, path: string[] = []): [string, unknown][] {
  if (!isObject(value) || path.length === 4) return [[path.join(".") || "value", value]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, [...path, key]));
}
