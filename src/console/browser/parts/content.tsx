import { memo } from "hono/jsx/dom";
import type { Artifact, Part } from "../../../protocol/types.ts";
import { Code, Json, OutsideLink } from "./basics.tsx";
import { Icon } from "./icon.tsx";
import { Markdown } from "./markdown.tsx";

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

function Preview({ part, name }: { part: Part; name: string }) {
  const type = typeOf(part);
  // An image element runs no script, whatever an SVG holds.
  if (IMAGE.test(type)) {
    const data = part.raw === undefined ? `,${encodeURIComponent(part.text ?? "")}` : `;base64,${part.raw}`;
    return <img src={`data:${type}${data}`} alt={name} />;
  }
  if (part.data !== undefined) return <Json value={part.data} />;
  const readable = TEXT.test(type) && (part.raw?.length ?? 0) <= LONGEST_PREVIEW;
  const text = part.text ?? (readable ? new TextDecoder().decode(bytesOf(part)) : undefined);
  if (text === undefined) return null;
  return type === "text/markdown" || type === "" ? <Markdown text={text} /> : <Code>{text}</Code>;
}

function File({ part, name, closed }: { part: Part; name: string; closed?: boolean }) {
  const size = part.raw === undefined ? undefined : Math.floor((part.raw.replace(/=+$/, "").length * 3) / 4);
  return (
    <figure class="file">
      <figcaption>
        <strong>{part.url === undefined ? name : <OutsideLink href={part.url}>{name}</OutsideLink>}</strong>
        <span class="muted">
          {[typeOf(part), size !== undefined && formatSize(size)].filter(Boolean).join(" · ")}
        </span>
        {part.url === undefined && <Download part={part} name={name} />}
      </figcaption>
      {part.url === undefined && !closed && <Preview part={part} name={name} />}
    </figure>
  );
}

/** `plain`: what a person typed, which is shown as typed, with their files closed. */
export const PartView = memo(({ part, name, plain }: { part: Part; name?: string; plain?: boolean }) => {
  const isFile = part.raw !== undefined || part.url !== undefined;
  const label = part.filename ?? name ?? (isFile ? (part.url ?? "file") : undefined);
  if (label !== undefined) return <File part={part} name={label} closed={plain} />;
  if (part.text !== undefined && (plain || typeOf(part) === "text/plain"))
    return <p class="plain">{part.text}</p>;
  return <Preview part={part} name="image" />;
});

export function Parts({ parts, name, plain }: { parts: Part[]; name?: string; plain?: boolean }) {
  return (
    <div class="stack tight">
      {parts.map((part, index) => (
        <PartView key={index} part={part} name={name} plain={plain} />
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
