import { defineAgent, type FileContent, FlotillaError, type TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import { parallel } from "flotilla/orchestration";
import { htmlToMarkdown } from "../workspace/html.ts";
import { describe, formatOf } from "./describe.ts";
import { mentionedIn } from "./mentions.ts";
import type { Source } from "./sources.ts";

const MAX_SOURCES = 20;
const workspace = mcpServer("workspace");

function requireFormat(name: string, mediaType: string) {
  const format = formatOf(name, mediaType);
  if (format) return format;
  throw new FlotillaError(
    "unreadable_source",
    "It is not CSV, JSON, HTML or text.",
    "Save it as one of those.",
  );
}

function decode(bytes?: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    throw new FlotillaError(
      "unreadable_source",
      "It is not UTF-8 text.",
      'Save it as UTF-8 ("CSV UTF-8" in Excel).',
    );
  }
}

async function download(task: TaskContext, source: Source, url: string): Promise<Source> {
  const request = { url, saveAs: source.path };
  const { data } = await workspace.call(task, "web_fetch", request);
  const format = requireFormat(source.name.replace(/[?#].*/, ""), data.mediaType);
  return { ...source, format, ...describe(data.text, format) };
}

async function save(task: TaskContext, source: Source, { bytes, mediaType }: FileContent): Promise<Source> {
  const format = requireFormat(source.name, mediaType);
  const isHtml = /\.html?$/i.test(source.name) || /html/i.test(mediaType);
  const text = isHtml ? await htmlToMarkdown(decode(bytes)) : decode(bytes);
  await workspace.call(task, "write_file", { path: source.path, text });
  return { ...source, format, ...describe(text, format) };
}

const agent = defineAgent({
  name: "collector",
  description: "Gathers attached files and the pages behind URLs into the caller's workspace.",
  tags: ["research"],
  async run(task) {
    let wanted = mentionedIn(task.content);
    if (wanted.length === 0) wanted = mentionedIn(await task.ask("Which files or URLs should I use?"));
    if (wanted.length === 0 || wanted.length > MAX_SOURCES) {
      task.reject(`A brief takes 1 to ${MAX_SOURCES} files or URLs, and this has ${wanted.length}.`);
    }

    const items = wanted.map((file, index) => {
      const name = file.name ?? file.url ?? `file ${index + 1}`;
      return { file, source: { path: `sources/${task.id}/${index + 1}`, name, url: file.url } };
    });
    const { results, failures } = await parallel(
      task,
      items,
      ({ file, source }) => (file.url ? download(task, source, file.url) : save(task, source, file)),
      { atLeast: 0 },
    );
    const lost = failures.map(({ item, failure: { code, message, next } }) => ({
      ...item.source,
      // A tool's own words already end in its advice.
      problem: code === "tool_error" ? message : `${message} ${next}`,
    }));
    if (results.length === 0) task.reject(lost.map(({ name, problem }) => `${name}: ${problem}`).join("\n"));
    return { sources: [...results, ...lost] };
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
