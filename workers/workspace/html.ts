// On the runtime's streaming parser, whose time grows only with the page. Converters that build a tree took
// seconds on tables that leave out their end tags, as HTML allows.
import { decodeHTML, decodeHTMLAttribute } from "entities";
import { FlotillaError } from "flotilla";

const NOT_CONTENT = "title, script, style, noscript, template, svg, iframe, nav, footer, select, textarea";
const BLOCKS =
  "p, div, section, article, header, main, aside, blockquote, figure, ul, ol, dl, dt, dd, table, hr";

/** What is written where an element starts, and where it ends. */
const MARKS: [selector: string, start: string, end: string][] = [
  [BLOCKS, "\n\n", "\n\n"],
  ...[1, 2, 3, 4, 5, 6].map((n): [string, string, string] => [`h${n}`, `\n\n${"#".repeat(n)} `, "\n\n"]),
  ["li", "\n- ", ""],
  ["br", "\n", ""],
  ["b, strong", "**", "**"],
  ["i, em", "*", "*"],
];

export async function htmlToMarkdown(html: string): Promise<string> {
  const out: string[] = [];
  let [text, verbatim, rows, cells] = ["", 0, 0, 0];
  const rewriter = new HTMLRewriter();
  const on = (selector: string, element: (element: Element) => void) => rewriter.on(selector, { element });

  function wrap(element: Element, start: string, end: string) {
    out.push(start);
    try {
      if (end) element.onEndTag(() => void out.push(end));
    } catch {
      // It has no end tag, as with <hr>.
      out.push(end);
    }
  }

  for (const [selector, start, end] of MARKS) on(selector, (element) => wrap(element, start, end));
  on("a[href]", (element) => {
    const href = decodeHTMLAttribute(element.getAttribute("href") ?? "");
    wrap(element, "[", `](<${href.replace(/[<>\\\s]/g, encodeURIComponent)}>)`);
  });
  on("pre", (element) => {
    out.push("\n\n````\n");
    verbatim++;
    element.onEndTag(() => {
      out.push("\n````\n\n");
      verbatim--;
    });
  });
  on("table", () => {
    [rows, cells] = [0, 0];
  });
  on("tr", () => {
    if (++rows === 2) out.push(`\n${"| --- ".repeat(cells)}`);
    if (rows > 1) out.push("\n");
  });
  on("th, td", () => {
    cells++;
    out.push(" | ");
  });
  rewriter.onDocument({
    text(chunk) {
      text += chunk.text;
      if (!chunk.lastInTextNode) return;
      const decoded = decodeHTML(text);
      out.push(verbatim ? decoded : decoded.replace(/\s+/g, " ").replace(/[\\`*_[\]<|#]/g, "\\$&"));
      text = "";
    },
  });

  // Text handlers also see what is being removed, so removing takes a pass of its own.
  const cleaner = new HTMLRewriter().on(NOT_CONTENT, { element: (element) => void element.remove() });
  try {
    await rewriter.transform(cleaner.transform(new Response(html))).arrayBuffer();
  } catch (cause) {
    const problem = `The page could not be parsed (${cause instanceof Error ? cause.message : cause}).`;
    throw new FlotillaError("unreadable_source", problem, "It may leave thousands of tags open.", { cause });
  }
  return tidy(out.join(""));
}

/** Drops the page's own indentation and surplus blank lines, except in code. */
function tidy(markdown: string): string {
  const trimmed = (part: string) =>
    part
      .split("\n")
      .map((line) => line.replace(/ +/g, " ").trim())
      .join("\n")
      .replace(/\n{3,}/g, "\n\n");
  return markdown
    .split("````")
    .map((part, index) => (index % 2 ? part : trimmed(part)))
    .join("````")
    .trim();
}
