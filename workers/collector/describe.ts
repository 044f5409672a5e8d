import { lexer, type Token } from "marked";
import type { Source } from "./sources.ts";

const EXCERPT_CHARACTERS = 1500;

/** The extension counts for more than the media type, since Windows calls a CSV file an Excel one. */
export function formatOf(name: string, mediaType: string): Source["format"] {
  if (/html|markdown/i.test(mediaType)) return "page";
  for (const hint of [/\.(\w+)$/.exec(name)?.[1] ?? "", mediaType]) {
    if (/(jsonl|ndjson)\b/i.test(hint)) return "jsonl";
    if (/json\b/i.test(hint)) return "json";
    if (/\b(csv|tsv|tab-separated)\b/i.test(hint)) return "csv";
    if (/^(html?|md|txt)$|^text\//i.test(hint)) return "page";
  }
  return undefined;
}

function plain(token: Token): string {
  if ("tokens" in token && token.tokens) return token.tokens.map(plain).join("");
  return "text" in token ? token.text : " ";
}

/** A page is named by its first heading, and quoted by its first paragraphs. */
export function describe(text: string, format: Source["format"]): Partial<Source> {
  if (format !== "page") return { excerpt: text.slice(0, 300) };
  const blocks = lexer(text.slice(0, 10_000));
  const heading = blocks.find(({ type }) => type === "heading");
  const paragraphs = blocks.filter(({ type }) => type === "paragraph").map(plain);
  return {
    ...(heading && { name: plain(heading) }),
    excerpt: paragraphs.join(" ").slice(0, EXCERPT_CHARACTERS),
  };
}
