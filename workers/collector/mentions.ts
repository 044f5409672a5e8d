import { type Content, type FileContent, file } from "flotilla";

/** A URL ends before a space, a quote, a bracket that it did not open, or punctuation that closes a sentence. */
const URL_IN_TEXT =
  /https?:\/\/(?:[^\s<>"`()[\]“”，。；：！？、（）]|\([^\s()]{0,200}\)|\[[\da-f:]{2,45}\])+(?<![.,;:!?'*])/giu;

/** Everything that a message offers as a source: its files, its data and the URLs in its text. */
export function mentionedIn(content: Content): FileContent[] {
  const attached = new Set(content.files.map(({ url }) => url));
  const urls = [...new Set(content.text.match(URL_IN_TEXT))].filter((url) => !attached.has(url));
  const data = content.parts.flatMap(({ data, filename: name = "data.json" }) => {
    const bytes = JSON.stringify(data);
    return bytes ? file({ name, mediaType: "application/json", bytes }).files : [];
  });
  return [...content.files, ...data, ...urls.map((url) => ({ url, mediaType: "" }))];
}
