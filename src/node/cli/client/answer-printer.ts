import { mediaTypeOf } from "../../../base/protocol/content.ts";
import { isActive, type Part, type StreamResponse } from "../../../base/protocol/types.ts";
import { exactJson } from "../../../hub/console/exact-json.ts";
import { note, oneLine, printable } from "./terminal.ts";

function render(part: Part): string {
  if (part.text !== undefined) return part.text;
  if (part.data !== undefined) return `${exactJson(part.data)}\n`;
  const where = part.url ?? `${Buffer.byteLength(part.raw ?? "", "base64")} bytes`;
  return `[${oneLine(`${part.filename ?? "file"}, ${mediaTypeOf(part)}, ${where}`)}]\n`;
}

/** Text parts in a row may be the chunks of a stream, so only anything else starts a line. */
export function renderParts(parts: Part[], before = ""): string {
  let text = "";
  for (const part of parts) {
    const last = text || before;
    const isChunk = part.text !== undefined && !part.filename;
    text += (isChunk || last === "" || last.endsWith("\n") ? "" : "\n") + render(part);
  }
  return text;
}

/** Writes an answer to standard output as it grows, each piece once, from updates and snapshots alike. */
export class AnswerPrinter {
  readonly #printed = new Map<string, string>();
  #current?: string;
  #last = "";
  #progress?: string;

  show({ task, message, statusUpdate, artifactUpdate }: StreamResponse): void {
    for (const { artifactId, parts } of task?.artifacts ?? []) this.#replace(artifactId, parts);
    if (artifactUpdate) {
      const { artifactId, parts } = artifactUpdate.artifact;
      if (artifactUpdate.append) this.#append(artifactId, renderParts(parts, this.#last));
      else this.#replace(artifactId, parts);
    }
    const status = (task ?? statusUpdate)?.status;
    const answer = message ?? (status?.state === "TASK_STATE_COMPLETED" ? status.message : undefined);
    if (answer) this.#replace(`message ${answer.messageId}`, answer.parts);
    const progress = status?.message && isActive(status.state) && renderParts(status.message.parts);
    if (!progress || progress === this.#progress) return;
    this.#progress = progress;
    if (process.stdout.isTTY) this.endLine();
    note(`… ${oneLine(progress)}`);
  }

  endLine(): void {
    if (this.#last !== "" && this.#last !== "\n") process.stdout.write("\n");
    this.#last = "";
  }

  #replace(id: string, parts: Part[]): void {
    const text = renderParts(parts);
    if (!text.startsWith(this.#printed.get(id) ?? "")) {
      this.endLine();
      note("… the agent replaced that with:");
      this.#printed.delete(id);
    }
    this.#append(id, text.slice(this.#printed.get(id)?.length));
  }

  #append(id: string, text: string): void {
    if (text === "") return;
    if (id !== this.#current) this.endLine();
    this.#current = id;
    this.#printed.set(id, (this.#printed.get(id) ?? "") + text);
    this.#last = text.slice(-1);
    process.stdout.write(printable(text));
  }
}
