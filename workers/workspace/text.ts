import { getEncoding } from "encoding-sniffer/sniffer";
import { FlotillaError } from "flotilla";
import { mainText } from "./html.ts";

export const MAX_BYTES = 5_000_000;

export function checkBytes({ length }: Uint8Array): void {
  if (length > MAX_BYTES)
    throw new FlotillaError("limit_exceeded", "The file is over the limit of 5 MB.", "Split it.");
}

/** A file's text, in the encoding that its BOM, media type or markup declares. A page becomes Markdown. */
export function toText(bytes: Uint8Array, mediaType: string, name = ""): string {
  checkBytes(bytes);
  const transportLayerEncodingLabel = /charset="?([^\s";]+)/i.exec(mediaType)?.[1];
  const encoding = getEncoding(bytes, { transportLayerEncodingLabel, defaultEncoding: "UTF-8" });
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    const next = 'Save it as UTF-8 ("CSV UTF-8" in Excel).';
    throw new FlotillaError("unreadable_source", `It is not ${encoding} text.`, next);
  }
  return /html/i.test(mediaType) || /\.html?$/i.test(name) ? mainText(text) : text;
}
