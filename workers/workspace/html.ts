import { NodeHtmlMarkdown } from "node-html-markdown";

const converter = new NodeHtmlMarkdown({ ignore: ["head", "nav", "footer", "form", "svg"] });

export function htmlToMarkdown(html: string): string {
  return converter.translate(html);
}
