import { memo, useCallback } from "hono/jsx/dom";
import type { Artifact, Part } from "../../../../base/protocol/types.ts";
import { Code, Json, OutsideLink } from "./basics.tsx";
import { Icon } from "./icon.tsx";
import { type FindImage, Markdown } from "./markdown.tsx";

const IMAGE = /^image\/(png|jpeg|gif|webp|avif|svg\+xml)$/;
const TEXT = /^text\/|^application\/([\w.-]+\+)?(json|xml)$/;
const LONGEST_PREVIEW = 200_000;

function typeOf({ mediaType = "" }: Part): string {
  return mediaType.split(";")[0]?.trim().toLowerCase() ?? "";
}

function bytesOf({ raw, text, data }: Part): Uint8Array<ArrayBuffer> {
  if (raw === undefined) return new TextEncoder().encode(text ?? JSON.stringify(data, null, 2));
  const binary = atob(raw);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

export function formatSize(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1000).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function Download({ part, name }: { part: Part; name: string }) {
  function save() {
    // Under its own type, an HTML or SVG file could be opened as a page of this origin.
    const href = URL.createObjectURL(new Blob([bytesOf(part)], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return (
    <button
      type="button"
      class="quiet square"
      aria-label={`Download ${name}`}
      title="Download"
      onClick={save}
    >
      <Icon name="download" />
    </button>
  );
}

/** An image element runs no script, whatever an SVG holds. */
function imageUrl(part: Part | undefined): string | undefined {
  if (!part || part.url !== undefined || !IMAGE.test(typeOf(part))) return undefined;
  const data =
    part.raw === undefined
      ? `,${encodeURIComponent((part.text ?? "").toWellFormed())}`
      : `;base64,${part.raw}`;
  return `data:${typeOf(part)}${data}`;
}

interface Shown {
  part: Part;
  name?: string;
  /** A person typed it, so it is shown as typed. */
  plain?: boolean;
  /** A file shows only its name, and data is folded. */
  closed?: boolean;
  findImage: FindImage;
}

function Preview({ part, name, findImage }: Shown) {
  const [type, src] = [typeOf(part), imageUrl(part)];
  if (src) return <img src={src} alt={name ?? ""} />;
  if (part.data !== undefined) return <Json value={part.data} />;
  const readable = TEXT.test(type) && (part.raw?.length ?? 0) <= LONGEST_PREVIEW;
  const text = part.text ?? (readable ? new TextDecoder().decode(bytesOf(part)) : undefined);
  if (text === undefined) return null;
  return type === "text/markdown" || type === "" ? (
    <Markdown text={text} findImage={findImage} />
  ) : (
    <Code>{text}</Code>
  );
}

function File(props: Shown & { name: string }) {
  const { part, name, plain, closed } = props;
  const { raw, url } = part;
  const size = raw === undefined ? "" : formatSize(Math.floor((raw.replace(/==?$/, "").length * 3) / 4));
  return (
    <figure class="file">
      <figcaption>
        <strong>{url === undefined ? name : <OutsideLink href={url}>{name}</OutsideLink>}</strong>
        <span class="muted">{[typeOf(part), size].filter(Boolean).join(" · ")}</span>
        {url === undefined && <Download part={part} name={name} />}
      </figcaption>
      {url === undefined && !plain && !closed && <Preview {...props} />}
    </figure>
  );
}

const PartView = memo((props: Shown) => {
  const { part, plain, closed } = props;
  if (closed && part.data !== undefined) {
    return (
      <details class="data">
        <summary>Data</summary>
        <Json value={part.data} />
      </details>
    );
  }
  const name = part.filename ?? props.name ?? part.url ?? (part.raw === undefined ? undefined : "file");
  if (name !== undefined) return <File {...props} name={name} />;
  if (part.text !== undefined && (plain || typeOf(part) === "text/plain"))
    return <p class="plain">{part.text}</p>;
  return <Preview {...props} />;
});

export function Parts({ parts, name, plain }: { parts: Part[]; name?: string; plain?: boolean }) {
  const findImage = useCallback(
    (file: string) => imageUrl(parts.find(({ filename }) => filename === file)),
    [parts],
  );
  const texts = plain ? [] : parts.flatMap(({ text }) => text ?? []);
  // What the text already shows or says is not spread out a second time.
  const isClosed = (part: Part) =>
    part.data !== undefined
      ? texts.length > 0
      : IMAGE.test(typeOf(part)) && texts.some((text) => text.includes(`](${part.filename})`));
  return (
    <div class="stack tight">
      {parts.map((part, index) => (
        <PartView key={index} {...{ part, name, plain, findImage }} closed={isClosed(part)} />
      ))}
    </div>
  );
}

export function ArtifactView({ artifact }: { artifact: Artifact }) {
  return (
    <div class="artifact stack tight">
      {artifact.description && <p class="muted">{artifact.description}</p>}
      <Parts parts={artifact.parts} name={artifact.name} />
    </div>
  );
}
