import { FlotillaError } from "flotilla";
import { lexer, type Token } from "marked";
import type { Source } from "./sources.ts";

/** The extension counts for more than the media type, since Windows calls a CSV file an Excel one. */
export function formatOf(name: string, mediaType: string): Source["format"] {
  const extension = /\.(csv|tsv|jsonl?|ndjson|html?|md|txt)$/i.exec(name)?.[1];
  const hint = /html|markdown/i.test(mediaType) ? "html" : (extension ?? mediaType);
  if (/json/i.test(hint)) return /jsonl\b|ndjson/i.test(hint) ? "jsonl" : "json";
  if (/\b(csv|tsv|tab-separated)\b/i.test(hint)) return "csv";
  if (/^(html?|md|txt)$|^text\//i.test(hint)) return "page";
  throw new FlotillaError("unreadable_source", "It is not CSV, JSON, HTML or text.", "Save it as one.");
}

function plain(token: Token): string {
  if ("tokens" in token && token.tokens) return token.tokens.map(plain).join("");
  return "text" in token ? token.text : " ";
}

/** A page is named by its first heading, and quoted by its first paragraphs. */
export function describe(source: Source, format: Source["format"], text: string): Source {
  const start = text.slice(0, 10_000);
  // Excel's "Unicode Text" is a .txt file with tabs between the cells.
  const lines = start.split(/[\r\n]+/).filter(Boolean);
  const hasTabs = lines.filter((line) => /\S\t/.test(line)).length * 2 > lines.length;
  if (format === "page" && hasTabs) format = "csv";
  if (format !== "page") return { ...source, format, excerpt: text.slice(0, 300) };
  const blocks = lexer(start);
  const heading = blocks.find(({ type }) => type === "heading");
  const paragraphs = blocks.filter(({ type }) => type === "paragraph").map(plain);
  const excerpt = paragraphs.join(" ").slice(0, 1500);
  return { ...source, format, excerpt, name: heading ? plain(heading) : source.name };
}
