// Readability, which is Firefox's reader view, finds a page's title and main text. linkedom gives it a DOM.
import { Readability } from "@mozilla/readability";
import { FlotillaError } from "flotilla";
import { DOMParser } from "linkedom";

/** What is used of a DOM node, for which Workers have no type. */
type Node = { nodeName: string; textContent: string; childNodes: Node[]; getAttribute(name: string): string };

const inline = (text: string) => text.replace(/\s+/g, " ").replace(/[\\`*_[\]<|#]/g, "\\$&");
const tooLarge = (limit: string) =>
  new FlotillaError("unreadable_source", `The page is over the limit of ${limit}.`, "Send a part of it.");

export function mainText(html: string): string {
  // The tree has to fit in memory, and Readability's time grows with its depth.
  if (html.split("<", 50_002).length > 50_001) throw tooLarge("50,000 tags");
  // linkedom does not add the tags that HTML lets a page leave out.
  const page = new DOMParser().parseFromString(`<html><head></head><body>${html}`, "text/html");
  let level: Node[] = [page.body];
  for (let depth = 0; depth < 200; depth++) level = level.flatMap(({ childNodes }) => childNodes);
  if (level.length > 0) throw tooLarge("200 elements inside each other");
  page.head.append(page.querySelector("title:not(svg *)") ?? "");
  page.title ||= page.querySelector("h1")?.textContent ?? "";
  // Readability keeps the menus of a short page.
  for (const menu of page.querySelectorAll("nav, header:not(main *, article *)")) menu.remove();
  const { title, content } = new Readability(page, { serializer: toMarkdown }).parse() ?? {};
  const blocks = `${title ? `# ${inline(title)}` : ""}\n\n${content ?? ""}`.split("````");
  const tidy = (text: string) => text.replace(/ +/g, " ").replace(/ ?\n ?/g, "\n");
  return blocks
    .map((text, i) => (i % 2 ? text : tidy(text).replace(/\n{3,}/g, "\n\n")))
    .join("````")
    .trim();
}

function toMarkdown(node: Node): string {
  const tag = node.nodeName.toLowerCase();
  if (tag === "#text") return inline(node.textContent);
  if (tag === "pre") return `\n\n\`\`\`\`\n${node.textContent}\n\`\`\`\`\n\n`;
  const text = node.childNodes.map(toMarkdown).join("");
  const href = tag === "a" && node.getAttribute("href");
  if (href) return `[${text.trim()}](<${href.replace(/[<>\\\s]/g, encodeURIComponent)}>)`;
  if (/^h\d$/.test(tag)) return `\n\n${"#".repeat(Number(tag[1]))} ${text.trim()}\n\n`;
  if (/^(b|strong)$/.test(tag)) return `**${text}**`;
  if (/^(i|em)$/.test(tag)) return `*${text}*`;
  if (/^t[hd]$/.test(tag)) return ` | ${text}`;
  if (/^(li|br|tr)$/.test(tag)) return `\n${tag === "li" ? "- " : ""}${text}`;
  const withRule = (row: string) => `${row}\n${"| --- ".repeat(row.split(" | ").length - 1)}`;
  if (tag === "table") return `\n\n${text.replace(/ \| .*/, withRule)}\n\n`;
  return /^(p|div|section|article|blockquote|figure|[uod]l|d[td]|hr)$/.test(tag) ? `\n\n${text}\n\n` : text;
}
