// Edits a wrangler.toml as text, since every TOML writer drops comments. Each edit is checked by parsing:
// a file that is laid out in a way that they cannot follow is refused, and never damaged.
import { isDeepStrictEqual } from "node:util";
import { parse, stringify } from "smol-toml";
import { FlotillaError } from "../../base/core/errors.ts";

type Table = Record<string, unknown>;
type Service = { binding: string; service: string; entrypoint?: string };

const HEADER = /^(?=[ \t]*\[\[?[\w.\-"' ]+\]\]?[ \t]*(?:#.*)?\r?$)/m;
const SERVICES_HEADER = /^\s*\[\[\s*(env\.[\w-]+\.)?services\s*\]\]/;

export interface TomlFile {
  /** For messages. */
  path: string;
  text: string;
}

export function addService(file: TomlFile, service: Service): string {
  const before = parse(file.text);
  const services = (before.services ?? []) as Service[];
  if (services.some(({ binding }) => binding === service.binding)) return file.text;
  const block = stringify({ services: [service] }).trimEnd();
  const expected = { ...before, services: [...services, service] };
  return checked(file, `${file.text.trimEnd()}\n\n${block}\n`, expected, `Add by hand:\n${block}`);
}

/** Removes every binding to the Worker `script`. Comments that have a line to themselves stay. */
export function removeService(file: TomlFile, script: string, binding: string): string {
  const leads = (service: Partial<Service>) => service.service === script || service.binding === binding;
  const text = file.text
    .split(HEADER)
    .map((table) => {
      if (!SERVICES_HEADER.test(table) || !leads(parse(table.replace(SERVICES_HEADER, "")))) return table;
      return table.replace(/^[ \t]*[^#\s].*\r?\n?/gm, "").trimStart();
    })
    .join("");
  const expected = parse(file.text) as Table;
  for (const section of [expected, ...Object.values((expected.env ?? {}) as Record<string, Table>)]) {
    if (!Array.isArray(section.services) || !section.services.some(leads)) continue;
    section.services = section.services.filter((service) => !leads(service));
  }
  const edited = text === file.text ? text : `${text.trimEnd()}\n`;
  return checked(file, edited, expected, `Remove its binding ${binding} by hand.`);
}

/** Top-level keys go after the last one that is there: below a table's header they would belong to it. */
export function addTopLevel(file: TomlFile, lines: string): string {
  const [top = "", ...tables] = file.text.split(HEADER);
  const end = top.replace(/(\s*^[ \t]*#.*)*\s*$(?![\s\S])/m, "").length;
  const text = `${top.slice(0, end)}\n${lines}${top.slice(end) || "\n"}${tables.join("")}`;
  return checked(
    file,
    text,
    { ...parse(file.text), ...parse(lines) },
    `Merge these into it by hand:\n${lines}`,
  );
}

/** A table or a list that an edit has emptied is the same as none. */
function withoutEmpty(table: Table): unknown {
  const isEmpty = (value: unknown) => typeof value === "object" && Object.keys(value ?? {}).length === 0;
  return JSON.parse(JSON.stringify(table), (_, value) => (isEmpty(value) ? undefined : value));
}

function checked(file: TomlFile, edited: string, expected: Table, next: string): string {
  const text = file.text.includes("\r\n") ? edited.replace(/\r?\n/g, "\r\n") : edited;
  try {
    if (isDeepStrictEqual(withoutEmpty(parse(text)), withoutEmpty(expected))) return text;
  } catch {
    // The edit made the file invalid, which is the same refusal.
  }
  throw new FlotillaError(
    "invalid_project",
    `${file.path} cannot be edited safely, so nothing was changed.`,
    next,
  );
}
