// linkedom builds a page's DOM, Readability (Firefox's reader view) picks its main text, and mdream writes that.
import { htmlToMarkdown } from "@mdream/js/core";
import { Readability } from "@mozilla/readability";
import { FlotillaError } from "flotilla";
import { DOMParser } from "linkedom";

const tooLarge = (limit: string) =>
  new FlotillaError("unreadable_source", `The page is over the limit of ${limit}.`, "Send a part of it.");

export function mainText(html: string): string {
  // The tree has to fit in memory, and Readability's time grows with its depth.
  if (html.split("<", 50_002).length > 50_001) throw tooLarge("50,000 tags");
  // linkedom does not add the tags that HTML lets a page leave out.
  const page = new DOMParser().parseFromString(`<html><head></head><body>${html}`, "text/html");
  let level = [page.body];
  for (let depth = 0; depth < 200; depth++) level = level.flatMap(({ children }) => children);
  if (level.length > 0) throw tooLarge("200 elements inside each other");
  page.head.append(page.querySelector("title:not(svg *)") ?? "");
  page.title ||= page.querySelector("h1")?.textContent ?? "";
  // Readability keeps pictures, and the menus of a short page.
  for (const each of page.querySelectorAll("img, nav, header:not(main *, article *)")) each.remove();
  const { title, content } = new Readability(page).parse() ?? {};
  const heading = Object.assign(page.createElement("h1", {}), { textContent: title });
  // Markdown has no table inside a table, which is how old pages are laid out.
  const isLayout = content?.split("</table>").some((part) => part.split("<table").length > 2);
  const body = isLayout ? content?.replace(/(?<=<\/?)t(able|head|body|foot|[rdh])\b/g, "div") : content;
  return htmlToMarkdown(`${title ? heading : ""}${body ?? ""}`);
}
